"""Taking out steps in position through which the heading goes on, as a GNSS or a localiser makes them."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from dmpl_ros.features.spine import travel
from dmpl_ros.geometry import Array, wrap
from dmpl_ros.recordings.frames import retraces
from dmpl_ros.recordings.freezes import at_origin
from dmpl_ros.recordings.motion import averaged_along, spans
from dmpl_ros.recordings.noise import local_noise
from dmpl_ros.recordings.problems import Note, counted

_LEAST_STEP = 0.04
_LARGEST_CORRECTION = 0.5
_LONGEST_AT_REST = 3.0
_BLEND_METRES = 1.0
_SAME_HEADING = 0.15
_JUST_RESET = 0.1
_PUT_BACK = 0.3


def without_steps(time: Array, pose: Array, unbroken: Array, join: bool, note: Note) -> Array:
    """Spread short steps over the path around them, and close long ones.

    Args:
        unbroken: (N - 1,) the intervals in which a step can be told from motion.
        join: Whether the path after a long step may be moved, to carry on from where it was.
    """
    steps = _position_steps(time, pose)
    if not steps.any():
        return pose
    waits, turns, sizes = np.diff(time), wrap(np.diff(pose[:, 2])), np.hypot(*steps.T)
    same_heading = np.abs(turns - median_filter(turns / waits, 7, mode="mirror") * waits) < _SAME_HEADING
    mendable = (sizes > 0) & unbroken & same_heading & ~at_origin(pose[1:], _JUST_RESET)
    short, pose = mendable & (sizes <= _LARGEST_CORRECTION), pose.copy()
    if short.any():
        for run in spans(np.append(0, ((sizes > 0) & ~short).cumsum())):
            if short[inner := slice(run.start, run.stop - 1)].any():
                pose[run] = _blended(pose[run], steps[inner])
        found = f"the position steps {counted(int(short.sum()), 'time')}, by up to {sizes[short].max():.2f} m"
        note(found, "spread each step over the path around it")
    return _joined(time, pose, steps * (mendable & ~short)[:, None], note) if join else pose


def _joined(time: Array, pose: Array, steps: Array, note: Note) -> Array:
    """Undo the steps, except where the robot was really carried or put back, as in a simulator."""
    shifts, at = np.zeros_like(pose), np.flatnonzero(steps.any(axis=1))
    edges = [0, *(at + 1), len(pose)]
    for first, step, last in zip(edges, at, edges[2:], strict=False):
        before, after, size = pose[first : step + 1], pose[step + 1 : last], np.hypot(*steps[step])
        speed = np.hypot(*(after[0, :2] - before[-1, :2] - steps[step])) / (time[step + 1] - time[step])
        put_back = np.hypot(*(after[0] - pose[0])[:2]) < _PUT_BACK
        if not put_back and (size < _LONGEST_AT_REST or (speed > 0.05 and not retraces(after, before))):
            shifts[step + 1, :2] = steps[step]
            found = f"the position jumps by {size:.1f} m after {time[step]:.1f} s"
            note(found, "moved the rest of the drive back to carry on from there")
    return pose - shifts.cumsum(axis=0)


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
