"""Letting a lidar model cross a generated world."""

from typing import Any

from dmpl_ros import Controller, Model
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import Run, drive
from dmpl_ros.sim.lessons import crossing_time
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.worlds import make_world


def robot_in(kind: str, seed: int, settings: RobotSettings | None = None) -> SimulatedRobot:
    world = make_world(kind, seed)
    return SimulatedRobot(world.start, world, settings, seed)


def cross(model: Model, kind: str, seed: int, robot: RobotSettings | None = None, **settings: Any) -> Run:
    """Let the controller try one world."""
    simulated = robot_in(kind, seed, robot)
    return drive(Controller(model, seed, **settings), simulated, crossing_time(simulated.world))
