"""Laying several demonstrations along one spine, wherever each begins and ends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.features.spine import SPACING, Spine, travel
from dmpl_ros.geometry import Array, wrap

# A drive this near the spine, in metres, is on it. One further away than `_LOST` is another route.
NEAR = 1.0
_LOST = 2.5
_OPPOSED = 2.0
_MAX_STARTS = 12
_NEARLY_WHOLE, _MOST_COMPARED = 0.75, 8


class Match(NamedTuple):
    """How a drive lies along a spine.

    Attributes:
        progress: (N,) each row's progress.
        off: (N,) each row's distance from the spine.
        shared: The number of rows before the drive carries on past the spine's end.
        score: The metres driven near the spine, less those driven far from it.
    """

    progress: Array
    off: Array
    shared: int
    score: float


def align(drives: Sequence[Array]) -> tuple[Spine, dict[int, tuple[Array, Array]]]:
    """Give the route's spine, and each row's progress and distance off for the drives that follow it."""
    waiting = sorted(range(len(drives)), key=lambda i: -travel(drives[i])[-1])
    waiting.remove(first := _most_typical(drives, waiting))
    spine, starts = Spine.through(drives[first]), {first: 0.0}
    while waiting:
        # A drive may touch the route only through another that has not been placed yet.
        for i in waiting:
            if joined := _join(spine, drives[i]):
                spine, shift, start = joined
                starts = {placed: at + shift for placed, at in starts.items()} | {i: start}
        if not starts.keys() & waiting:
            break
        waiting = [i for i in waiting if i not in starts]
    return spine, {i: spine.follow(drives[i], start) for i, start in starts.items()}


def _most_typical(drives: Sequence[Array], longest_first: list[int]) -> int:
    """Of the drives that are nearly as long as the longest, give the one that the others keep nearest to."""
    least = _NEARLY_WHOLE * travel(drives[longest_first[0]])[-1]
    whole = [i for i in longest_first[:_MOST_COMPARED] if travel(drives[i])[-1] >= least]
    if len(whole) < 3:
        return whole[0]
    others = np.vstack([drives[i][:: 1 + len(drives[i]) // 500, :2] for i in whole])
    return min(whole, key=lambda i: cKDTree(Spine.through(drives[i]).poses[:, :2]).query(others)[0].mean())


def best_match(spine: Spine, drive: Array) -> Match | None:
    """Track `drive` from each pass of the spine near its first pose, and give the closest fit."""
    distances = np.pad(spine.distances(drive[0]), 1, constant_values=np.inf)
    inner = distances[1:-1]
    passes = np.flatnonzero((inner < NEAR) & (inner < distances[:-2]) & (inner <= distances[2:]))
    passes = passes[np.abs(wrap(spine.poses[passes, 2] - drive[0, 2])) < _OPPOSED]
    if len(passes) > _MAX_STARTS:
        passes = np.union1d(passes[:2], passes[np.argsort(inner[passes])[: _MAX_STARTS - 2]])
    matches = [_match(spine, drive, SPACING * station) for station in passes]
    return max(matches, key=lambda match: match.score, default=None)


def _match(spine: Spine, drive: Array, start: float) -> Match:
    progress, off = spine.follow(drive, start)
    along = travel(drive)
    arrived = int(np.searchsorted(progress, progress[-1] - SPACING / 2))
    left_over = spine.length - progress[-1]
    carries_on = left_over < NEAR and off[-1] - off[arrived] > left_over + SPACING
    shared = arrived + 1 if carries_on else len(drive)
    # Only what advances along the spine counts in favour, so a drive the wrong way scores nothing.
    steps, gains = np.diff(along[:shared]), np.diff(progress[:shared])
    score = np.minimum(steps, gains).sum() - steps @ off[1:shared] / NEAR
    return Match(progress, off, shared, float(score))


def _fits(match: Match) -> bool:
    """Tell whether a drive keeps near the spine, apart from detours that come back to it."""
    off = match.off[: match.shared]
    return match.score > -NEAR / 2 and off.max() < _LOST and off[-1] < NEAR


def _join(spine: Spine, drive: Array) -> tuple[Spine, float, float] | None:
    """Give the spine grown to cover `drive`, how far old progress moved, and where `drive` starts."""
    own = Spine.through(drive)
    later, earlier = best_match(spine, drive), best_match(own, spine.poses)
    shift = 0.0
    to_beat = later.score - SPACING if later and _fits(later) else -np.inf
    if earlier and _fits(earlier) and earlier.progress[0] > 2 * SPACING and earlier.score > to_beat:
        head = own.poses[: own.station(earlier.progress[0])]
        longer = Spine.through(np.vstack([head, spine.poses]))
        spine, shift = longer, longer.length - spine.length
        later = _match(spine, drive, 0.0)
    if not (later and _fits(later)):
        return None
    if later.shared < len(drive):
        kept = spine.poses[: spine.station(later.progress[later.shared - 1]) + 1]
        spine = Spine.through(np.vstack([kept, drive[later.shared :]]))
    return spine, shift, float(later.progress[0])
