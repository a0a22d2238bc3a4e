"""Bags that are whole, but hold numbers that no robot should have sent."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.recordings import read, with_pose, with_stamp

from dmpl_ros.errors import RecordingError
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag

DRIVE = Drive([(1.5, 0.4, 0.0), (1.5, 0.3, 0.8)])
ODD = [0.0, -1.0, 0.3, 5.0, 1e8, 1e30, math.inf, -math.inf, math.nan]


def spoiled(entries, random):
    """Give the entries with one stretch of them altered in one way."""
    start = random.randrange(len(entries))
    end = start + random.choice([1, 3, 10, 100])
    value, shift = random.choice(ODD), random.choice([-1e9, -20.0, -0.7, -0.2, 0.7, 20.0, 1e8])
    changes = [lambda e: None, lambda e: e._replace(received=min(max(e.received + shift, 0), 9e9))]
    changes += [lambda e: e._replace(received=EPOCH)]
    if "header" in entries[0].fields:
        changes += [lambda e: with_stamp(e, 0.0), lambda e: with_stamp(e, EPOCH + shift + e.received % 100)]
    if "pose" in entries[0].fields:
        changes += [
            lambda e: with_pose(e, (value, 0.0, 1.0)),
            lambda e: with_pose(e, (e.received % 100, value, 3)),
        ]
    if "ranges" in entries[0].fields:
        name = random.choice(["angle_min", "angle_increment", "range_min", "range_max"])
        changes += [lambda e: e._replace(fields=e.fields | {name: value})]
        changes += [lambda e: e._replace(fields=e.fields | {"ranges": [value] * random.randrange(3)})]
    altered = filter(None, map(random.choice(changes), entries[start:end]))
    return [*entries[:start], *altered, *entries[end:]] or entries


@given(st.randoms(use_true_random=True))
def test_they_give_finite_rows_or_a_refusal(tmp_path_factory, random):
    status = [Entry(EPOCH + t, "/dmpl/status", "std_msgs/msg/String", {"data": "idle"}) for t in (0, 1)]
    fixes = DRIVE.odometry("/pose", rate=2, frame="map")
    topics = [
        list(each) for each in (DRIVE.odometry(), DRIVE.scans(beams=8), DRIVE.commands(), status, fixes)
    ]
    for index in random.choices(range(len(topics)), (5, 2, 1, 1, 2), k=random.randint(1, 5)):
        topics[index] = spoiled(topics[index], random)
    bag = write_bag(tmp_path_factory.mktemp("odd") / "bag", DRIVE.mount(), *topics)
    choice = random.choice([{}, {"pose_topic": "/odom"}, {"pose_topic": "/odom", "localiser_topic": "/pose"}])
    try:
        reading = read(bag, with_points=random.random() < 0.5, **choice)
    except RecordingError as error:
        assert str(error).startswith(f"{bag}: ")
        return
    for found in reading.demonstrations:
        assert found.points is None or not np.isinf(found.points).any()
