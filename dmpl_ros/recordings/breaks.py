"""What a break in a recording means: the drive goes on, or it begins again."""

from itertools import pairwise

import numpy as np

from dmpl_ros.demonstration import IDLE_SPEED
from dmpl_ros.geometry import Array, compose, relative
from dmpl_ros.recordings.frames import retraces
from dmpl_ros.recordings.localiser import odometry_origin
from dmpl_ros.recordings.motion import spans
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.topics import has_moved
from dmpl_ros.recordings.track import Track


def across_breaks(
    rows: Rows, track: Track, given: Array, note: Note, resets: bool = False
) -> tuple[Array, Array]:
    """Give the poses, and number the drives. The rows of one drive share an anchor.

    Poses that can be reset carry on from where the robot was when they jumped. But a robot that then drives
    the same path again was put back at the start, as in a simulator, and stays so.
    """
    pose, drives, shift = given.copy(), rows.piece.copy(), np.zeros(3)
    breaks = np.flatnonzero(track.clock_jump | track.pose_jump | track.long_dropout)
    for before, after in pairwise(spans(rows.piece)):
        last, steps = before.stop - 1, breaks[rows.piece[before.start] : rows.piece[after.start]]
        waited = rows.time[after.start] - rows.time[last]
        so_far = pose[np.searchsorted(drives, drives[last]) : before.stop]
        if not track.pose_jump[steps].any():
            at_rest = abs(rows.velocity[after.start, 0]) < 5 * IDLE_SPEED
            if not (track.long_dropout[steps].any() and _begins_again(given[after], so_far, at_rest)):
                drives[after] = drives[last]
        elif (
            resets
            and waited < 1.0
            and not track.clock_jump[steps].any()
            and has_moved(so_far)
            and not retraces(given[after], given[before])
        ):
            shift = odometry_origin(compose(pose[last], rows.velocity[last] * waited), given[after.start])
            drives[after] = drives[last]
            note(f"the odometry was reset after {rows.time[last]:.1f} s", "carried on from the pose before")
        else:
            shift = np.zeros(3)
        pose[after] = compose(shift, given[after])
    return pose, drives


def _begins_again(pose: Array, earlier: Array, at_rest: bool) -> bool:
    """While nothing was heard, the robot may have been restarted, or carried back to the start."""
    return at_rest and retraces(relative(pose[0], pose), relative(earlier[0], earlier))
