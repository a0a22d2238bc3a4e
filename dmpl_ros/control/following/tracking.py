"""The path tracker that guides the planner: the taught pace, fed forward, with feedback on the pose."""

import math

import numpy as np

from dmpl_ros.compiled import along_arc, compiled, cos_sin, inlined, wrapped
from dmpl_ros.features.branch import PACES
from dmpl_ros.features.spine import SPACING, advance, pose_distance
from dmpl_ros.geometry import Array, Pose, Velocity
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.motion.limits import Limits

# What `track` gives for each instant: the tracker's velocity, the reference path's, and the teacher's.
TRACKER, REFERENCE, TEACHER = range(3)
ARRIVED = 0.003
# An offset beside the path is closed over this many metres, plus the distance of this many seconds.
_LEAST_CLOSING, _CLOSING_LEAD = 0.2, 0.45
# Other errors are closed in about this many seconds.
_CLOSING_TIME = 0.6
_STEEPEST_APPROACH = 1.1
_SIDESTEP = 0.5
# The last centimetres are driven at this speed, in m/s, plus what covers the rest in this many seconds.
_FINAL_SPEED, _FINAL_TIME = 0.04, 0.12
# The share of the braking that an ordinary stop uses.
_EASY_BRAKING = 0.95
_LEAST_TURN_RATE, _ALIGNED = 0.1, 0.012


def turning(error: float, motion: MotionModel, period: float) -> Array | None:
    """Give the action that turns on the spot by `error`; None if that is done."""
    if abs(error) < max(_ALIGNED, _LEAST_TURN_RATE * period / 2):
        return None
    limits = motion.limits
    braking = min(limits.max_turn_acceleration, 2 * limits.turn_braking)
    rate = min(math.sqrt(braking * abs(error)), _LEAST_TURN_RATE + abs(error) / (_FINAL_TIME + period))
    return motion.actions_for(np.array([0.0, 0.0, math.copysign(max(rate, _LEAST_TURN_RATE), error)]))


@compiled
def feasible_pace(pace: Array, braking: float) -> Array:
    """Lower an (N, PACES) pace wherever the robot could not brake in time for what follows."""
    flat = pace.ravel().copy()
    # The teacher's last centimetre holds the wheels' lag, which the robot's own wheels will add again.
    flat[-PACES - 1] = max(flat[-PACES - 1], flat[-PACES - 2])
    for i in range(len(flat) - 2 - PACES, -1, -1):
        flat[i] = min(flat[i], math.sqrt(flat[i + 1] ** 2 + 2 * braking * SPACING / PACES))
    return flat


@compiled
def track(
    line: Array,
    taught: Array,
    pace: Array,
    along: float,
    travelled: float,
    end: float,
    pose: Pose,
    velocity: Velocity,
    timing: tuple[float, int, float],
    limits: Limits,
    sharpest: float,
) -> tuple[Array, Array, float]:
    """Follow the (N, 3) `line` from progress `along` to rest at `end`, at its flat `pace`.

    Args:
        travelled: How far `pose` is from where `along` was measured.
        timing: The seconds of a step, the number T of steps, and the control period.
        sharpest: The largest curvature that the base can drive.

    Returns:
        The (3, 3, T + 1) velocities now and after each step, as vx, vy and w by `TRACKER`, `REFERENCE` and
        `TEACHER`; the (4, T + 1) shifts in x, y and yaw from the line to what it stands for, and the taught
        progress there; and the progress at `pose`.
    """
    step, steps, period = timing
    velocities, shifts = np.empty((3, 3, steps + 1)), np.empty((4, steps + 1))
    ahead, present = pose, along
    vx, vy, w = velocity
    for t in range(steps + 1):
        along = advance(line, along, travelled, 0.2, *ahead)[0]
        wanted, fed = _control(line, pace, along, end, ahead, period, limits, sharpest)
        station = min(round(along / SPACING), len(line) - 1)
        for axis in range(3):
            velocities[axis, TRACKER, t], velocities[axis, REFERENCE, t] = wanted[axis], fed[axis]
            velocities[axis, TEACHER, t] = taught[station, 4 + axis]
            shifts[axis, t] = taught[station, axis] - line[station, axis]
        shifts[3, t] = taught[station, 3]
        if t == 0:
            present = along
        else:
            reach, turn_reach = limits.max_acceleration * step, limits.max_turn_acceleration * step
            new_vx, new_vy = vx + _within(wanted[0] - vx, reach), vy + _within(wanted[1] - vy, reach)
            new_w = w + _within(wanted[2] - w, turn_reach)
            pose = along_arc(
                *pose, (vx + new_vx) * step / 2, (vy + new_vy) * step / 2, (w + new_w) * step / 2
            )
            vx, vy, w = new_vx, new_vy, new_w
        before, ahead = ahead, along_arc(*pose, vx * step, vy * step, w * step)
        travelled = pose_distance(ahead[0] - before[0], ahead[1] - before[1], ahead[2] - before[2])
    return velocities, shifts, present


