"""What every motion model shares: keeping actions within limits, and rolling them out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from dmpl_ros.compiled import along_arc, compiled
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.geometry import Array, Pose, Velocity
from dmpl_ros.motion.limits import Limits

_STOPPING_POSES = 12
# A base may go on turning for this many seconds longer than its reaction and its braking explain.
_TURN_LAG = 0.2


class Range(NamedTuple):
    """The least and the most of one action, and the most by which it may change in a second."""

    low: float
    high: float
    rate: float


class MotionModel(ABC):
    """One kind of base. Its A actions begin with the forward speed and a way of turning.

    Attributes:
        name: What `--motion` calls it.
        actions: The actions' names.
        low, high, rate: (A,) each action's `Range`.
        sharpest: The largest curvature that it can drive; infinite if it turns on the spot.
    """

    name: ClassVar[str]
    actions: ClassVar[tuple[str, ...]]

    def __init__(self, limits: Limits, wheelbase: float | None = None, turning_radius: float = 0.0) -> None:
        self.wheelbase, self.sharpest = wheelbase or 1.0, 1 / turning_radius if turning_radius else math.inf
        self.keep_within(limits)

    def keep_within(self, limits: Limits) -> None:
        """Take on other limits. A base that is beyond them comes back at its allowed rate."""
        self.limits = limits
        speed = Range(limits.min_speed, limits.max_speed, limits.max_acceleration)
        self.low, self.high, self.rate = np.array([speed, *self._other_ranges()]).T.copy()

    @abstractmethod
    def _other_ranges(self) -> list[Range]:
        """Give the range of each action after the forward speed."""

    @abstractmethod
    def velocities(self, actions: Array) -> Array:
        """Give the (3, ...) vx, vy and w that (A, ...) `actions` bring about."""

    @abstractmethod
    def actions_for(self, velocities: Array) -> Array:
        """Give the (A, ...) actions that come nearest to (3, ...) `velocities`."""

    def with_own_limits(self, drives: Sequence[Demonstration]) -> Limits:
        """Give `limits` with those filled in that only this kind of base has."""
        return self.limits

    def demonstrated(self, drive: Demonstration) -> Array:
        """Give the (N, A) actions of a drive."""
        return self.actions_for(drive.velocity.T).T

    def slowed(self, action: Array, share: float) -> Array:
        """Give the action that goes the same way at a `share` of the speed."""
        return action * share

    def is_at_rest(self, action: Array) -> bool:
        """Tell whether an action moves the base at all."""
        return not (action[0] or self.velocities(action).any())

    def with_steering_bias(self, action: Array, curvature: float) -> Array:
        """Give the action that turns left by `curvature` more, in radians a metre."""
        biased = action.copy()
        biased[1] += curvature * action[0]
        return biased

    def steering(self, action: Array) -> float | None:
        """Give the steering angle of an action, if the base has one."""
        return None

    def preparation(self, last: Array, wanted: Array) -> float:
        """Give the seconds for which the base must stand after the `last` action, to get ready."""
        return 0.0

    def constrain(self, actions: Array, last: Array, step: float) -> None:
        """Bring (A, T, K) `actions`, `step` seconds apart, within what can follow the (A,) `last` one."""
        _constrain(actions, last, step, self.low, self.high, self.rate)

    def reachable(self, wanted: Array, last: Array, duration: float) -> Array:
        """Give the allowed action that is nearest to `wanted`, `duration` seconds after `last`."""
        action = wanted.copy()
        self.constrain(action.reshape(-1, 1, 1), last, duration)
        return action

    def braked(self, last: Array, duration: float) -> Array:
        """Give the slowest action that may follow `last` and still keeps to its path."""
        shed = np.abs(last - self.slowed(last, 0.0))
        longest = (shed / self.rate).max()
        return self.slowed(last, 1 - duration / longest if longest > duration else 0.0)

    def roll_out(self, pose: Pose, last: Array, actions: Array, step: float) -> Array:
        """Give the (3, T, K) poses that (A, T, K) `actions` lead to.

        Speeds reach each action evenly by the end of its step, or at once if acceleration has no limit.
        """
        ramped = self.limits.max_acceleration < math.inf
        return _roll_out(*pose, self.velocities(last), self.velocities(actions), step, ramped)

    def stopping_paths(self, pose: Pose, velocity: Velocity, reaction: float) -> tuple[Array, Array]:
        """Give (3, T, 3) poses, and their times, of a base that goes on for `reaction` and then brakes.

        On the first path it keeps to its arc, as when the controller slows it. On the second it stops
        turning at once, as it may when a fault sets the command to zero. On the third its turn takes a
        while to die away, which over a long stop leads between those two.
        """
        return _stopping_paths(*pose, *velocity, reaction, self.limits.braking, self.limits.turn_braking)


@compiled
def _constrain(actions: Array, last: Array, step: float, low: Array, high: Array, rate: Array) -> None:
    before = np.empty(actions.shape[2])
    for axis in range(len(actions)):
        least, most, change = low[axis], high[axis], rate[axis] * step
        for k in range(len(before)):
            before[k] = last[axis]
        for t in range(actions.shape[1]):
            row = actions[axis, t]
            for k in range(len(row)):
                allowed = min(max(row[k], least), most)
                row[k] = before[k] = min(max(allowed, before[k] - change), before[k] + change)


@compiled
def _roll_out(
    x: float, y: float, yaw: float, last: Array, velocities: Array, step: float, ramped: bool
) -> Array:
    steps, count = velocities.shape[1:]
    poses, now = np.empty((3, steps, count)), np.empty((6, count))
    for k in range(count):
        now[0, k], now[1, k], now[2, k] = x, y, yaw
        now[3, k], now[4, k], now[5, k] = last[0], last[1], last[2]
    old = 0.5 * step if ramped else 0.0
    new = step - old
    for t in range(steps):
        for axis in range(3):
            for k in range(count):
                now[3 + axis, k] = old * now[3 + axis, k] + new * velocities[axis, t, k]
        for k in range(count):
            now[0, k], now[1, k], now[2, k] = along_arc(
                now[0, k], now[1, k], now[2, k], now[3, k], now[4, k], now[5, k]
            )
        for axis in range(3):
            for k in range(count):
                poses[axis, t, k], now[3 + axis, k] = now[axis, k], velocities[axis, t, k]
    return poses


@compiled
def _stopping_paths(
    x: float,
    y: float,
    yaw: float,
    vx: float,
    vy: float,
    w: float,
    reaction: float,
    braking: float,
    turn_braking: float,
) -> tuple[Array, Array]:
    poses, times = np.empty((3, _STOPPING_POSES, 3)), np.empty(_STOPPING_POSES)
    rolling = math.sqrt(vx * vx + vy * vy) / braking
    share = (reaction + max(rolling, abs(w) / turn_braking) / 2) / _STOPPING_POSES
    straight_share = (reaction + rolling / 2) / _STOPPING_POSES
    arc = straight = veering = (x, y, yaw)
    veers_for = reaction + abs(w) / turn_braking / 2 + _TURN_LAG
    for t in range(_STOPPING_POSES):
        arc = along_arc(*arc, vx * share, vy * share, w * share)
        turning = min(max(reaction - t * straight_share, 0.0), straight_share)
        straight = along_arc(*straight, vx * straight_share, vy * straight_share, w * turning)
        turning = min(max(veers_for - t * straight_share, 0.0), straight_share)
        veering = along_arc(*veering, vx * straight_share, vy * straight_share, w * turning)
        for axis in range(3):
            poses[axis, t, 0], poses[axis, t, 1], poses[axis, t, 2] = arc[axis], straight[axis], veering[axis]
        times[t] = (t + 1) * (reaction + rolling) / _STOPPING_POSES
    return poses, times
