"""Goal models and small worlds that several test files use."""

from dataclasses import replace
from functools import cache

import numpy as np
from support.driving import line

from dmpl_ros import Controller, fit
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.goal_teachers import MANNERS
from testbed.goal_trips import lessons

# Goals are in odometry's frame, so tests without a localiser use a robot that does not drift.
EXACT = RobotSettings(body_radius=0.22, random_drift=0.0, scan_rate=10.0)
REVERSING = replace(line(1.0, -0.2), points=np.full((50, 120, 2), np.nan))


@cache
def goal_lessons(manner="keep_clear"):
    return lessons("rooms", MANNERS[manner], 90.0)


@cache
def goal_model(manner="keep_clear"):
    return fit(goal_lessons(manner), "goal")


def walls(*lines):
    """Give a world in which each line of (x, y) corners is a wall."""
    return World(np.vstack([np.hstack([each[:-1], each[1:]]) for each in map(np.array, lines)]).astype(float))


def send(world, goal=None, path=None, model=None, robot=EXACT, seconds=90.0, watch=None, **settings):
    """Drive from the origin. `watch` is given the controller, the robot and each decision."""
    controller = Controller(model or goal_model(), **settings)
    simulated = SimulatedRobot((0.0, 0.0, 0.0), world, robot)
    controller.go_to(goal) if path is None else controller.follow(path)
    return drive(
        controller, simulated, seconds, watch=lambda _, made: watch and watch(controller, simulated, made)
    )


def assert_at(run, goal, within=0.08):
    assert run.succeeded, (run.status, run.reason, run.drive.pose[-1])
    assert np.hypot(*(run.drive.pose[-1, :2] - goal[:2])) <= within
    assert len(goal) == 2 or np.cos(run.drive.pose[-1, 2] - goal[2]) > np.cos(0.1)
