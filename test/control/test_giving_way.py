"""People who cross, and boxes that are in the way."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.driving import line_model

from dmpl_ros import Controller, Status
from dmpl_ros.control.obstacles.encounters import risks
from dmpl_ros.control.obstacles.memory import Memory
from dmpl_ros.geometry import IDENTITY
from dmpl_ros.settings.simulation import NO_DRIFT, RobotSettings
from dmpl_ros.sim.buildings import furnished_building
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.boxes import SPARES, passes_box
from testbed.crowds import Crowd, along_the_route, cross, crowd, to_the_goal


def walker(start, velocity, seconds=30.0, halts_at=math.inf):
    times = np.arange(0, seconds, 0.05)
    positions = start + np.outer(np.minimum(times, halts_at), velocity)
    return Crowd(people=[np.array([[*each, 9.0]]) for each in positions] + [np.empty((0, 3))])


def tracked(world, command, seconds):
    """Give what a moving robot takes to be moving, at each step."""
    robot, memory, found = (
        SimulatedRobot(world.start, world, RobotSettings(range_noise=0.01)),
        Memory(10, 1),
        [],
    )
    while robot.time < seconds:
        seen = robot.observe()
        memory.update(seen.time, seen.pose, seen.points, [seen.view])
        found.append(memory.movers.at(seen.time, IDENTITY))
        robot.command(command)
        robot.advance(0.05)
    return found


@pytest.mark.parametrize("velocity", [(0.0, 1.4), (-1.0, 0.5), (0.0, 0.15)])
def test_a_walker_is_tracked_from_a_robot_that_turns(velocity):
    ((*position, vx, vy, radius),) = tracked(walker((3.0, -2.0), velocity), (0.3, 0.4), 3.01)[-1]
    assert math.dist(position, np.add((3, -2), np.multiply(velocity, 3))) < 0.12
    assert math.dist((vx, vy), velocity) < 0.15 and 0.15 < radius < 0.35


def test_walls_and_furniture_are_not_taken_to_move():
    assert (
        np.mean([len(each) > 0 for each in tracked(furnished_building(2000, 3, 2), (0.25, 0.6), 15)]) < 0.02
    )


@given(st.integers(0, 2**32 - 1))
def test_risk_is_high_exactly_where_a_fine_search_finds_contact(seed):
    rng, times = np.random.default_rng(seed), 0.25 * np.arange(1, 5)
    own, mover = rng.uniform(-1, 1, 2), np.array([[*rng.uniform(-2, 2, 4), 0.25]])
    poses = np.vstack([np.outer(own, times), 0 * times])[:, :, None].copy()
    fine = np.linspace(0, 1, 1000)[:, None]
    gap = np.hypot(*(mover[0, :2] + fine * (mover[0, 2:4] - own)).T).min() - 0.5
    risk = risks(IDENTITY, poses, times, mover, 0.25)[0]
    assert risk > 0.35 if gap < 0 else risk < 0.1 or gap < 0.8


@pytest.mark.parametrize("make", [along_the_route, to_the_goal])
@pytest.mark.parametrize(("start", "velocity"), [((3.0, -8.4), (0, 1.3)), ((14.0, 0.05), (-1.0, 0))])
def test_it_keeps_out_of_the_way_of_someone_who_would_walk_into_it(make, start, velocity):
    assert cross(walker(start, velocity), make(0), 0).untouched


def test_without_leeway_it_waits_on_its_line_and_goes_on_when_the_person_has_left():
    robot = SimulatedRobot((0, 0, 0), walker((2.4, -6.3), (0, 1.0)), NO_DRIFT)
    run = drive(Controller(line_model()), robot)
    assert run.succeeded and np.abs(run.drive.pose[:, 1]).max() < 0.12


def test_it_can_still_stop_if_a_person_halts_in_front_of_it():
    robot = SimulatedRobot((0, 0, 0), walker((3.0, -5.0), (0, 1.0), 40, halts_at=5.0), NO_DRIFT)
    run = drive(Controller(line_model()), robot)
    assert (run.status, run.collided) == (Status.BLOCKED, False)


def test_in_a_recorded_crowd_it_never_drives_into_anyone(third_party_data):
    scene = third_party_data / "crowds" / "crowds_zara01.txt"
    runs = [cross(crowd(scene, seed), along_the_route(seed), seed) for seed in range(2000, 2005)]
    assert not any(each.at_fault for each in runs) and sum(each.untouched for each in runs) >= 4


@pytest.mark.parametrize("seed", range(2000, 2003))
def test_a_box_is_passed_with_any_leeway_that_leaves_room(seed):
    assert [passes_box(seed, spare) for spare in SPARES] == [(True, False)] * len(SPARES)
