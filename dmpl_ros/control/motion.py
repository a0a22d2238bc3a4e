"""The unicycle: which commands are allowed, and where they take the robot."""

import math

import numpy as np

from dmpl_ros.compiled import along_arc, compiled
from dmpl_ros.geometry import Array
from dmpl_ros.model.limits import Limits
from dmpl_ros.settings.control import ControllerSettings


def allowed_limits(shown: Limits, settings: ControllerSettings) -> Limits:
    """Give the tighter of the demonstrated and the configured limits."""
    if not settings.demonstrated_limits:
        turn_rate = settings.max_turn_rate or shown.max_turn_rate
        shown = shown._replace(
            max_turn_rate=turn_rate, max_acceleration=math.inf, max_turn_acceleration=math.inf
        )

    def tighter(name: str) -> float:
        return min(getattr(shown, name), getattr(settings, name) or math.inf)

    reverse = [-shown.min_speed, settings.max_reverse_speed, settings.max_speed]
    return Limits(-min(each for each in reverse if each is not None), *map(tighter, Limits._fields[1:]))


def bounds_of(limits: Limits, min_turning_radius: float) -> Array:
    """Pack limits for compiled code: their five fields, then the turning radius."""
    return np.array([*limits, min_turning_radius])


@compiled
def reachable(
    v: float, w: float, last_v: float, last_w: float, duration: float, bounds: Array
) -> tuple[float, float]:
    """Give the allowed command nearest to (v, w), `duration` seconds after (last_v, last_w)."""
    v, w = min(max(v, bounds[0]), bounds[1]), min(max(w, -bounds[2]), bounds[2])
    v = min(max(v, last_v - bounds[3] * duration), last_v + bounds[3] * duration)
    w = min(max(w, last_w - bounds[4] * duration), last_w + bounds[4] * duration)
    sharpest = abs(v) / bounds[5] if bounds[5] else math.inf
    return v, min(max(w, -sharpest), sharpest)


@compiled
def roll_out(start: Array, actions: Array, step: float, ramped: bool) -> Array:
    """Give the (3, T, K) poses that (2, T, K) `actions` lead to from `start` = (x, y, yaw, v, w).

    If `ramped`, speeds change evenly and reach each action at the end of its step; otherwise at once.
    """
    steps, count = actions.shape[1:]
    poses = np.empty((3, steps, count))
    now = np.empty((5, count))
    for row in range(5):
        now[row] = start[row]
    old = 0.5 * step if ramped else 0.0
    new = step - old
    for t in range(steps):
        for k in range(count):
            distance = old * now[3, k] + new * actions[0, t, k]
            turn = old * now[4, k] + new * actions[1, t, k]
            now[0, k], now[1, k], now[2, k] = along_arc(now[0, k], now[1, k], now[2, k], distance, 0.0, turn)
        for row in range(3):
            for k in range(count):
                poses[row, t, k] = now[row, k]
        for row in range(2):
            for k in range(count):
                now[3 + row, k] = actions[row, t, k]
    return poses


@compiled
def stopping_path(start: Array, v: float, w: float, reaction: float, bounds: Array) -> tuple[Array, Array]:
    """Give (3, 16, 1) poses, and their times, of a robot that holds (v, w) for `reaction`, then brakes."""
    duration = reaction + max(abs(v) / bounds[3], abs(w) / bounds[4]) / 2
    poses = np.empty((3, 16, 1))
    x, y, yaw = start[0], start[1], start[2]
    for t in range(16):
        x, y, yaw = along_arc(x, y, yaw, v * duration / 16, 0.0, w * duration / 16)
        poses[0, t, 0], poses[1, t, 0], poses[2, t, 0] = x, y, yaw
    return poses, np.arange(1, 17) * ((reaction + abs(v) / bounds[3]) / 16)
