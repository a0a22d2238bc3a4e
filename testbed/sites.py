"""Routes in real and generated buildings, taught on one day and repeated on another."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from dmpl_ros.geometry import Array, Pose, as_pose, compose, relative
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.buildings import furnished_building, warehouse, with_boxes
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.maps import load_map
from dmpl_ros.sim.world import World

# Odometry drifts and starts from zero, and the lidar is an ordinary cheap one.
ROBOT = RobotSettings(odometry_from_zero=True, scan_rate=10.0, range_noise=0.01)
_GENERATED = {
    "rooms": lambda seed: furnished_building(seed, 5, 3),
    "warehouse": warehouse,
    "bare_warehouse": lambda seed: warehouse(seed, goods=False),
}


@lru_cache(maxsize=10)
def site(name: str | Path, seed: int = 0) -> tuple[World, Floor]:
    """Give "rooms", "warehouse", "bare_warehouse", or the largest connected floor of a map's YAML file."""
    if name in _GENERATED:
        world = _GENERATED[str(name)](seed)
        return world, Floor(world)
    worlds = [load_map(name, np.random.default_rng(each)) for each in range(3)]
    return max(((each, Floor(each)) for each in worlds), key=lambda pair: len(pair[1].spots))


def random_path(floor: Floor, rng: np.random.Generator, length: float) -> Array:
    """Give a path of `length` metres by way of random spots that are far apart."""
    stops = [floor.random_spot(rng)]
    while True:
        choices = [floor.random_spot(rng) for _ in range(4)]
        stops.append(max(choices, key=lambda spot: min(np.hypot(*(spot - each)) for each in stops)))
        if len(path := floor.path(*stops)) > 10 * length:
            return path[: round(10 * length)]


def robot_number(serial: int, robot: RobotSettings = ROBOT) -> RobotSettings:
    """Give a robot with a bias of its own."""
    return replace(robot, serial_number=serial)


def careless(pose: Array | Pose, rng: np.random.Generator) -> Pose:
    """Put the robot down about 0.15 m and 0.15 rad from `pose`."""
    return as_pose(compose(pose, np.clip(rng.normal(0, 0.15, 3), -0.25, 0.25)))


def position_errors(estimates: Array, truths: Array, placed: Array, taught: Array) -> Array:
    """Give how far each estimate is off, as seen from the nearest taught pose.

    A model's frame may bend over a long route, and that does the robot no harm.

    Args:
        placed: (N, 3) the lesson's poses in the model's frame, and `taught` the same rows' true poses.
    """
    nearest = [np.hypot(*(taught[:, :2] - each[:2]).T).argmin() for each in truths]
    return np.hypot(*(relative(placed[nearest], estimates) - relative(taught[nearest], truths))[:, :2].T)


def with_changes(
    world: World, path: Array, rng: np.random.Generator, share: float = 1 / 3
) -> tuple[World, World]:
    """Give a world on two days, with boxes moved until `share` of the beams along `path` differ."""
    directions = np.column_stack([np.cos(angles := np.linspace(0, 2 * np.pi, 90)), np.sin(angles)])
    before = after = world
    for _ in range(60):
        before, after = (
            with_boxes(before, path, len(path) // 100 + 1, rng),
            with_boxes(after, path, len(path) // 50 + 1, rng),
        )
        old, new = (
            np.array([each.ranges(pose, directions, 8.0, 0.0) for pose in path[::40]]).clip(0, 9)
            for each in (before, after)
        )
        if (np.abs(old - new) > 0.1).sum() >= share * (new < 9).sum():
            break
    return before, after
