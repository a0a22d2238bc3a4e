"""Route models in closed loop."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.driving import assert_repeated, line, line_model, loop_model, repeat

from dmpl_ros import Controller, DmplError, Observation, Status, fit
from dmpl_ros.evaluation.metrics import distances_to_paths, moving_time
from dmpl_ros.geometry import compose, relative
from dmpl_ros.settings.parameter_file import read_parameters
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.drivers import DEVICES
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import SHAPES, make_route
from testbed.routes import POOR_LINK, laps_with_localiser


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_is_repeated_in_the_taught_time(shape, device):
    drives = teach_route(make_route(2000, shape), 2, device, 0.4, pauses=2, seed=2000)
    match = assert_repeated(fit(drives))
    assert match.moving_time == pytest.approx(np.mean([moving_time(each) for each in drives]), rel=0.1)


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        *((name, 0.05) for name in ("neato_keyboard", "neato_square", "neato_ros1", "husky_gazebo")),
        *((name, 0.05) for name in ("tb3_gazebo_mit", "tb3_real_spikes", "tb3_real_no_metadata")),
        ("nav2_mcap_odom_only", 0.17),
        ("ackermann_gps_nav", 0.63),
    ],
)
def test_third_party_recordings_are_repeated(third_party_data, name, allowed):
    run, match = repeat(fit(third_party_data / "bags" / name))
    assert run.succeeded
    assert match.mean_error <= allowed
    assert match.end_error <= 0.3
    assert match.missed <= max(0.3, allowed)


@pytest.mark.parametrize(
    "taught", [line(origin=(612_345.0, 5_412_345.0), heading=3.1), line(3, -0.2), line(20, 1.0)]
)
def test_utm_coordinates_reversing_and_high_speed_work(taught):
    assert_repeated(fit(taught))


def test_a_whole_turn_on_the_spot_is_made():
    run, _ = repeat(fit(teach_route([(1.0, 0.0), *[(0.0, np.pi / 2)] * 4, (1.0, 0.0)])))
    assert run.succeeded
    assert run.drive.pose[-1, 2] == pytest.approx(2 * np.pi, abs=0.3)


@pytest.mark.parametrize("start", [(0, 0.8, 0), (0, -0.8, 0.4), (-0.8, 0, 0), (0.2, 0.3, 3.0)])
def test_a_loop_is_driven_whole_from_near_its_start(start):
    run, match = repeat(loop_model(), start)
    assert run.succeeded
    assert run.drive.path_length > 0.85 * loop_model().demonstrations[0].path_length
    assert match.end_error < 0.1


def test_a_second_run_is_like_the_first():
    controller, robot = Controller(loop_model()), SimulatedRobot((0, 0, 0), None, NO_DRIFT)
    first = drive(controller, robot)
    controller.start()
    second = drive(controller, robot)
    assert first.succeeded and second.succeeded
    assert second.drive.path_length == pytest.approx(first.drive.path_length, rel=0.03)


def test_laps_repeat_a_closed_route_and_refuse_an_open_one():
    run, match = repeat(loop_model(), laps=3)
    assert run.succeeded and match.mean_error < 0.05
    assert run.drive.path_length == pytest.approx(3 * loop_model().demonstrations[0].path_length, rel=0.04)
    with pytest.raises(DmplError, match="closed route"):
        Controller(line_model(), laps=2)


def test_after_a_takeover_it_resumes_on_the_pass_that_it_was_on():
    model = fit(teach_route(make_route(2000, "twice")))
    controller, robot = Controller(model), SimulatedRobot((0, 0, 0), None, NO_DRIFT)
    while (before := controller.step(robot.observe())).progress < 0.75:
        robot.command(before.command)
        robot.advance(0.05)
    controller.start()
    assert controller.step(robot.observe()).progress == pytest.approx(before.progress, abs=0.02)


def test_far_from_the_route_it_refuses_and_offers_anchoring():
    run, _ = repeat(loop_model(), (20, 5, 2))
    assert (run.status, run.drive.path_length) == (Status.FAR_FROM_ROUTE, 0)
    assert "anchor:=start" in run.reason
    plans = []
    run, _ = repeat(
        loop_model(), (20, 5, 2), anchor="start", watch=lambda _, decision: plans.append(decision.plan)
    )
    assert run.succeeded
    laid = compose(
        (20, 5, 2), relative(loop_model().features.spine.poses[0], loop_model().features.spine.poses)
    )
    assert distances_to_paths(run.drive.pose, [laid]).mean() < 0.05
    assert distances_to_paths(plans[100], [laid]).max() < 0.15


def test_a_poor_link_is_measured_and_compensated():
    controller = Controller(loop_model())
    assert drive(controller, SimulatedRobot((0, 0, 0), None, POOR_LINK)).succeeded
    assert controller.latency == pytest.approx(POOR_LINK.command_delay + POOR_LINK.wheel_lag, abs=0.08)
    assert_repeated(loop_model(), robot=POOR_LINK)


def test_a_robot_that_veers_is_held_on_the_route():
    class Veering(SimulatedRobot):
        def command(self, twist, steering=None):
            super().command((twist[0], twist[-1] + 0.15 * twist[0]))

    run = drive(Controller(line_model()), Veering((0, 0, 0), None, NO_DRIFT))
    assert run.succeeded and np.abs(run.drive.pose[-50:, 1]).mean() < 0.02


def test_odometry_at_5_hz_will_do():
    held = []

    def slow(seen):
        if not held or seen.time - held[-1].time > 0.19:
            held.append(seen)
        return replace(held[-1], time=seen.time, age=seen.time - held[-1].time)

    run = drive(Controller(loop_model()), SimulatedRobot((0, 0, 0), None, NO_DRIFT), sense=slow)
    assert run.succeeded
    assert (
        distances_to_paths(run.drive.pose, [each.pose for each in loop_model().demonstrations]).mean() < 0.03
    )


def test_a_localiser_cancels_drift():
    finished, error = laps_with_localiser(2000, laps=3)
    assert finished and error < 0.1


def test_the_papers_controller_follows_a_route_too():
    paper = read_parameters(Path(__file__).parents[2] / "config/paper.yaml", "controller_node")
    run, match = repeat(loop_model(), **paper)
    assert run.succeeded and match.mean_error < 0.15


def test_a_swapped_model_takes_over_between_steps_and_a_refused_one_does_not():
    controller, robot = Controller(line_model()), SimulatedRobot((0, 0, 0), None, NO_DRIFT)
    drive(controller, robot, 5.0)
    controller.swap(fit(line(9.0)))
    assert drive(controller, robot).drive.pose[-1, 0] == pytest.approx(9.0, abs=0.15)
    lapping = Controller(loop_model(), laps=2)
    with pytest.raises(DmplError, match="closed route"):
        lapping.swap(line_model())
    assert lapping.model is loop_model()
    assert lapping.step(Observation(0, (0, 0, 0))).status is Status.DRIVING
