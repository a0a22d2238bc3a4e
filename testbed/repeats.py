"""Repeating the lessons that are hardest to repeat: mixed speeds, sideways moves and three-point turns.

There are no scans here to correct drift by, so the controller is told the true pose.
"""

import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from dmpl_ros import Controller, Demonstration, Model, fit
from dmpl_ros.demonstration import Response
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.mixed_drives import PERIOD, MixedDrive, mixed_drive


class Repeat(NamedTuple):
    """A run beside the true lesson. Distances are in metres, and `timing` is the worst stretch's error."""

    finished: bool
    mean_error: float
    max_error: float
    end_error: float
    timing: float = 0.0


def driven(model: Model, base: RobotSettings, seed: int, seconds: float, start=(0.0, 0.0, 0.0)):
    """Drive with no world. Give the last decision, and (N, 5) true poses, speeds and turn rates."""
    controller, robot, rows = Controller(model, seed), SimulatedRobot(start, None, base, seed), []
    ends = seconds
    while robot.time < ends:
        decision = controller.step(replace(robot.observe(), pose=robot.pose))
        rows.append((*robot.pose, *robot.velocity[::2]))
        robot.command(decision.velocity, decision.steering)
        robot.advance(PERIOD)
        ends = min(ends, robot.time + 1.0) if decision.status.holds else ends
    return decision, np.array(rows)


def judged(decision, rows, taught) -> Repeat:
    """Compare a run with the (N, 3) poses that were truly taught."""
    errors = distances_to_paths(rows, [taught])
    missed = distances_to_paths(taught, [rows]).max()
    end_error = math.dist(rows[-1, :2], taught[-1, :2])
    return Repeat(decision.status == "finished", errors.mean(), max(errors.max(), missed), end_error)


def mixed_model(seed: int) -> tuple[MixedDrive, Model]:
    """Fit a mixed lesson from its CSV file."""
    lesson = mixed_drive(seed)
    with TemporaryDirectory() as folder:
        return lesson, fit(lesson.write_csv(Path(folder, "lesson.csv")))


def mixed_trial(seed: int) -> Repeat:
    """Repeat a mixed lesson on the base that it was taught with."""
    lesson, model = mixed_model(seed)
    decision, rows = driven(model, lesson.base, seed, 2 * lesson.time[-1])
    return judged(decision, rows, lesson.pose)._replace(timing=max(map(abs, stretch_errors(lesson, rows))))


def stretch_errors(lesson: MixedDrive, rows) -> list[float]:
    """Give the share by which each stretch of a run took longer than it did in the lesson.

    The run is matched with the lesson by dynamic time warping, on pose and velocity. A pause has no time
    of its own, so its braking counts with the stretch before it.
    """
    scales = np.array([1.0, 1.0, 0.3, 0.2, 0.1])
    matched = _warped(np.column_stack([lesson.pose, lesson.velocity]) * scales, rows * scales)
    moving = (np.abs(rows[:, 3:]) > (0.01, 0.03)).any(axis=1)
    ends, seconds = [0], []
    for each in lesson.stretches[1:]:
        if each.kind == "pause" and seconds:
            ends[-1], seconds[-1] = matched[each.last], seconds[-1] + each.seconds
        elif each.kind != "pause":
            ends, seconds = [*ends, matched[each.last]], [*seconds, each.seconds]
    ends[-1] = len(rows)
    return [
        PERIOD * moving[a:b].sum() / taught - 1 for a, b, taught in zip(ends, ends[1:], seconds, strict=False)
    ]


def _warped(taught: np.ndarray, driven: np.ndarray) -> np.ndarray:
    """Give the last row of `driven` that goes with each row of `taught`."""
    costs = cdist(taught, driven)
    totals = np.full((len(taught) + 1, len(driven) + 1), np.inf)
    totals[0, 0] = 0.0
    for i, row in enumerate(costs):
        along = np.append(0.0, row.cumsum())
        from_above = np.minimum(totals[i, :-1], totals[i, 1:]) - along[:-1]
        totals[i + 1, 1:] = along[1:] + np.minimum.accumulate(from_above)
    matched, i, j = np.zeros(len(taught), int), len(taught), len(driven)
    while i and j:
        matched[i - 1] = max(matched[i - 1], j - 1)
        i, j = min((i - 1, j - 1), (i - 1, j), (i, j - 1), key=lambda cell: totals[cell])
    return matched


