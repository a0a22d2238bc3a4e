import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from dmpl_ros import Observation
from dmpl_ros.features.lane import LaneFeatures
from dmpl_ros.features.road import ROADS
from dmpl_ros.features.traffic import touches_vehicle
from dmpl_ros.sim.track_runs import teacher_run
from testbed.authors_drives import poses_of, read_rows

STRAIGHT = LaneFeatures.on(ROADS["parked"])
FOOTPRINT = np.array([(2.5, 1.6), (-2.5, 1.6), (-2.5, -1.6), (2.5, -1.6)])


def seen(pose, *cars):
    return Observation(0.0, pose, vehicles=np.array([(*car, 5.0, 3.2) for car in cars]).reshape(-1, 6))


def test_states_of_a_worked_example():
    cars = [(30, 6, 0, 0), (25, 6, 0, 0), (5, 6, 0, 0), (90, 0, 0, 0), (12, -6, 0, 0), (20, 30, 0, 0)]
    assert STRAIGHT.state(seen((10, 5, 0.1 + 2 * np.pi), *cars)) == pytest.approx([1, 0.1, 0, 15, 40])


def test_the_offset_keeps_growing_off_the_road():
    assert STRAIGHT.state(seen((10, -14, 0))) == pytest.approx([8, 0, 40, 40, 0])


def test_cars_are_predicted_round_bends_and_over_the_loops_seam():
    road = ROADS["traffic"]
    observation = seen(road.pose_at(-10, 0), (*road.pose_at(-5, 0), 10.0))
    poses = np.tile(np.reshape(observation.pose, (3, 1, 1)), (1, 3, 1))
    states = LaneFeatures.on(road).states(poses, np.arange(3.0), observation)
    assert states[3, :, 0] == pytest.approx([5, 15, 25])


def test_fitting_sees_the_states_that_planning_sees():
    drive, features = teacher_run("traffic", "safe", 0, duration=8.0).drive, LaneFeatures.on(ROADS["traffic"])
    planned = [features.state(drive.observation(row)) for row in range(len(drive.time))]
    np.testing.assert_allclose(features.demonstrated_states(drive), planned)


def test_clear_rules_out_predicted_cars_and_the_verge():
    poses = np.array([[(20, 20, 20)] * 2, [(0, 6, 8)] * 2, [(0, 0, 0)] * 2], float)
    clear = STRAIGHT.clear(poses, np.array([0.0, 1.0]), seen((0, 0, 0), (10, 0, 0, 10)), FOOTPRINT)
    assert clear.tolist() == [[True, True, False], [False, True, False]]


@given(st.integers(0, 10**6))
def test_contact_agrees_with_a_search_for_a_common_point(seed):
    own, other = np.random.default_rng(seed).uniform(-3.5, 3.5, (2, 3))
    sides, bounds = [], []
    for (x, y, yaw), reaches in ((own, (3.0, 1.0, 1.0, 0.5)), (other, (2.5, 1.6, 2.5, 1.6))):
        for quarter, reach in enumerate(reaches):
            sides.append((np.cos(yaw + quarter * np.pi / 2), np.sin(yaw + quarter * np.pi / 2)))
            bounds.append(np.dot(sides[-1], (x, y)) + reach)
    touching = touches_vehicle(
        own.reshape(3, 1, 1), (-1.0, 3.0, -0.5, 1.0), np.array([[(*other, 0, 5, 3.2)]]), np.zeros(1)
    )
    assert touching.item() == linprog([0, 0], sides, bounds, bounds=(None, None)).success


def test_missing_or_broken_cars_are_an_objection():
    assert STRAIGHT.objection(Observation(0.0, (0, 0, 0)))
    assert STRAIGHT.objection(seen((0, 0, 0), (np.nan, 0, 0, 0)))
    assert not STRAIGHT.objection(seen((0, 0, 0)))


def test_states_match_the_authors_on_their_poses(third_party_data):
    for table, cars in read_rows(third_party_data):
        table = table[table["lane"] > 0]
        states = [STRAIGHT.state(Observation(0.0, pose, vehicles=cars)) for pose in poses_of(table)]
        theirs = np.column_stack(
            [table[f"f_{name}"] for name in ("lane_dev", "heading", "left", "center", "right")]
        )
        np.testing.assert_allclose(states / np.array([6, 2 * np.pi, 40, 40, 40]), theirs, atol=1e-6)
