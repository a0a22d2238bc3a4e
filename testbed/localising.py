"""Trials of localising by the taught scans. Every error is measured by true position."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmpl_ros import Controller, Demonstration, Localiser, Model, Observation, fit
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.geometry import Array, Pose, as_pose, transform_points
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.buildings import with_boxes
from dmpl_ros.sim.episodes import PERIOD, Run, drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.scripted_bags import EPOCH, ODOMETRY, SCAN, pose_fields, stamped, write_bag
from testbed.sites import ROBOT, careless, position_errors, random_path, robot_number, site, with_changes

CONDITIONS = {
    "usual": ROBOT,
    "three times the drift": replace(ROBOT, random_drift=3.0),
    "a 3.5 m lidar at 5 Hz": replace(ROBOT, max_range=3.5, scan_rate=5.0),
    "a 180 degree lidar": replace(ROBOT, sweep=math.pi, beams=180),
    "a third of the scan changed": ROBOT,
}
_SPEED = 0.6


class Taught(NamedTuple):
    """A route that was taught yesterday, and the world as it is today."""

    model: Model
    lesson: Run
    world: World
    floor: Floor
    robot: RobotSettings

    def errors(self, estimates: Array, truths: Array) -> Array:
        """Give how far each of some poses in the model's frame is from the true one."""
        (placed,), true = self.model.demonstrations, self.lesson.drive
        return position_errors(
            estimates, truths, placed.pose, true.pose[np.searchsorted(true.time, placed.time)]
        )


def _site(name: str | Path, seed: int) -> tuple[World, Floor]:
    """Each seed has a generated site of its own, but a map is loaded only once."""
    return site(name) if Path(name).suffix else site(name, seed)


def taught(name: str | Path, seed: int, condition: str = "usual", length: float | None = None) -> Taught:
    """Teach a route of 30 to 100 m, and then put 20 boxes beside it or change a third of what it sees."""
    (world, floor), rng = _site(name, seed), np.random.default_rng(seed)
    path, robot = (
        random_path(floor, rng, length or rng.uniform(30, 100)),
        robot_number(seed, CONDITIONS[condition]),
    )
    changed = "changed" in condition
    yesterday, today = (
        with_changes(world, path, rng) if changed else (world, with_boxes(world, path, 20, rng))
    )
    lesson = teach_path(yesterday, path, robot, seed, _SPEED)
    return Taught(Model.from_bytes(fit(lesson.recording).to_bytes()), lesson, today, floor, robot)


class Arrival(NamedTuple):
    """How a repeat went. Distances are in metres."""

    arrived: bool
    status: str
    mean_error: float
    end_error: float


def repeat(route: Taught, seed: int, give_pose: bool = False) -> Arrival:
    """Put the robot down carelessly at the start, on another day, and let it drive."""
    true = route.lesson.drive
    robot = SimulatedRobot(
        careless(true.pose[0], np.random.default_rng(seed)), route.world, route.robot, seed + 1
    )
    controller = Controller(route.model, seed)
    if give_pose:
        controller.hint(as_pose(route.model.demonstrations[0].pose[0]))
    run = drive(controller, robot, 30 + 2 * true.duration)
    end_error = math.dist(run.drive.pose[-1, :2], true.pose[-1, :2])
    whole = run.drive.path_length > 0.9 * true.path_length
    status = "collided" if run.collided else str(run.status)
    error = float(distances_to_paths(run.drive.pose, [true.pose]).mean())
    return Arrival(run.succeeded and whole and end_error < 0.25, status, error, end_error)


def switch_on(route: Taught, pose: Pose, seed: int, seconds: float = 1.0) -> str:
    """Switch the robot on at a true pose. Give "found", "wrong", or "waits" if it gives no pose in time."""
    localiser, robot = Localiser(route.model), SimulatedRobot(pose, route.world, route.robot, seed)
    for _ in range(round(seconds / PERIOD)):
        if estimate := localiser.update(robot.observe()):
            return "found" if route.errors(np.array([estimate]), np.array([pose]))[0] < 0.5 else "wrong"
        robot.advance(PERIOD)
    return "waits"


def on_the_route(route: Taught, rng: np.random.Generator) -> Pose:
    """Pick a pose anywhere along the route, facing any way."""
    x, y, _ = careless(rng.choice(route.lesson.drive.pose), rng)
    return x, y, rng.uniform(-math.pi, math.pi)


