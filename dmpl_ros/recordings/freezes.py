"""Finding poses that froze and then caught up."""

import numpy as np

from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.geometry import Array, wrap
from dmpl_ros.recordings.noise import sideways_noise

_LONGEST_FREEZE = 10.0
_BRIEF_FREEZE = 3.0
_NOISY = 0.002
_AROUND = 3


def at_origin(pose: Array, within: float = 0.01) -> Array:
    """Mark the poses that odometry gives when it has just been reset."""
    return (np.abs(pose[..., :2]) < within).all(axis=-1) & (np.abs(wrap(pose[..., 2])) < within)


def frozen(time: Array, pose: Array) -> Array:
    """Mark the poses that only repeat the one before, although the robot had moved on."""
    place = np.column_stack([pose[:, :2], METRES_PER_RADIAN * np.unwrap(pose[:, 2])])
    repeats = np.append(False, ~np.diff(pose, axis=0).any(axis=1))
    edges = np.diff(repeats.astype(int), append=0)
    stale, fresh = np.zeros(len(time), bool), ~repeats
    if not repeats.any():
        return stale
    noise = sideways_noise(time[fresh], pose[fresh])

    def speed(first: int, last: int) -> float:
        first, last = max(first, 0), min(last, len(time) - 1)
        return float(np.linalg.norm(place[last] - place[first]) / max(time[last] - time[first], 1e-9))

    for held, last in zip((edges == 1).nonzero()[0], (edges == -1).nonzero()[0], strict=True):
        if last + 1 == len(time) or at_origin(pose[last + 1]):
            continue
        lasted, leap = time[last + 1] - time[held], float(np.linalg.norm(place[last + 1] - place[held]))
        before, after = speed(held - _AROUND, held), speed(last + 1, last + 1 + _AROUND)
        if lasted > _LONGEST_FREEZE or (lasted > _BRIEF_FREEZE and before < after / 4):
            # The robot stood for most of this time, and at most its start was missed.
            lasted = min(2 * leap / max(after, 1e-9), _BRIEF_FREEZE)
        reachable = leap < 1.5 * max(before, after) * lasted + 0.25 * min(lasted, 1.0) + 6 * noise
        caught_up = leap > 1.5 * after * (time[last + 1] - time[last]) + 0.002
        if reachable and (caught_up or (noise > _NOISY and time[last] - time[held] <= lasted)):
            stale[held + 1 : last + 1] = time[held + 1 : last + 1] > time[last + 1] - lasted
    return stale
