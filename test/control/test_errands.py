"""Places, waits and errands on a network, in closed loop."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from support.driving import line, posts

from dmpl_ros import Controller, DmplError, Status, extend, fit, load_model
from dmpl_ros.demonstration import Mark
from dmpl_ros.geometry import relative
from dmpl_ros.model.places import set_one_way, set_wait
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import PERIOD, drive
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.errands import errands, taught_site

CORNERS = {"a": (0, 0), "b": (4, 0), "c": (4, 3), "d": (0, 3)}


def side(first, last):
    (x, y), (dx, dy) = CORNERS[first], np.subtract(CORNERS[last], CORNERS[first])
    lesson = line(math.hypot(dx, dy) + 0.04, 0.5, (x, y), math.atan2(dy, dx))
    return replace(lesson, marks=(Mark(first, 0.0),) * (first == "a") + (Mark(last, lesson.time[-1]),))


@pytest.fixture(scope="module")
def ring():
    return fit([side("a", "b"), side("b", "c"), side("c", "d"), replace(side("d", "a"), marks=())])


def go(model, start, target, world=None, **settings):
    controller, robot = Controller(model, **settings), SimulatedRobot(start, world, NO_DRIFT)
    controller.go_to(target)
    return drive(controller, robot), robot


def test_errands_at_a_site_of_three_days_arrive_exactly_by_the_shortest_way():
    outcomes = list(islice(errands(taught_site("rooms", 2000), 2000), 4))
    assert all(each.good for each in outcomes), outcomes


def test_a_lesson_is_not_laid_on_an_aisle_that_only_looks_like_its_own():
    site = taught_site("warehouse", 10_000)
    for name, pose in site.model.features.place_poses.items():
        assert math.dist(pose[:2], relative(site.paths[0][0], site.places[name])[:2]) < 0.2


def test_it_drives_against_the_taught_direction_facing_forwards_unless_that_is_one_way(ring):
    run, robot = go(ring, (3, 0, 0), "a")
    assert run.succeeded and run.drive.path_length < 3.3 and run.drive.action[:, 0].min() > -0.01
    assert math.dist(robot.pose[:2], (0, 0)) < 0.05 and abs(math.remainder(robot.pose[2], math.tau)) < 0.05
    run, _ = go(set_one_way(ring, "a", "b"), (3, 0, 0), "a")
    assert run.succeeded and run.drive.path_length == pytest.approx(11, abs=0.5)


def test_a_way_that_stays_blocked_is_given_up_for_another(ring):
    run, _ = go(ring, (0, 0, 0), "b", posts((2.5, 0, 0.2)))
    assert run.succeeded and run.drive.pose[:, 1].max() > 2.9


def test_a_pose_on_the_network_is_a_goal_and_other_requests_are_refused_with_the_cause(ring):
    run, robot = go(ring, (0, 0, 0), (2.0, 0.0, 1.0))
    assert run.succeeded and np.allclose(robot.pose, (2, 0, 1), atol=0.05)
    assert go(ring, (0, 0, 0), (2.0, 1.5))[0].reason.startswith("The goal is 1.50 m from taught ground")
    with pytest.raises(DmplError, match="place"):
        Controller(ring).go_to("e")


def test_a_branch_is_added_later_and_a_lesson_elsewhere_is_refused(ring, tmp_path):
    spur = line(2.0, 0.5, (2, 0), -math.pi / 2)
    extend(ring, replace(spur, marks=(Mark("=spur <1>", spur.time[-1]),))).save(tmp_path / "site.npz")
    run, robot = go(load_model(tmp_path / "site.npz"), (4, 2, 1.57), "=spur <1>")
    assert run.succeeded and math.dist(robot.pose[:2], spur.pose[-1, :2]) < 0.05
    with pytest.raises(DmplError, match="never comes within"):
        extend(ring, line(origin=(20, 20)))


def test_the_whole_route_waits_at_a_place_for_the_taught_time_or_until_it_is_told():
    model = fit(replace(line(3.0), marks=(Mark("shelf", 4.0, 3.0),)))
    run = drive(Controller(model), SimulatedRobot((0, 0, 0), None, NO_DRIFT))
    assert run.succeeded and run.statuses[Status.WAITING] * PERIOD == pytest.approx(3.0, abs=0.2)

    controller, robot = (
        Controller(set_wait(model, "shelf", math.inf)),
        SimulatedRobot((0, 0, 0), None, NO_DRIFT),
    )
    assert drive(controller, robot).status is Status.WAITING and robot.pose[0] == pytest.approx(1.6, abs=0.03)
    controller.end_wait()
    assert drive(controller, robot).succeeded


def test_a_fault_ends_an_errand(ring):
    controller, robot = Controller(ring), SimulatedRobot((0, 0, 0), None, NO_DRIFT)
    controller.go_to("d")
    drive(controller, robot, 2.0)
    robot.restart((3.0, 0.0, 0.0))
    robot.odometry = (3.0, 0.0, 0.0)
    assert drive(controller, robot).status is Status.ODOMETRY_JUMP
    controller.start()
    assert drive(controller, robot).succeeded and math.dist(robot.pose[:2], CORNERS["d"]) > 1
