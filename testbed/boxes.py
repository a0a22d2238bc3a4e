"""A box on a route, with room to pass it."""

import math
from functools import lru_cache

import numpy as np

from dmpl_ros import Controller, Model, fit
from dmpl_ros.geometry import Array, transform_points
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.repeats import scripted

ROBOT = RobotSettings(body_radius=0.2, scan_rate=10.0, range_noise=0.01)
SPARES = (0.1, 0.4, 1.0)
# What a robot needs beside a box: its radius and the margin.
_NEEDED = ROBOT.body_radius + 0.05


@lru_cache(maxsize=1)
def _lesson(seed: int) -> tuple[Model, Array]:
    rng = np.random.default_rng(seed)
    speed = math.exp(rng.uniform(math.log(0.15), math.log(1.5)))
    bends = [(speed, 0, speed * rng.choice([0, 1]) * rng.uniform(-0.4, 0.4), 2 / speed) for _ in range(4)]
    turn = [(0, 0, 0.8, 0.6), (0, 0, -0.8, 0.6), (0, 0, 0, 0.5)]
    lesson, truth = scripted(RobotSettings(), turn + bends, seed)
    return fit(lesson), truth


def passes_box(seed: int, spare: float) -> tuple[bool, bool]:
    """Tell whether a route of 0.15 to 1.5 m/s is finished past a box, and whether the box is touched.

    The leeway is `spare` metres more than the robot needs on the nearer side.
    """
    (model, truth), rng = _lesson(seed), np.random.default_rng(seed + 1)
    along = np.append(0, np.hypot(*np.diff(truth[:, :2], axis=0).T).cumsum())
    pose, size = truth[np.searchsorted(along, rng.uniform(3, 5))], rng.uniform(0.2, 0.7, 2)
    aside, angle = rng.uniform(-0.3, 0.3), rng.uniform(0, math.pi)
    world = World(box(*transform_points(pose, (0.0, aside)), *size, pose[2] + angle))
    half_width = (abs(size[0] * math.sin(angle)) + abs(size[1] * math.cos(angle))) / 2
    leeway = max(half_width - abs(aside), 0.0) + _NEEDED + spare
    controller = Controller(model, seed, leeway=leeway, footprint_radius=ROBOT.body_radius)
    run = drive(controller, SimulatedRobot((0.0, 0.0, 0.0), world, ROBOT, seed))
    return run.succeeded, run.collided
