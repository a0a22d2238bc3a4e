"""Mending poses that froze and caught up, or that stepped aside while the robot drove on."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from dmpl_ros.features.spine import METRES_PER_RADIAN, travel
from dmpl_ros.geometry import Array, wrap
from dmpl_ros.recordings.frames import retraces
from dmpl_ros.recordings.motion import averaged_along, spans
from dmpl_ros.recordings.noise import local_noise, sideways_noise
from dmpl_ros.recordings.problems import Note, counted

_LARGEST_CORRECTION = 0.5
_LONGEST_FREEZE = 10.0
_BRIEF_FREEZE = 3.0
_NOISY = 0.002
_AROUND = 3
_LEAST_STEP = 0.04
_BLEND_METRES = 1.0
_SAME_HEADING = 0.15
_JUST_RESET = 0.1
_LONGEST_AT_REST = 3.0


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


def _position_steps(time: Array, pose: Array) -> Array:
    """Give (N - 1, 2) how far each position stepped beyond what the motion around it explains; mostly 0."""
    waits, change = np.diff(time), np.diff(pose[:, :2], axis=0)
    rates = np.column_stack([median_filter(each / waits, 7, mode="mirror") for each in change.T])
    extra = change - rates * waits[:, None]
    allowed = _LEAST_STEP + np.hypot(*rates.T) * waits + waits**2
    if (np.hypot(*extra.T) > allowed).any():
        allowed = allowed + 8 * np.max([local_noise(time, each)[1:] for each in pose[:, :2].T], axis=0)
    sizes = np.hypot(*extra.T)
    # A receiver's filter spreads a step over the fixes beside it.
    beside = maximum_filter1d(sizes * (sizes > allowed), 3)
    return extra * ((sizes > allowed) | (beside > 0) & (sizes > beside / 3))[:, None]


def _blended(pose: Array, steps: Array) -> Array:
    """Spread small `steps` along the path around them, so that the path beyond stays where it is."""
    offsets = np.vstack([np.zeros(2), steps.cumsum(axis=0)])
    joined = pose - np.pad(offsets, ((0, 0), (0, 1)))
    distance = travel(joined)
    joined[:, :2] += averaged_along(distance, distance, offsets, _BLEND_METRES)
    return joined


def without_steps(time: Array, pose: Array, unbroken: Array, join: bool, note: Note) -> Array:
    """Take out steps in position through which the heading goes on, as a GNSS or a localiser makes them.

    Args:
        unbroken: (N - 1,) the intervals in which a step can be told from motion.
        join: Whether the path after a long step may be moved, to carry on from where it was.
    """
    steps = _position_steps(time, pose)
    sizes = np.hypot(*steps.T) * (unbroken & ~at_origin(pose[1:], _JUST_RESET))
    if not sizes.any():
        return pose
    waits, turns = np.diff(time), wrap(np.diff(pose[:, 2]))
    sizes *= np.abs(turns - median_filter(turns / waits, 7, mode="mirror") * waits) < _SAME_HEADING
    long = (sizes > _LARGEST_CORRECTION).nonzero()[0]
    if (short := (sizes > 0) & (sizes <= _LARGEST_CORRECTION)).any():
        pose = pose.copy()
        for run in spans(
            np.append(0, ((sizes == 0) & steps.any(axis=1) | (sizes > _LARGEST_CORRECTION)).cumsum())
        ):
            if short[inner := slice(run.start, run.stop - 1)].any():
                pose[run] = _blended(pose[run], steps[inner] * short[inner, None])
        found = f"the position steps {counted(int(short.sum()), 'time')}, by up to {sizes[short].max():.2f} m"
        note(found, "spread each step over the path around it")
    edges, shifts = [0, *(long + 1), len(pose)], np.zeros_like(pose)
    for first, step, last in zip(edges, long, edges[2:], strict=False) if join else ():
        before, after = pose[first : step + 1], pose[step + 1 : last]
        under_way = (
            np.hypot(*(np.diff(pose[step : step + 2, :2], axis=0)[0] - steps[step])) > 0.05 * waits[step]
        )
        # Otherwise the robot was carried, or put back at the start of a simulation.
        if sizes[step] < _LONGEST_AT_REST or (under_way and not retraces(after, before)):
            shifts[step + 1, :2] = steps[step]
            found = f"the position jumps by {sizes[step]:.1f} m after {time[step]:.1f} s"
            note(found, "moved the rest of the drive back to carry on from there")
    return pose - shifts.cumsum(axis=0)
