"""Docking 3 cm from a wall, with drifting odometry and the taught scans."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dmpl_ros import Controller, Model, fit
from dmpl_ros.geometry import Array, transform_points, wrap
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.sites import ROBOT, careless, random_path, robot_number, site

GAP, _RADIUS = 0.03, 0.22
_ROBOT = replace(ROBOT, body_radius=_RADIUS)


class Docking(NamedTuple):
    """How a run ended, by the true pose."""

    finished: bool
    touched: bool
    error: float
    degrees: float

    @property
    def good(self) -> bool:
        """Whether it docked untouched, within 0.02 m and 2 degrees."""
        return self.finished and not self.touched and self.error <= 0.02 and self.degrees <= 2


@lru_cache(maxsize=1)
def taught_dock(seed: int) -> tuple[World, Model, Array]:
    """Give a building with a wall put `GAP` beyond the end of a 6 m drive, its model and the true drive."""
    (world, floor), rng = site("rooms", seed), np.random.default_rng(seed)
    while True:
        path, robot = random_path(floor, rng, 6.0), robot_number(seed, _ROBOT)
        # The scripted teacher steers by the true pose, so it drives the same with the wall as without.
        end = teach_path(world, path, robot, seed, 0.4).drive.pose[-1]
        wall = box(*transform_points(end, (_RADIUS + GAP + 0.05, 0.0)), 0.1, 1.2, end[2])
        docked = replace(world, walls=np.vstack([world.walls, wall]))
        if not (run := teach_path(docked, path, robot, seed, 0.4)).collided:
            return docked, fit(run.recording), run.drive.pose


def dock(seed: int) -> Docking:
    """Put another robot down carelessly at the start of a dock's route, and let it drive.

    Four share a dock.
    """
    world, model, taught = taught_dock(seed // 4)
    start = careless(taught[0], np.random.default_rng(seed))
    robot = SimulatedRobot(start, world, robot_number(seed + 1, _ROBOT), seed)
    run = drive(Controller(model, seed, footprint_radius=_RADIUS), robot)
    degrees = math.degrees(abs(wrap(robot.pose[2] - taught[-1, 2])))
    return Docking(run.status == "finished", run.collided, math.dist(robot.pose[:2], taught[-1, :2]), degrees)