def away_from_the_route(route: Taught, rng: np.random.Generator) -> Pose | None:
    """Pick a pose over 2 m from the route, if the floor has any."""
    spots = rng.choice(route.floor.spots, 200)
    away = spots[distances_to_paths(spots, [route.lesson.drive.pose]) > 2.0]
    return as_pose([*away[0], rng.uniform(-math.pi, math.pi)]) if len(away) else None


def revisit_errors(file: Path) -> Array:
    """Teach a real first pass and place each scan of the second, with no first pose. No pose is infinite."""
    data = np.load(file)
    directions = np.column_stack([np.cos(data["angles"]), np.sin(data["angles"])])
    first, second = (
        np.where(np.isfinite(ranges), ranges, np.nan)[..., None] * directions
        for ranges in (data["teach_ranges"], data["repeat_ranges"])
    )
    odometry, period = data["teach_odom"], 2.0
    model = fit(
        Demonstration(period * np.arange(len(first)), odometry, np.tile((0.4, 0.0), (len(first), 1)), first)
    )
    localiser, (placed,) = Localiser(model), model.demonstrations
    estimates = [
        localiser.update(Observation(period * row, as_pose(pose), points=points[~np.isnan(points[:, 0])]))
        for row, (pose, points) in enumerate(zip(data["repeat_odom"], second, strict=True))
    ]
    known = np.array([each is not None for each in estimates])
    errors, true = np.full(len(known), np.inf), data["teach_truth"][np.rint(placed.time / period).astype(int)]
    errors[known] = position_errors(
        np.array([each for each in estimates if each]), data["repeat_truth"][known], placed.pose, true
    )
    return errors


def taught_loop(seed: int) -> Taught:
    """Teach a loop round the racks of a warehouse, which ends in the pose that it began in."""
    (world, floor), robot = site("warehouse", seed), robot_number(seed)
    (left, bottom), (right, _) = floor.spots.min(axis=0) + 1.2, floor.spots.max(axis=0) - 1.2
    middle = (left + right) / 2
    path = floor.path(
        (middle, bottom), (right, bottom + 2), (middle, bottom + 3.5), (left, bottom + 2), (middle, bottom)
    )
    lesson = teach_path(world, path, robot, seed, _SPEED)
    return Taught(
        fit(lesson.recording), lesson, with_boxes(world, path, 20, np.random.default_rng(seed)), floor, robot
    )


def write_long_lesson(bag: Path, name: str | Path, seed: int, seconds: float) -> None:
    """Write a lesson that wanders over a site, with drifting odometry at 50 Hz and scans at 10 Hz."""
    (world, floor), rng = _site(name, seed), np.random.default_rng(seed)
    path = floor.path(*(floor.random_spot(rng) for _ in range(round(seconds / 20))))[: round(6 * seconds)]
    run = teach_path(world, path, replace(robot_number(seed), beams=8), seed, _SPEED)
    true, measured, angles = run.drive, run.recording, np.linspace(-math.pi, math.pi, 360, endpoint=False)
    times, directions = np.arange(0, min(seconds, true.duration), 0.02), np.c_[np.cos(angles), np.sin(angles)]
    odometry = (
        stamped(EPOCH + time, "/odom", ODOMETRY, "odom", {"pose": {"pose": pose_fields(pose)}})
        for time, pose in zip(times, poses_at(times, measured.time, measured.pose), strict=True)
    )
    layout = {"angle_min": -math.pi, "angle_increment": math.tau / 360, "range_min": 0.1, "range_max": 8.0}
    ranges = (
        rng.normal(world.ranges(pose, transform_points((0, 0, pose[2]), directions), 8.0, 0.0), 0.01)
        for pose in poses_at(times[::5], true.time, true.pose)
    )
    scans = (
        stamped(EPOCH + time, "/scan", SCAN, "base_link", layout | {"ranges": each})
        for time, each in zip(times[::5], ranges, strict=True)
    )
    write_bag(bag, odometry, scans)


def three_days(name: str | Path, seed: int) -> tuple[list[Run], Taught]:
    """Teach a 45 m route in three overlapping parts, each from zero odometry on another day."""
    whole = taught(name, seed, length=45.0)
    world, path = _site(name, seed)[0], random_path(whole.floor, np.random.default_rng(seed), 45.0)
    parts = [path[first:last] for first, last in ((0, 180), (280, 450), (140, 320))]
    runs = [teach_path(world, part, whole.robot, 3 * seed + day, _SPEED) for day, part in enumerate(parts)]
    return runs, whole._replace(model=fit([each.recording for each in runs]))