def scripted(base: RobotSettings, legs, seed: int) -> tuple[Demonstration, np.ndarray]:
    """Record, with 3 mm of noise, a base that is told each (vx, vy, w or steering, seconds)."""
    robot, rows, steers = SimulatedRobot((0.0, 0.0, 0.0), None, base, seed), [], base.wheels == "ackermann"
    stick = np.zeros(3)
    for *wanted, seconds in [(0, 0, 0, 0.5), *legs, (0, 0, legs[-1][2] * steers, 2.0)]:
        for _ in range(round(seconds / PERIOD)):
            rows.append((*robot.pose, *robot.twist, robot.steering))
            stick += 0.25 * (wanted - stick)
            robot.command(tuple(stick), stick[2] if steers else None)
            robot.advance(PERIOD)
    table = np.array(rows)[::2]
    poses = table[:, :3] + np.random.default_rng(seed).normal(0, 0.003, (len(table), 3))
    car = {"steering": table[:, 5], "response": Response(wheelbase=base.axle_distance)} if steers else {}
    return Demonstration(0.1 * np.arange(len(table)), poses, table[:, 3:5], **car), table[:, :3]


def omni_legs(rng: np.random.Generator) -> tuple[RobotSettings, list]:
    """Give an omnidirectional base, and a route with side steps, diagonals and turns under way."""
    speed, legs = rng.uniform(0.2, 0.8), []
    for kind in ["aside", "ahead", *rng.choice(["aside", "any way", "turning", "spin"], 3)]:
        way = {"ahead": 0.0, "aside": rng.choice([-1, 1]) * math.pi / 2}.get(
            kind, rng.uniform(-math.pi, math.pi)
        )
        turn = rng.choice([-1, 1]) * rng.uniform(0.3, 0.7) * (kind in ("turning", "spin"))
        pace = speed * (kind != "spin")
        legs += [
            (pace * math.cos(way), pace * math.sin(way), turn, rng.uniform(2, 4)),
            (0, 0, 0, rng.choice([0, 0.8])),
        ]
    return RobotSettings(random_drift=0, wheels="omni"), [
        legs[i] for i in np.roll(range(10), 2 * rng.integers(5))
    ]


def car_legs(rng: np.random.Generator) -> tuple[RobotSettings, list]:
    """Give a car, and a route with bends and a three-point turn."""
    wheelbase, speed, side = rng.uniform(0.3, 1.0), rng.uniform(0.4, 1.2), rng.choice([-1, 1])
    lock, slow = side * rng.uniform(0.4, 0.55), rng.uniform(0.2, 0.4)
    third = math.pi / 3 * wheelbase / (slow * math.tan(abs(lock)))

    def bend():
        return [(speed, 0, 0, rng.uniform(2, 4)), (speed, 0, rng.uniform(-0.3, 0.3), rng.uniform(2, 4))]

    legs = bend()
    for way in (1, -1, 1):
        legs += [(0, 0, legs[-1][2], 0.8), (0, 0, way * lock, 1.0), (way * slow, 0, way * lock, third)]
    return RobotSettings(random_drift=0, wheels="ackermann", axle_distance=wheelbase), [*legs, *bend()]


def base_trial(make_legs, seed: int) -> Repeat:
    """Teach a route of `omni_legs` or `car_legs` once, fit it with no option, and repeat it."""
    base, legs = make_legs(np.random.default_rng(seed))
    lesson, truth = scripted(base, legs, seed)
    model = fit(lesson)
    decision, rows = driven(model, base, seed + 1, 3 * lesson.duration)
    result = judged(decision, rows, truth)
    return result._replace(finished=result.finished and model.motion.name == base.wheels)
