"""Trips to goals in buildings, by a robot whose odometry drifts and which has an outside localiser."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dmpl_ros import Controller, Demonstration, Model, Observation
from dmpl_ros.evaluation.metrics import variational_distance
from dmpl_ros.geometry import IDENTITY, Array, as_pose, compose_pose, relative, relative_pose
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import Run, demonstrate, drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.goal_teachers import Manner, PathTeacher, Ways, length_of
from testbed.sites import site

# The body is as large as the default footprint, so that the margin is all there is to spare.
ROBOT = RobotSettings(
    body_radius=0.22, random_drift=1.0, odometry_from_zero=True, scan_rate=10.0, range_noise=0.01
)
# Shortest paths keep this many metres from walls, give or take half a cell of 0.1 m.
_PATH_CLEARANCE = 0.35
# The localiser speaks twice a second, with this much error in metres and radians.
_LOCALISER_PERIOD, _LOCALISER_NOISE = 0.5, (0.02, 0.02, 0.005)
# A trip has arrived if it finishes this near to the goal, in metres and radians, by its true pose.
_ARRIVED = 0.25, 0.25
# Anything further away than this, in metres, counts as this far in a comparison of styles.
_FAR = 2.0


class Trip(NamedTuple):
    """A start and a goal, as poses, and the (N, 2) shortest path between them."""

    world: World
    start: Array
    goal: Array
    path: Array
    seed: int


@lru_cache(maxsize=8)
def _floor_of(name: str | Path) -> tuple[World, Floor, Ways]:
    world, roomy = site(name)
    floor = Floor(replace(world, start=(*roomy.spots[0], 0.0)), _PATH_CLEARANCE)
    return world, floor, Ways(floor)


def trip(name: str | Path, seed: int, shortest: float = 10.0, longest: float = 40.0) -> Trip:
    """Pick two poses in a site of `testbed.sites`, with a path of such a length between them."""
    (world, floor, ways), rng = _floor_of(name), np.random.default_rng(seed)
    while True:
        start, goal = (np.append(floor.random_spot(rng, 0.5), rng.uniform(-np.pi, np.pi)) for _ in range(2))
        if math.dist(start[:2], goal[:2]) < longest:
            path = ways.between(start, goal)
            if shortest <= length_of(path) <= longest:
                return Trip(world, start, goal, path, seed)


def taught(on: Trip, manner: Manner, duration: float = 600.0, robot: RobotSettings = ROBOT) -> Run:
    """Let a scripted teacher make a trip."""
    simulated = SimulatedRobot(as_pose(on.start), on.world, robot, on.seed)
    return demonstrate(PathTeacher(on.world, on.path, manner, on.seed), simulated, duration)


def lessons(name: str | Path, manner: Manner, seconds: float = 120.0, seed: int = 0) -> list[Demonstration]:
    """Make trips until they add up to `seconds`. One that collides is thrown away."""
    drives: list[Demonstration] = []
    while (left := seconds - sum(each.duration for each in drives)) > 3.0:
        run, seed = taught(trip(name, seed), manner, left), seed + 1
        drives += [] if run.collided else [run.recording]
    return drives


def localised(robot: SimulatedRobot, seed: int) -> Callable[[Observation], Observation]:
    """Give what adds an outside localiser's correction to each observation."""
    rng, due, correction = np.random.default_rng([seed, 3]), 0.0, IDENTITY

    def sense(seen: Observation) -> Observation:
        nonlocal due, correction
        if seen.time >= due:
            estimate = as_pose(robot.pose + rng.normal(0, _LOCALISER_NOISE))
            due, correction = (
                due + _LOCALISER_PERIOD,
                compose_pose(estimate, relative_pose(seen.pose, IDENTITY)),
            )
        return replace(seen, correction=correction)

    return sense


def make(model: Model, on: Trip, with_path: bool, robot: RobotSettings = ROBOT, **settings: Any) -> Run:
    """Let a model make a trip. It has 15 s for each metre of the shortest path."""
    controller = Controller(model, on.seed, **settings)
    simulated = SimulatedRobot(as_pose(on.start), on.world, replace(robot, serial_number=on.seed), on.seed)
    sense = localised(simulated, on.seed)
    # The request is in odometry's frame, as a node would make it from one on the map.
    frame = sense(simulated.observe()).correction
    poses = relative(frame, np.vstack([np.insert(on.path, 2, 0.0, axis=1), on.goal]))
    controller.follow(poses) if with_path else controller.go_to(poses[-1])
    return drive(controller, simulated, 15 * length_of(on.path), sense)


def arrived(run: Run, goal: Array) -> bool:
    x, y, yaw = relative(goal, run.drive.pose[-1])
    return (
        run.succeeded
        and math.hypot(x, y) <= _ARRIVED[0]
        and abs(math.remainder(yaw, math.tau)) <= _ARRIVED[1]
    )


def habits(runs: Iterable[Run]) -> Array:
    """Give (N, 4) the room to the right, to the left and all round, and the speed, while under way.

    The first and the last metre of each run are left out, since the goal's heading decides them.
    """
    rows = []
    for run in runs:
        (x, y), along = (
            run.drive.points.astype(float).T,
            np.hypot(*np.diff(run.drive.pose[:, :2], axis=0).T).cumsum(),
        )
        sides = (-y > 2 * np.abs(x), y > 2 * np.abs(x), ~np.isnan(x))
        rooms = [np.hypot(x, y).min(axis=0, initial=_FAR, where=each) for each in sides]
        rows.append(
            np.column_stack([*rooms, run.drive.action[:, 0]])[1:][(along > 1) & (along < along[-1] - 1)]
        )
    return np.vstack(rows)


def style_distance(first: Array, second: Array) -> float:
    """Give the mean variational distance of two `habits`: in left with right, and in room with speed."""
    return float(
        np.mean([variational_distance(first[:, each], second[:, each]) for each in ([0, 1], [2, 3])])
    )
