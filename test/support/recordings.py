"""Shorthand for the tests of reading."""

import numpy as np

from dmpl_ros.geometry import wrap
from dmpl_ros.recordings.reading import read_recordings
from dmpl_ros.settings.reading import ReadSettings
from testbed.scripted_bags import header, pose_fields


def read(*paths, with_points=False, with_vehicles=False, **settings):
    return read_recordings(
        paths, ReadSettings(**settings), with_points=with_points, with_vehicles=with_vehicles
    )


def problems(reading):
    return "\n".join(map(str, reading.problems))


def assert_is_drive(reading, drive, tolerance=0.01):
    (found,) = reading.demonstrations
    assert abs(found.duration - drive.duration) < 0.25
    miss = found.pose - drive.pose(found.time.clip(max=drive.duration))
    assert np.abs(miss[:, :2]).max() < tolerance
    assert np.abs(wrap(miss[:, 2])).max() < 2 * tolerance
    return found


def with_stamp(entry, time):
    return entry._replace(fields=entry.fields | {"header": header(time, entry.fields["header"]["frame_id"])})


def with_pose(entry, pose):
    return entry._replace(fields=entry.fields | {"pose": {"pose": pose_fields(pose)}})
