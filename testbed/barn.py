"""The worlds of the BARN benchmark in the built-in simulator, with a robot that is the size of a Jackal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dmpl_ros import Controller, Demonstration, Model
from dmpl_ros.geometry import Array, Pose, relative
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import Run, demonstrate, drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.goal_teachers import Manner, PathTeacher, length_of

START, GOAL = (-2.25, 3.0, math.pi / 2), (-2.25, 13.0)
HALF_SIZE = np.array([0.254, 0.215])
FOOTPRINT = tuple((HALF_SIZE * [(1, 1), (-1, 1), (-1, -1), (1, -1)]).ravel().tolist())
ROBOT = RobotSettings(
    body_radius=0.01,
    random_drift=1.0,
    beams=720,
    sweep=1.5 * math.pi,
    max_range=10.0,
    range_noise=0.01,
    scan_rate=10.0,
    scanner_mount=(0.12, 0.0, 0.3, 0.0, 0.0, 0.0),
)
TEACHER = Manner(2.0, 1.0, 0.8, turn_rate=2.0, acceleration=2.0)
_POST_RADIUS, _TIME_LIMIT, _CHECKS_PER_STEP = 0.075, 100.0, 4


@dataclass(frozen=True, eq=False)
class BarnWorld(World):
    """A run is over within 1 m of the goal."""

    def crossed(self, pose: Pose) -> bool:
        return math.dist(pose[:2], GOAL) < 1.0


class Jackal(SimulatedRobot):
    """Has collided when its rectangle overlaps a post."""

    def advance(self, duration: float) -> None:
        before = np.array(self.pose)
        super().advance(duration)
        posts = self.world.posts[np.hypot(*(self.world.posts[:, :2] - before[:2]).T) < 1.0]
        poses = np.linspace(before, self.pose, _CHECKS_PER_STEP + 1)[1:, None]
        outside = np.maximum(np.abs(relative(poses, posts)[..., :2]) - HALF_SIZE, 0.0)
        self.collided |= bool((np.linalg.norm(outside, axis=2) < posts[:, 2]).any())


@cache
def _stored(folder: Path) -> dict[str, Array]:
    with np.load(folder / "barn.npz") as stored:
        return dict(stored)


def numbers(folder: Path) -> list[int]:
    """List the worlds that the folder's `barn.npz` has."""
    return sorted(int(name[6:]) for name in _stored(folder) if name.startswith("posts_"))


def world(folder: Path, number: int) -> BarnWorld:
    """Give a world. Its `length` is that of the benchmark's reference path."""
    centres, path = (_stored(folder)[f"{kind}_{number}"] for kind in ("posts", "path"))
    posts = np.column_stack([centres, np.full(len(centres), _POST_RADIUS)])
    return BarnWorld(posts=posts, start=START, length=length_of(path))


def lessons(
    folder: Path, worlds: Iterable[int], manner: Manner = TEACHER, stopping: bool = True
) -> list[Demonstration]:
    """Drive once through each world, and on to a stop if `stopping`. A drive that collides is thrown away."""
    drives = []
    for number in worlds:
        barn = world(folder, number)
        # A post far away makes the floor reach the goal.
        floor = Floor(replace(barn, posts=np.vstack([barn.posts, (0.0, 15.0, 0.1)])), 0.33)
        teacher = PathTeacher(barn, floor.path(START, GOAL)[:, :2], manner, number)
        robot = Jackal(START, World(posts=barn.posts) if stopping else barn, ROBOT, number)
        run = demonstrate(teacher, robot, _TIME_LIMIT, f"scripted drive in BARN world {number}")
        drives += [] if run.collided else [run.recording]
    return drives


def attempt(model: Model, barn: World, seed: int, **settings: Any) -> Run:
    """Send the robot to the goal, with nothing set but its footprint."""
    controller = Controller(model, seed, footprint=FOOTPRINT, **settings)
    controller.go_to(GOAL)
    return drive(controller, Jackal(START, barn, replace(ROBOT, serial_number=seed), seed), _TIME_LIMIT)


def score(run: Run, barn: World) -> float:
    """Give the benchmark's score, which is 0.5 at best."""
    best = barn.length / 2.0
    return run.succeeded * best / min(max(run.drive.duration, 2 * best), 8 * best)
