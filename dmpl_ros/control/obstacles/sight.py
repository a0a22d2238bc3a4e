"""What one scan says about a place: that it is still taken, that it is free, or nothing."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.compiled import bearing, compiled, wrapped
from dmpl_ros.geometry import Array
from dmpl_ros.lidar import FieldOfView

UNSEEN, TOO_NEAR, TAKEN, FREE = range(4)
# Returns this near in range, in metres and as a share of it, come from the same surface.
_SAME_RANGE, _SAME_SHARE = 0.03, 0.01
# Nothing thinner than this is expected, so beams that are this near together miss nothing.
THINNEST = 0.02
# A return on a long surface is taken to be this wide, since a part of that surface may be thinner.
_WIDEST = 0.15
_USUAL_RESOLUTION, _FINEST, _COARSEST = np.radians([1.0, 0.25, 4.0]).tolist()
_LEAST_GAPS = 4


class Sight(NamedTuple):
    """A lidar's `FieldOfView` as compiled code takes it, with its position and a known resolution."""

    centre: float
    width: float
    x: float
    y: float
    nearest: float
    resolution: float
    planar: bool

    @classmethod
    def of(cls, view: FieldOfView, points: Array, known: "Sight | None") -> "Sight":
        """Describe a view, given its (N, 2) returns and what was `known` of it before."""
        numbers = view.centre, view.width, *view.origin, view.nearest
        resolution = _resolution(view, points, known.resolution if known else None)
        return cls._make([*map(float, numbers), resolution, bool(view.planar)])


def _resolution(view: FieldOfView, points: Array, known: float | None) -> float:
    """Give the angle between beams: as stated, as neighbouring returns show, or as was `known` before."""
    if view.resolution:
        return max(view.resolution, _FINEST)
    x, y = (points - view.origin).T
    gaps = np.diff(np.sort(np.arctan2(y, x)))
    gaps = gaps[gaps < _COARSEST]
    return max(float(np.median(gaps)), _FINEST) if len(gaps) >= _LEAST_GAPS else known or _USUAL_RESOLUTION


@compiled
def _polar(points: Array, x: float, y: float, bins: int) -> tuple[Array, Array]:
    """Give each point's range from (x, y), and its bearing as a number of bins from straight behind."""
    ranges, slots = np.empty(len(points)), np.empty(len(points))
    dx, dy = points[:, 0] - x, points[:, 1] - y
    for i in range(len(points)):
        ranges[i] = math.sqrt(dx[i] * dx[i] + dy[i] * dy[i])
        slots[i] = min(max((bearing(dx[i], dy[i]) / math.tau + 0.5) * bins, 0.0), bins - 0.5)
    return ranges, slots


@compiled
def look(
    scan: Array,
    places: Array,
    widths: Array,
    view: Sight,
    reach: float,
    verdicts: Array,
) -> tuple[Array, Array]:
    """Hold one lidar's (N, 2) `scan` against (M, 2) remembered `places`, both in the base frame.

    Args:
        widths: (M,) how wide the thing at each place is at least. Beams further apart prove nothing.
        reach: How far it is known to see.
        verdicts: (M,) raised to `TOO_NEAR`, `TAKEN` or `FREE` wherever this lidar looks.

    Returns:
        The (N,) width that neighbouring beams show each return to have, and (N,) whether it lies on a place.
    """
    centre, width, x, y, nearest, resolution, planar = view
    bins = round(math.tau / resolution)
    ranges, slots = _polar(scan, x, y, bins)
    # Two bins more at each end repeat those of the other, so that neighbours need no wrapping.
    depth = np.full(bins + 4, np.inf)
    for i in range(len(scan)):
        depth[int(slots[i]) + 2] = min(depth[int(slots[i]) + 2], ranges[i])
    for end in range(2):
        depth[end], depth[bins + 2 + end] = depth[bins + end], depth[2 + end]

    distances, directions = _polar(places, x, y, bins)
    # What is too near to measure still stops the beams, so their silence there says nothing.
    shaded, confirmed = np.zeros(bins + 4, np.bool_), np.zeros(bins + 4, np.bool_)
    for j in range(len(places) if planar else 0):
        if _SAME_RANGE <= distances[j] < nearest:
            shaded[int(directions[j]) + 2] = True
    half = width / 2 - 2 * resolution if width < math.tau - 2 * resolution else math.inf
    for j in range(len(places)):
        distance, at = distances[j], int(directions[j]) + 2
        # The outermost beams can show that a thing is still there, but not that it has gone.
        if abs(wrapped((directions[j] / bins - 0.5) * math.tau - centre)) > half:
            confirmed[at] |= abs(depth[at] - distance) <= _SAME_RANGE
            continue
        # Nothing can be where the lidar itself is.
        slack, too_near = _SAME_RANGE + _SAME_SHARE * distance, 0 <= distance - _SAME_RANGE < nearest
        taken, beyond, verdicts[j] = False, 0, max(verdicts[j], TOO_NEAR if too_near else UNSEEN)
        for near in range(at - 1, at + 2):
            if abs(depth[near] - distance) <= slack:
                taken = confirmed[near] = True
            beyond += depth[near] < np.inf
        if taken and not too_near:
            verdicts[j] = max(verdicts[j], TAKEN)
        elif min(depth[at - 1], depth[at], depth[at + 1]) > distance + slack:
            passed = beyond >= 2 and (planar or not too_near)
            silent = not (too_near or shaded[at]) and distance <= reach
            if (passed or silent) and distance * resolution <= widths[j]:
                verdicts[j] = FREE

    beams = _surface_sizes(depth, resolution)
    scan_widths, seen_before = np.empty(len(scan)), np.empty(len(scan), np.bool_)
    for i in range(len(scan)):
        at = int(slots[i]) + 2
        is_nearest = ranges[i] - depth[at] <= _SAME_RANGE + 4 * ranges[i] * resolution
        scan_widths[i] = min(is_nearest * (beams[at] - 1) * ranges[i] * resolution, _WIDEST)
        seen_before[i] = confirmed[at]
    return scan_widths, seen_before


@compiled
def _surface_sizes(depth: Array, resolution: float) -> Array:
    """Give, for each bin, how many neighbouring beams end on the same surface. One may be missing."""
    sizes, last = np.zeros(len(depth), np.int64), -3
    joined = np.full(len(depth), -1)
    for at in range(len(depth)):
        if depth[at] < np.inf:
            alike = (
                at - last <= 2 and abs(depth[at] - depth[last]) <= _SAME_RANGE + 4 * depth[at] * resolution
            )
            sizes[at], joined[at], last = 1 + (sizes[last] if alike else 0), last if alike else -1, at
    for at in range(len(depth) - 1, 0, -1):
        if joined[at] >= 0:
            sizes[joined[at]] = sizes[at]
    return sizes
