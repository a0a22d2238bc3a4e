from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.driving import line, line_model, posts, repeat

from dmpl_ros import Controller, Observation, Status, fit
from dmpl_ros.control.obstacles.footprint import Footprint, clearances
from dmpl_ros.geometry import compose, transform_points
from dmpl_ros.lidar import Lidar, Mount
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.obstacles import ROBOT, with_obstacle

SHELL = (0.18, 0.14, -0.18, 0.14, -0.18, -0.14, 0.18, -0.14)
LONG_NOSE = (0.7, 0.2, -0.2, 0.2, -0.2, -0.2, 0.7, -0.2)


@given(st.integers(0, 2**32 - 1), st.sampled_from([(), LONG_NOSE]), st.sampled_from([1, 50]))
def test_clearances_match_a_direct_calculation(seed, outline, count):
    rng, shape = np.random.default_rng(seed), Footprint(outline, 0.22)
    origin, local, points = (5e5, 5e6, 1.0), rng.uniform(-2, 2, (3 * count, 3)), rng.uniform(-3, 3, (40, 2))
    poses = np.ascontiguousarray(compose(origin, local).T)
    offsets = transform_points(local[:, None] * (0, 0, -1), points - local[:, None, :2])
    boxed = np.maximum(np.abs(offsets[..., 0] - 0.25) - 0.45, np.abs(offsets[..., 1]) - 0.2)
    gaps = np.maximum(
        np.hypot(offsets[..., 0], offsets[..., 1]) - shape.radius, boxed if outline else -np.inf
    )
    gaps += (allowances := rng.uniform(0, 0.05, 40))
    found = clearances(
        poses,
        origin,
        np.column_stack([points, allowances]).astype(np.float32),
        shape.edges,
        shape.radius,
        0.1,
    )
    np.testing.assert_allclose(found.ravel(), np.minimum(gaps.min(axis=1), 0.1), atol=1e-4)


@pytest.mark.parametrize("speed", [0.4, -0.3, 2.0])
def test_it_waits_for_an_obstacle_on_the_route_then_resumes(speed):
    controller = Controller(fit(line(15 * abs(speed), speed)))
    robot = SimulatedRobot((0, 0, 0), posts((7 * speed, 0, 0.1)), ROBOT)
    waiting = drive(controller, robot)
    assert (waiting.status, waiting.collided) == (Status.BLOCKED, False)
    assert np.abs(waiting.drive.pose[:, 1]).max() < 0.1
    robot.world = World()
    assert drive(controller, robot).succeeded


@pytest.mark.parametrize("seed", range(4001, 4017, 2))
def test_it_stops_for_what_appears_just_outside_stopping_distance(seed):
    run, placed = with_obstacle(seed)
    assert placed and run.succeeded


def test_it_goes_round_where_a_demonstration_left_room():
    bump = [(2, 0), (0.6, 0.9), (0.6, -0.9), (1, 0), (0.6, -0.9), (0.6, 0.9), (2, 0)]
    model = fit(teach_route([(7.2, 0)], 3) + teach_route(bump))
    run, match = repeat(model, world=posts((3.6, 0, 0.12)), robot=ROBOT)
    assert run.succeeded and match.max_error < 0.3


def test_a_polygon_keeps_its_nose_clear_and_fits_where_its_circle_would_not():
    run, _ = repeat(line_model(), world=posts((4, 0, 0.1)), footprint=LONG_NOSE)
    assert run.status is Status.BLOCKED and run.drive.pose[-1, 0] < 4 - 0.1 - 0.7
    assert repeat(line_model(), world=posts((3, 0.45, 0.1), (3, -0.45, 0.1)), footprint=LONG_NOSE)[
        0
    ].succeeded


def test_a_route_that_ends_at_a_wall_is_finished_and_a_near_wall_can_be_left():
    walls = np.array([[6.28, -1, 6.28, 1], [-0.24, -1, -0.24, 1]])
    assert repeat(line_model(), world=World(walls))[0].succeeded


@pytest.mark.parametrize(("body", "learned"), [([[0.1, 0.1], [-0.15, 0.0]], False), ([[0.25, 0.0]], True)])
def test_the_robots_own_body_is_masked_if_it_was_taught_or_configured(body, learned):
    model = (
        fit(replace(line(), lidar=Lidar("laser", Mount(), None, np.array(body)))) if learned else line_model()
    )
    rng = np.random.default_rng(0)

    def with_body(seen):
        flickering = np.array(body)[rng.random(len(body)) < 0.7]
        return replace(
            seen, points=np.vstack([flickering + rng.normal(0, 0.005, flickering.shape), [np.nan, np.inf]])
        )

    run = drive(
        Controller(model, self_filter=() if learned else SHELL),
        SimulatedRobot((0, 0, 0), None, NO_DRIFT),
        sense=with_body,
    )
    assert run.succeeded and not run.statuses[Status.BLOCKED]


def test_something_that_comes_inside_the_footprint_is_not_taken_for_the_body():
    controller = Controller(line_model())
    for step, ahead in enumerate([0.3, 0.26, 0.23, 0.19, 0.15, 0.15, 0.15]):
        decision = controller.step(Observation(0.05 * step, (0, 0, 0), points=np.array([[ahead, 0.0]])))
        assert (decision.status, decision.command) == (Status.BLOCKED, (0, 0))
