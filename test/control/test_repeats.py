"""Lessons that are hard to repeat exactly, and other kinds of base."""

import math

import numpy as np
import pytest
from support.driving import line, repeat

from dmpl_ros import Controller, Demonstration, Status, fit
from dmpl_ros.geometry import transform_points
from dmpl_ros.settings.simulation import NO_DRIFT, RobotSettings
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.docks import dock, taught_dock
from testbed.repeats import base_trial, car_legs, driven, judged, mixed_trial, omni_legs, scripted


@pytest.mark.parametrize("seed", range(2000, 2006))
def test_creeps_sprints_shuffles_noise_freezes_and_weak_wheels_are_repeated(seed):
    run = mixed_trial(seed)
    assert run.finished and run.mean_error <= 0.03 and run.end_error <= 0.05 and run.timing <= 0.15


@pytest.mark.parametrize("legs", [omni_legs, car_legs])
@pytest.mark.parametrize("seed", range(2000, 2003))
def test_side_steps_and_three_point_turns_are_repeated(legs, seed):
    run = base_trial(legs, seed)
    assert run.finished and run.max_error <= 0.05


def test_a_real_mecanum_recording_is_repeated(third_party_data):
    model = fit(third_party_data / "bags" / "mecanum_mocap")
    taught = model.demonstrations[0].pose
    run = judged(*driven(model, RobotSettings(wheels="omni"), 0, 600, tuple(taught[0])), taught)
    assert model.motion.name == "omni" and run.finished and run.max_error <= 0.05


def test_a_route_ends_at_the_pose_where_the_teacher_came_to_rest():
    lesson, truth = scripted(RobotSettings(wheel_lag=0.3), [(0.6, 0, 0, 3), (0.5, 0, 0.6, 2)], 0)
    _, rows = driven(fit(lesson), RobotSettings(wheel_lag=0.3), 0, 30)
    assert math.dist(rows[-1, :2], truth[-1, :2]) < 0.03 and abs(rows[-1, 2] - truth[-1, 2]) < math.radians(2)


def test_a_robot_on_one_of_several_close_rows_goes_on_from_that_row():
    rows = [leg for way in (1, -1) * 2 for leg in [(0.4, 0, 0, 6), (0.1, 0, 0.7 * way, math.pi / 0.7)]]
    lesson, truth = scripted(RobotSettings(wheel_slip=0.0), rows, 0)
    third = truth[round(10 * (2 * (6 + math.pi / 0.7) + 3))]
    run, _ = repeat(fit(lesson), third)
    assert run.succeeded and run.drive.path_length < 0.5 * lesson.path_length


def test_a_reversal_that_wandering_positions_have_rounded_is_a_stop():
    out, back = line(3.0), line(1.0, -0.3, (2.96, 0.0))
    poses = np.vstack([out.pose, back.pose])
    poses[:, 1] = 0.06 * np.tanh((np.arange(len(poses)) - len(out.time)) / 4) + 0.06
    model = fit(Demonstration(0.1 * np.arange(len(poses)), poses, np.vstack([out.action, back.action])))
    run, match = repeat(model)
    assert run.succeeded and match.end_error < 0.15


def test_it_docks_3_cm_from_a_taught_wall_and_stops_for_anything_new_there():
    assert dock(8000).good
    world, model, taught = taught_dock(2000)
    new = World(world.walls, np.vstack([world.posts, [*transform_points(taught[-1], (0.14, 0.1)), 0.03]]))
    run = drive(Controller(model), SimulatedRobot(tuple(taught[0]), new, NO_DRIFT))
    assert (run.status, run.collided) == (Status.BLOCKED, False)
