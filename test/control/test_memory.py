"""What has been seen stays an obstacle until the lidar has seen through that place."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.driving import line, line_model, posts

from dmpl_ros import Controller, Observation, Status, fit
from dmpl_ros.lidar import FieldOfView
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.hazards import Base, lesson, post_trial

ALL_ROUND, BEHIND = FieldOfView(0.0, math.tau), FieldOfView(math.pi, math.pi)
NOTHING = np.empty((0, 2))
ROOM = 5 * np.column_stack([np.cos(np.radians(range(360))), np.sin(np.radians(range(360)))])


def box_at(x):
    return np.column_stack([np.full(9, x), np.linspace(-0.02, 0.02, 9)])


def statuses(controller, scans, period=0.1):
    """Show a robot that stands at the origin each (points, view) in turn."""
    return [
        controller.step(Observation(period * step, (0, 0, 0), (0, 0), points, view)).status
        for step, (points, view) in enumerate(scans)
    ]


@pytest.mark.parametrize("seed", [*range(2000, 2030), 10829, 11502, 11555, 21984])
def test_a_random_robot_never_hits_a_post_that_it_saw_in_time(seed):
    outcome = post_trial(seed)
    assert not (outcome.hit and outcome.seen_in_time)


def test_neither_time_nor_a_start_nor_a_swap_makes_it_forget_but_the_user_can():
    controller = Controller(line_model())
    assert set(statuses(controller, [(box_at(0.3), ALL_ROUND)] + [(NOTHING, BEHIND)] * 300)) == {
        Status.BLOCKED
    }
    controller.start()
    controller.swap(line_model())
    decision = controller.step(Observation(30.2, (0, 0, 0), (0, 0), NOTHING, BEHIND))
    assert decision.status is Status.BLOCKED and "clear_obstacles" in decision.reason
    controller.clear_obstacles()
    assert controller.step(Observation(30.3, (0, 0, 0), (0, 0), NOTHING, BEHIND)).status is Status.DRIVING


def test_what_is_nearer_than_the_lidar_can_measure_stays_until_the_beams_pass_it():
    short_sighted = FieldOfView(0.0, math.tau, (0.0, 0.0), 0.45)
    hidden = ROOM[np.abs(np.arctan2(ROOM[:, 1], ROOM[:, 0])) > 0.1]
    scans = [(box_at(0.3), ALL_ROUND)] + [(hidden + 1e-3 * i, short_sighted) for i in range(10)]
    seen = statuses(Controller(line_model()), [*scans, (ROOM, short_sighted)])
    assert seen == [Status.BLOCKED] * 11 + [Status.DRIVING]


def test_what_is_inside_the_footprint_at_the_start_is_not_the_body():
    assert set(statuses(Controller(line_model()), [(box_at(0.15), ALL_ROUND)] * 20)) == {Status.BLOCKED}


def test_a_return_of_one_beam_in_one_scan_does_not_stop_it_from_full_speed():
    def with_specks(seen):
        is_due = seen.time > 3 and round(seen.time * 20) % 20 == 0
        return replace(seen, points=np.vstack([seen.points, [[0.3, 0.0]] * is_due or NOTHING]))

    run = drive(
        Controller(line_model()), SimulatedRobot((0, 0, 0), posts((3, 2, 0.3)), NO_DRIFT), sense=with_specks
    )
    assert run.succeeded and run.drive.action[30:-20, 0].min() > 0.3


@pytest.mark.parametrize(("braking", "noise"), [(0.3, 0.0), (0.5, 0.02), (1.5, 0.0)])
def test_braking_is_never_taken_to_be_better_than_was_shown(braking, noise):
    taught, _ = lesson(Base(2.0, braking, 3.0, 0.05, 1), [(1.0, 0, 5)], noise)
    assert 0.5 * braking < Controller(fit(taught)).limits.braking <= braking


def test_a_lesson_without_a_stop_shows_only_weak_brakes_unless_they_are_configured():
    assert Controller(fit(line())).limits.braking == 0.25
    assert Controller(fit(line()), braking=1.5).limits.braking == 1.5


def test_what_brushed_the_lidar_does_not_block_it_for_ever_on_open_ground():
    scans = [(box_at(0.015), ALL_ROUND)] * 2 + [(np.array([[0.0, 5.0]]), ALL_ROUND)] * 10
    assert statuses(Controller(line_model()), scans)[-1] is Status.DRIVING


def test_specks_at_the_edge_of_a_narrow_lidar_do_not_block_it():
    rng, front = np.random.default_rng(0), replace(NO_DRIFT, sweep=math.pi, beams=180)

    def with_a_speck(seen):
        speck = rng.uniform(0.05, 1.2) * np.exp(1j * rng.uniform(-math.pi / 2, math.pi / 2))
        return replace(seen, points=np.vstack([seen.points, [speck.real, speck.imag]]))

    robot = SimulatedRobot((0, 0, 0), posts((3, 2, 0.3)), front)
    assert drive(Controller(line_model()), robot, sense=with_a_speck).succeeded
