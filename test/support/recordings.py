"""Shorthand for the tests of reading."""

import numpy as np
from scipy.ndimage import uniform_filter1d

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


def scripted(legs, ramp=5):
    """Give t, x, y and yaw at 20 Hz for legs of (seconds, vx, vy, w), between two rests."""
    legs = np.array([(1, 0, 0, 0), *legs, (1.5, 0, 0, 0)], float)
    vx, vy, w = uniform_filter1d(
        np.repeat(legs[:, 1:], np.round(legs[:, 0] * 20).astype(int), axis=0), ramp, 0
    ).T
    yaw = w.cumsum() / 20
    place = ((vx + 1j * vy) * np.exp(1j * (yaw - w / 40))).cumsum() / 20
    return np.column_stack([np.arange(len(yaw)) / 20, place.real, place.imag, yaw])


def saved(folder, table, header="t,x,y,yaw", name="drive.csv"):
    np.savetxt(folder / name, table, "%.6f", ",", header=header, comments="")
    return folder / name


def with_noise(table, deviation, seed=0):
    return table + np.random.default_rng(seed).normal(0, (0, deviation, deviation, deviation), table.shape)
