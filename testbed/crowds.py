"""Crossing recorded pedestrians, who take no notice of the robot."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmpl_ros import Controller, Model, Observation, fit
from dmpl_ros.geometry import Array, Pose, Twist, as_pose, transform_points
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import demonstrate, drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.goal_teachers import MANNERS
from testbed.goal_trips import lessons
from testbed.repeats import scripted
from testbed.sites import site

SCENES = ("biwi_eth", "biwi_hotel", "crowds_zara01")
LENGTH, SPEED = 8.0, 0.5
ROBOT = RobotSettings(body_radius=0.2, odometry_from_zero=True, scan_rate=10.0, range_noise=0.01)
_PERSON = 0.25
_SECONDS_A_FRAME, _TICK = 0.04, 0.05
# Nobody can avoid a person who appears out of nothing, so only those who have been there this long count.
_NOTICE = 1.5
_LONGEST_RUN = 90.0


@dataclass(frozen=True, eq=False)
class Crowd(World):
    """Open ground with people on it. `people` has a tick's (P, 3) x, y and seconds in the scene."""

    people: list[Array] = field(default_factory=list)

    def present(self, time: float) -> Array:
        """Give the people at `time`."""
        return self.people[min(round(time / _TICK), len(self.people) - 1)]

    def circles(self, time: float) -> Array:
        return self.present(time) * (1, 1, 0) + (0, 0, _PERSON)

    def clearance(self, x: float, y: float, time: float = 0.0) -> float:
        people = self.present(time)
        return np.hypot(*(people[people[:, 2] >= _NOTICE, :2] - (x, y)).T).min(initial=math.inf) - _PERSON


class Crossing(NamedTuple):
    """Whether the robot arrived untouched, was touched, and was driving towards the person just then."""

    untouched: bool
    touched: bool
    at_fault: bool
    seconds: float


@cache
def _scene(path: Path) -> list[Array]:
    table, rows = np.loadtxt(path), []
    for person in np.unique(table[:, 1]):
        frames, _, x, y = table[table[:, 1] == person].T
        times = _SECONDS_A_FRAME * (frames - table[0, 0])
        ticks = np.arange(math.ceil(times[0] / _TICK), times[-1] / _TICK)
        at = [np.interp(ticks * _TICK, times, column) for column in (x, y, times - times[0])]
        rows.append(np.column_stack([ticks, *at]))
    rows = np.vstack(rows)
    rows = rows[rows[:, 0].argsort()]
    return np.split(rows[:, 1:], np.searchsorted(rows[:, 0], np.arange(1, rows[-1, 0])))


def crowd(path: Path, seed: int) -> Crowd:
    """Choose a moment of a scene, and a line across the way that most people go whose start is free."""
    people, rng = _scene(path), np.random.default_rng(seed)
    positions = np.vstack(people[::20])[:, :2]
    middle, across = np.median(positions, axis=0), np.linalg.eigh(np.cov(positions.T))[1][:, 0]
    while True:
        first, way = rng.integers(len(people) - round(_LONGEST_RUN / _TICK)), rng.choice([-1, 1]) * across
        start = as_pose([*(middle - LENGTH / 2 * way), math.atan2(way[1], way[0])])
        nearest = np.hypot(*(np.vstack(people[first : first + 30])[:, :2] - start[:2]).T).min(
            initial=math.inf
        )
        if nearest > 1:
            return Crowd(start=start, people=people[first:])


@cache
def route_model(reverses: bool) -> Model:
    """Give the straight route across. Its lesson begins by showing how the robot may turn, and reverse."""
    turning, backing = [(0, 0, 1.0, 1.0), (0, 0, -1.0, 1.0)], [(SPEED, 0, 0, 1.0), (-SPEED, 0, 0, 1.0)]
    legs = [*turning, (0, 0, 0, 1.0), *backing * reverses, (SPEED, 0, 0, LENGTH / SPEED)]
    return fit(scripted(RobotSettings(wheel_slip=0.0), legs, 0)[0])


def along_the_route(seed: int, reverses: bool = True) -> Controller:
    """Give a controller for `cross` that drives the route with a metre of leeway."""
    return Controller(route_model(reverses), seed, leeway=1.0, footprint_radius=ROBOT.body_radius)


class _Backing:
    done = False

    def command(self, observation: Observation) -> Twist:
        self.done = observation.time > 2.0
        return -SPEED * (observation.time < 1.2), 0.0


@cache
def _goal_model(reverses: bool) -> Model:
    world = site("rooms")[0]
    backing = demonstrate(_Backing(), SimulatedRobot(world.start, world, ROBOT)).recording
    return fit(lessons("rooms", MANNERS["keep_clear"], 115.0) + [backing] * reverses, "goal")


def to_the_goal(seed: int, reverses: bool = True) -> Controller:
    """Give a controller for `cross` that is sent to the far side, and was taught in rooms without people."""
    controller = Controller(_goal_model(reverses), seed, max_speed=SPEED, footprint_radius=ROBOT.body_radius)
    controller.go_to((LENGTH, 0.0))
    return controller


def cross(world: Crowd, controller: Controller, seed: int, watch: Callable = lambda *_: None) -> Crossing:
    """Let a controller that is to go `LENGTH` straight ahead cross a crowd."""
    robot = SimulatedRobot(world.start, world, ROBOT, seed)
    run = drive(controller, robot, _LONGEST_RUN, watch=watch)
    goal = transform_points(world.start, (LENGTH, 0.0))
    arrived = run.status == "finished" and math.dist(robot.pose[:2], goal) < 1.0
    towards = (
        robot.collided and _closing_speed(robot.pose, robot.velocity[0], world.present(robot.time)) > 0.05
    )
    return Crossing(arrived and not robot.collided, robot.collided, bool(towards), robot.time)


def _closing_speed(pose: Pose, speed: float, people: Array) -> float:
    offsets = people[people[:, 2] >= _NOTICE, :2] - pose[:2]
    x, y = offsets[np.hypot(*offsets.T).argmin()]
    return speed * math.cos(math.atan2(y, x) - pose[2])
