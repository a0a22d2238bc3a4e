"""Sending a goal model across a simulated world that it has never seen."""

import math
from dataclasses import replace

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.geometry import IDENTITY, compose_pose, relative_pose
from dmpl_ros.observation import Observation
from dmpl_ros.sim.episodes import Run, drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World

_BEYOND_FINISH = (0.5, 0.0, 0.0)
# The robot may have to search, so it gets this many times as long as the straight line would take.
_DETOUR = 12.0


def to_goal(controller: Controller, robot: SimulatedRobot, world: World, time: float, seed: int) -> Run:
    """Give a goal just past the finish line, or anywhere on a map. An exact localiser keeps it in place."""
    if world.finish:
        goal = compose_pose(world.finish, _BEYOND_FINISH)
    else:
        x, y = Floor(world).random_spot(np.random.default_rng(seed))
        goal = (x, y, 0.0)
        time += _DETOUR * math.dist(goal[:2], robot.pose[:2]) / controller.limits.top_speed

    def localised(seen: Observation) -> Observation:
        return replace(seen, correction=compose_pose(robot.pose, relative_pose(robot.odometry, IDENTITY)))

    controller.go_to(compose_pose(robot.odometry, relative_pose(robot.pose, goal))[:2])
    return drive(controller, robot, time, localised)