@inlined
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inlined
def _pose_at(line: Array, along: float) -> Pose:
    position = min(max(along / SPACING, 0.0), len(line) - 1.0)
    i = min(int(position), len(line) - 2)
    share = position - i
    return (
        line[i, 0] + share * (line[i + 1, 0] - line[i, 0]),
        line[i, 1] + share * (line[i + 1, 1] - line[i, 1]),
        line[i, 2] + share * (line[i + 1, 2] - line[i, 2]),
    )


@inlined
def _control(
    line: Array,
    pace: Array,
    along: float,
    end: float,
    pose: Pose,
    period: float,
    limits: Limits,
    sharpest: float,
) -> tuple[Velocity, Velocity]:
    """Give the velocity to drive at from `pose`, and that of a robot exactly on the line."""
    if along >= end - ARRIVED:
        return (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    holonomic = limits.max_sideways_speed > 0
    target, before, after = (
        _pose_at(line, along),
        _pose_at(line, along - SPACING / 2),
        _pose_at(line, along + SPACING),
    )
    cos, sin = cos_sin(target[2])
    dx, dy, turn = after[0] - before[0], after[1] - before[1], after[2] - before[2]
    size = pose_distance(dx, dy, turn) + 1e-9
    forward, left, turn = (cos * dx + sin * dy) / size, (cos * dy - sin * dx) / size, turn / size
    ahead, aside = (
        cos * (target[0] - pose[0]) + sin * (target[1] - pose[1]),
        cos * (target[1] - pose[1]) - sin * (target[0] - pose[0]),
    )
    heading, off = wrapped(target[2] - pose[2]), math.sqrt(ahead * ahead + aside * aside)
    if not holonomic and abs(left) > abs(forward):
        # A line that steps sideways can only be driven past.
        behind, beyond = _pose_at(line, along - _SIDESTEP), _pose_at(line, along + _SIDESTEP)
        forward = math.copysign(abs(left), cos * (beyond[0] - behind[0]) + sin * (beyond[1] - behind[1]))

    # A robot that has yet to reach the path is not held to the crawl with which the teacher set off.
    speed = pace[min(int((along + min(max(off - 0.1, 0.0), 0.5)) * PACES / SPACING), len(pace) - PACES - 1)]
    speed = min(
        speed,
        (limits.max_speed if forward > 0 else -limits.min_speed) / (abs(forward) + 1e-9)
        + 1e9 * (abs(forward) < 0.3),
    )
    speed = min(
        speed,
        limits.max_turn_rate / (abs(turn) + 1e-9),
        limits.max_sideways_speed / (abs(left) + 1e-9) if holonomic else math.inf,
    )
    braking = min(
        limits.braking / (math.hypot(forward, left) + 1e-9), 2 * limits.turn_braking / (abs(turn) + 1e-9)
    )
    rest = end - along
    speed = min(
        speed,
        math.sqrt(2 * _EASY_BRAKING * braking * rest) + _FINAL_SPEED / 2,
        _FINAL_SPEED + rest / (_FINAL_TIME + period),
    )
    fed = speed * forward, speed * left * holonomic, speed * turn

    closing = max(_LEAST_CLOSING + _CLOSING_LEAD * abs(fed[0]), 0.25 / sharpest)
    gain, swing = 1 / _CLOSING_TIME, limits.max_turn_acceleration
    if holonomic:
        pull = min(gain, math.sqrt(limits.braking / (off + 1e-9)), max(speed, 0.1) / (off + 1e-9))
        vx, vy = fed[0] + pull * ahead, fed[1] + pull * aside
        cos, sin = cos_sin(heading)
        vx, vy, error = cos * vx - sin * vy, sin * vx + cos * vy, heading
    else:
        moving = abs(fed[0]) + 1e-9
        turn_rate = min(limits.max_turn_rate, moving * sharpest)
        # No steeper than it can straighten out of, at its turn rate and at its turn acceleration.
        steepest = min(
            math.sqrt(turn_rate * abs(aside) / moving), (abs(aside) * math.sqrt(swing) / moving) ** (2 / 3)
        )
        approach = _within(math.atan(aside / (2 * closing)), min(0.8 * steepest, _STEEPEST_APPROACH))
        error = wrapped(heading + approach * forward / max(abs(forward), 0.5))
        gain = 2 * moving / closing + gain * min(abs(error), 1.0) * (sharpest == math.inf)
        vx = fed[0] * max(math.cos(error), 0.2) + (1 - abs(forward)) * _within(
            ahead / _CLOSING_TIME, 0.5 * speed
        ) * math.cos(heading)
        vy = 0.0
    w = fed[2] + _within(gain * error, math.sqrt(swing * abs(error)))
    # Slowing down keeps the curvature within reach of a base that is turning as fast as it may.
    slowing = max(min(limits.max_turn_rate / (abs(w) + 1e-9), 1.0), 0.4) if sharpest == math.inf else 1.0
    return (vx * slowing, vy * slowing, w * slowing), fed
