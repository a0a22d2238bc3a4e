"""From one unbroken run of measured poses to clean rows, with the motion that the base executed."""

import numpy as np
from scipy.ndimage import median_filter

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.motion import body_steps, dead_reckoned
from dmpl_ros.recordings.noise import (
    least_real_move,
    local_noise,
    sideways_noise,
    slow_noise_factor,
    timing_noise,
)
from dmpl_ros.recordings.trend import Trend

_CLEAN = 1e-4
_LEAST_NOISE = 5e-4
_SPARSE = 0.5
# The metres by which a smooth curve through sparse poses may swing past a stop.
_OVERSHOOT = 0.05
_STILL = 5e-4
# The metres by which the smoothed motion may drift from the poses in one metre of travel.
_DRIFT = 0.005
# Positions this noisy come with a heading from another sensor, which lets the motion drift much more.
_LOOSE_NOISE = 0.08
_IN_METRES = np.array([1.0, 1.0, METRES_PER_RADIAN])


def needs_smoothing(time: Array, pose: Array) -> bool:
    """Tell whether poses are noisy, or too far apart to be joined by straight lines."""
    if len(time) < 4:
        return False
    if np.diff(time).max() > 1.6 * SAMPLE_PERIOD:
        return True
    signals = _summed(body_steps(pose)) * _IN_METRES
    levels = (local_noise(time, each) for each in signals.T)
    return any(np.percentile(each, 90) > _CLEAN or each.max() > 30 * _CLEAN for each in levels)


def sampled_rows(rows: Array, time: Array, pose: Array) -> tuple[Array, Array]:
    """Give what `smoothed_rows` does, for poses that need no smoothing."""
    poses = poses_at(rows, time, pose)
    steps = body_steps(poses)
    speeds = np.abs(steps * _IN_METRES) / SAMPLE_PERIOD
    steps[(speeds < _STILL / 10) | (speeds < _STILL).all(axis=1, keepdims=True)] = 0.0
    return _held_at_rest(poses, steps), _velocities(steps)


def smoothed_rows(
    rows: Array, time: Array, pose: Array, commands: Array | None = None
) -> tuple[Array, Array]:
    """Give the (N, 3) pose at each of `rows`, and the (N, 3) vx, vy and w from there to the next row.

    What is smoothed is the heading and the distances driven forwards and sideways, since each of these
    changes at a steady rate for as long as the teacher holds the stick.

    Args:
        rows: (N,) times, `SAMPLE_PERIOD` apart.
        time: (M,) when the poses were measured.
        pose: (M, 3) with yaw unwrapped.
        commands: (N, 3) the vx, vy and w that were asked for at each row, or NaN.
    """
    commands = np.full((len(rows), 3), np.nan) if commands is None else commands * _IN_METRES
    # Between poses that are far apart in time, real changes of speed look like noise along the path.
    sparse = bool(np.median(np.diff(time)) > _SPARSE)
    most = sideways_noise(time, pose) if sparse else np.inf
    turning = _trend(rows, time, pose[:, 2] * METRES_PER_RADIAN, most)
    heading = turning.adapted(commands[:, 2])
    steady = np.column_stack([pose[:, :2], np.interp(time, rows, heading) / METRES_PER_RADIAN])
    curves, at_rest = [], np.ones(len(rows) - 1, bool)
    distances = _summed(body_steps(steady)).T[:2]
    strays = max(least_real_move(time, distances[1]), _OVERSHOOT * sparse)
    for axis, distance in enumerate(distances):
        trend = _trend(rows, time, distance, most)
        curves.append(trend.with_rests(trend.adapted(commands[:, axis]), at_rest, strays))
        at_rest = at_rest & (np.diff(curves[-1]) == 0)
    yaw = (
        turning.with_rests(heading, at_rest, min(strays, _OVERSHOOT) * METRES_PER_RADIAN) / METRES_PER_RADIAN
    )
    steps = np.diff(np.column_stack([*curves, yaw]), axis=0)
    poses = dead_reckoned((0.0, 0.0, yaw[0]), steps)

    # Pull the path onto the measured positions. The pull changes only as the robot travels.
    misses = pose[:, :2] - poses_at(time, rows, poses)[:, :2]
    noise = np.max([_noise(time, each, most) for each in misses.T], axis=0)
    travelled = np.linalg.norm(steps * _IN_METRES, axis=1)
    drift = max(_DRIFT, float(np.median(noise)) * min(float(np.median(noise)) / _LOOSE_NOISE, 1.0))
    stretching = 1 / (drift**2 * travelled + 1e-30)
    for axis, miss in enumerate(misses.T):
        poses[:, axis] += Trend(rows, time, miss, noise).solve(stretching, np.zeros(len(rows) - 2))
    # A few wild poses can leave a spike, which would pass for the base's top speed.
    despiked = np.column_stack([median_filter(each, 5, mode="mirror") for each in steps.T])
    return _held_at_rest(poses, steps), _velocities(despiked * (steps != 0))


def _trend(rows: Array, time: Array, values: Array, most: float) -> Trend:
    return Trend(rows, time, values, _noise(time, values, most))


def _noise(time: Array, values: Array, most: float) -> Array:
    noise = np.hypot(local_noise(time, values) * slow_noise_factor(time, values), timing_noise(time, values))
    return np.minimum(noise, most).clip(_LEAST_NOISE)


def _summed(steps: Array) -> Array:
    return np.vstack([np.zeros(3), steps.cumsum(axis=0)])


def _held_at_rest(poses: Array, steps: Array) -> Array:
    """Give every row of a rest the pose in which the rest ends."""
    ends = np.append(steps.any(axis=1), True).nonzero()[0]
    return poses[ends[np.searchsorted(ends, np.arange(len(poses)))]]


def _velocities(steps: Array) -> Array:
    return np.vstack([steps, steps[-1:] if len(steps) else np.zeros(3)]) / SAMPLE_PERIOD
