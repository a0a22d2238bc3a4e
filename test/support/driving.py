"""Small models and runs that several test files use."""

from functools import cache

import numpy as np

from dmpl_ros import Controller, Demonstration, fit
from dmpl_ros.evaluation.metrics import match_route
from dmpl_ros.geometry import as_pose
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_route, teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import make_route
from dmpl_ros.sim.world import World


def line(length=6.0, speed=0.4, origin=(0.0, 0.0), heading=0.0):
    """An exact straight drive at one constant command."""
    time = np.arange(0, length / abs(speed), 0.1)
    x, y = origin[0] + speed * time * np.cos(heading), origin[1] + speed * time * np.sin(heading)
    return Demonstration(
        time, np.column_stack([x, y, 0 * time + heading]), np.tile((speed, 0.0), (len(time), 1))
    )


@cache
def line_model():
    return fit(line())


@cache
def loop_model():
    return fit(teach_route(make_route(500, "loop"), 2, seed=500))


@cache
def lidar_model(kind="clutter", style="keep_clear"):
    return fit(teach_style(kind, style, 6, seed=500), "lidar")


def posts(*rows):
    return World(posts=np.array(rows, float))


def repeat(model, start=None, world=None, robot=None, watch=lambda seen, decision: None, **settings):
    """Drive a route model in the simulator, and give the run and how it matched."""
    route = model.features.spine.poses
    simulated = SimulatedRobot(as_pose(route[0] if start is None else start), world, robot or NO_DRIFT)
    run = drive(Controller(model, **settings), simulated, 300, watch=watch)
    return run, match_route(run.drive, model.demonstrations, route)


def assert_repeated(model, **options):
    run, match = repeat(model, **options)
    assert run.succeeded, run.reason
    assert match.mean_error <= 0.05
    assert match.missed <= 0.3
    assert match.end_error <= 0.3
    return match
