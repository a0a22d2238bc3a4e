"""Scripted lessons that mix all that makes a drive hard to repeat. They share no code with the controller.

One lesson has speeds from 0.02 to 2 m/s, arcs, turns on the spot, shuffles and pauses. Its base reaches 0.6
to 1.1 of each command, and its recording has up to 2 cm of pose noise and odometry that freezes.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Array
from dmpl_ros.settings.simulation import RobotSettings

PERIOD = 0.05
_SUBSTEPS = 5


class Leg(NamedTuple):
    """A speed and turn rate that the teacher means the base to hold for some seconds."""

    kind: str
    v: float
    w: float
    seconds: float


class Stretch(NamedTuple):
    """One part of a lesson, between two of its rows.

    Attributes:
        kind: fast, cruise, slow, creep, arc, spin, shuffle or pause.
        seconds: The time that it took, less any time at rest.
    """

    kind: str
    first: int
    last: int
    seconds: float


@dataclass(frozen=True, eq=False)
class MixedDrive:
    """A lesson of N rows, `PERIOD` apart.

    Attributes:
        pose: (N, 3) the true poses.
        velocity: (N, 2) the true v and w.
        commands: (N, 2) what the teacher sent.
        recorded: (N, 3) the poses with noise and freezes.
        noise: The standard deviation of the recorded x and y in metres, and of yaw in radians.
        base: The true base, for the simulator.
    """

    time: Array
    pose: Array
    velocity: Array
    commands: Array
    recorded: Array
    noise: float
    stretches: list[Stretch]
    base: RobotSettings

    def write_csv(self, path: Path, with_commands: bool = True) -> Path:
        """Save the recording."""
        yaw = np.angle(np.exp(1j * self.recorded[:, 2]))
        table = np.column_stack([self.time, self.recorded[:, :2], yaw, self.commands])
        names = ["t", "x", "y", "yaw", *(["v", "w"] if with_commands else [])]
        np.savetxt(path, table[:, : len(names)], "%.5f", ",", header=",".join(names), comments="")
        return path


def mixed_drive(seed: int, noise: float | None = None) -> MixedDrive:
    """Make a lesson. A quarter of them have no noise, and a quarter have all 2 cm, unless `noise` says."""
    rng = np.random.default_rng(seed)
    speed_gain, turn_gain = rng.uniform(0.6, 1.1, 2).tolist()
    base = RobotSettings(
        random_drift=0, speed_gain=speed_gain, turn_gain=turn_gain, wheel_lag=rng.uniform(0.05, 0.2)
    )
    acceleration, drawn_noise = rng.uniform(0.6, 2.0), float(np.clip(rng.uniform(-0.01, 0.03), 0.0, 0.02))
    noise = drawn_noise if noise is None else noise
    parts = [[Leg("pause", 0, 0, rng.uniform(1, 3))], *_parts(rng), [Leg("pause", 0, 0, rng.uniform(2, 5))]]
    wanted, edges = [(0.0, 0.0)], [0]
    for legs in parts:
        for leg in legs:
            wanted += _stick(wanted[-1], leg, acceleration)
        edges.append(len(wanted) - 1)
    pose, velocity = _follow(np.array(wanted), base.wheel_lag)
    moving = (np.abs(velocity) > (0.01, 0.03)).any(axis=1)
    stretches = [
        Stretch(legs[0].kind, first, last, PERIOD * int(moving[first:last].sum()))
        for legs, first, last in zip(parts, edges, edges[1:], strict=False)
    ]
    recorded = pose + rng.normal(0, noise, pose.shape)
    for start in rng.choice(np.arange(40, len(pose) - 80, 60), rng.integers(0, 3), replace=False):
        recorded[start : start + round(rng.uniform(0.3, 1.0) / PERIOD)] = recorded[start]
    time, commands = PERIOD * np.arange(len(pose)), np.array(wanted) / (speed_gain, turn_gain)
    return MixedDrive(time, pose, velocity, commands, recorded, noise, stretches, base)


def _parts(rng: np.random.Generator) -> list[list[Leg]]:
    """Give a fast part, a creep and six others in any order. Turns tend back to the first heading."""
    others = rng.choice(["cruise", "slow", "arc", "arc", "spin", "shuffle", "pause"], 6).tolist()
    parts, heading, draw = [], 0.0, rng.uniform
    for kind in rng.permutation(["fast", "creep", *others]).tolist():
        turn = -math.copysign(draw(0.5, 2.0), heading + draw(-0.5, 0.5))
        rate, stop = math.copysign(draw(0.3, 0.9), turn), Leg(kind, 0.0, 0.0, draw(0.5, 1.0))
        speed, reach = draw(0.08, 0.15), draw(0.1, 0.25)
        shuffle = [Leg(kind, -speed, 0.0, reach / speed), stop, Leg(kind, speed, 0.0, reach / speed), stop]
        parts.append(
            {
                "fast": [Leg(kind, draw(1.2, 2.0), 0.0, draw(2, 4))],
                "cruise": [Leg(kind, draw(0.3, 1.0), 0.0, draw(3, 6))],
                "slow": [Leg(kind, draw(0.06, 0.2), 0.0, draw(4, 8))],
                "creep": [Leg(kind, draw(0.02, 0.04), 0.0, draw(8, 15))],
                "arc": [Leg(kind, draw(0.2, 1.0), rate, turn / rate)],
                "spin": [stop, Leg(kind, 0.0, rate, turn / rate), stop],
                "shuffle": [stop, *shuffle * rng.integers(1, 3), Leg(kind, 0.3, 0.0, draw(2, 3))],
                "pause": [Leg(kind, 0.0, 0.0, draw(2, 10))],
            }[kind]
        )
        heading += turn * (kind in ("arc", "spin"))
    return parts


def _stick(before: tuple[float, float], leg: Leg, acceleration: float) -> list[tuple[float, float]]:
    """Move the stick evenly to the leg's place, and hold it there."""
    ramp = max(abs(leg.v - before[0]), abs(leg.w - before[1]) / 2) / acceleration
    moves = np.linspace(before, (leg.v, leg.w), math.ceil(ramp / PERIOD) + 1)[1:].tolist()
    return [*map(tuple, moves), *[(leg.v, leg.w)] * round(leg.seconds / PERIOD)]


def _follow(wanted: Array, lag: float) -> tuple[Array, Array]:
    """Give the poses and velocities of a unicycle whose wheels follow with a first-order lag."""
    step, rows = PERIOD / _SUBSTEPS, []
    x = y = yaw = v = w = 0.0
    share = 1 - math.exp(-step / lag)
    for goal_v, goal_w in wanted.tolist():
        rows.append((x, y, yaw, v, w))
        for _ in range(_SUBSTEPS):
            v, w = v + share * (goal_v - v), w + share * (goal_w - w)
            middle = yaw + w * step / 2
            x, y, yaw = x + v * step * math.cos(middle), y + v * step * math.sin(middle), yaw + w * step
    table = np.array(rows)
    return table[:, :3], table[:, 3:]
