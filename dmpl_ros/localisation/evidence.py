"""Whether a scan that has been laid on a local map was really taken there.

Matched points alone cannot say: one corridor fits another. So free space is checked too, both ways round.
"""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.compiled import bearing, compiled, inlined, wrapped
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.lidar import Views, each_view
from dmpl_ros.localisation.local_map import LocalMap, nearest_surface
from dmpl_ros.localisation.matching import MATCHED_WITHIN, Match
from dmpl_ros.localisation.surfaces import MAX_RANGE, spread_points

_BINS = 360
_KEYFRAME_BINS = 90
# A beam must pass a point by this many metres to show that nothing is there.
PASSED_BY = 0.2
# A beam with no return may have met something dark, so it counts for less. If the field of view is not
# given, there may have been no beam at all.
_NO_RETURN_WEIGHT = 0.5


class Sight(NamedTuple):
    """One scan, made ready for matching.

    Attributes:
        returns: (N, 2) all of its returns, in the base frame.
        points: (M, 2) those that are matched.
    """

    returns: Array
    points: Array
    view: Views | None

    @classmethod
    def of(cls, returns: Array, view: Views | None = None) -> "Sight":
        """Take returns of any precision. Those that are not finite are ignored."""
        returns = np.ascontiguousarray(returns, float).reshape(-1, 2)
        return cls(returns, spread_points(returns), view)


class Evidence(NamedTuple):
    """What speaks for and against a match. The first four are shares, from 0 to 1.

    Attributes:
        matched: The scan's points that lie on a taught surface.
        score: The same, with each counted by how closely it fits.
        added: The scan's points that stand where the taught scans saw free space.
        gone: The taught surfaces in sight that the scan's beams passed through.
        offsets: (M,) how far each of the scan's points is from a taught surface, in metres.
    """

    matched: float
    score: float
    added: float
    gone: float
    offsets: Array


def weigh(local: LocalMap, sight: Sight, match: Match) -> Evidence:
    """Compare a scan at its matched pose with the local map."""
    view, keyframes, count = each_view(sight.view)[0], local.keyframes, max(len(sight.points), 1)
    lidar = (
        *view.origin,
        view.centre,
        view.width,
        view.nearest,
        view.resolution,
        _NO_RETURN_WEIGHT * bool(sight.view),
    )
    gone = _share_gone(local.surfaces, sight.returns, match.pose, np.array(lidar, float))
    offsets = np.full(len(sight.points), np.inf)
    added = _count_added(
        (local.surfaces, local.table),
        (keyframes.poses, keyframes.starts, keyframes.surfaces),
        local.members,
        sight.points,
        match.pose,
        offsets,
    )
    return Evidence(match.matched / count, match.score / count, added / count, gone, offsets)


@inlined
def bearing_bin(x: float, y: float, bins: int) -> int:
    """Give a bearing's bin. The bins are shifted, so that evenly spaced beams do not lie on their edges."""
    return int((bearing(x, y) / (2 * math.pi) + 1) * bins + 0.37) % bins


@inlined
def fill_ranges(ranges: Array, points: Array, origin_x: float, origin_y: float) -> float:
    """Put the nearest return at each bearing into `ranges`, and give the farthest of all."""
    ranges[:], farthest = math.inf, 0.0
    for i in range(len(points)):
        x, y = points[i, 0] - origin_x, points[i, 1] - origin_y
        distance = math.sqrt(x * x + y * y)
        if distance < 10 * MAX_RANGE:
            slot = bearing_bin(x, y, len(ranges))
            ranges[slot], farthest = min(ranges[slot], distance), max(farthest, distance)
    return farthest


@compiled
def _share_gone(surfaces: Array, returns: Array, pose: Pose, lidar: Array) -> float:
    origin_x, origin_y, centre, width, nearest, resolution, no_return_weight = lidar
    ranges = np.empty(_BINS)
    farthest = fill_ranges(ranges, returns, origin_x, origin_y)
    # Beams on both sides of a surface point must have passed it.
    beside = min(int((resolution or width / max(len(returns), 120)) * _BINS / (2 * math.pi) + 0.9), 10) or 1
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    gone = present = 0.0
    for i in range(len(surfaces)):
        dx, dy = surfaces[i, 0] - pose[0], surfaces[i, 1] - pose[1]
        x, y = cos * dx + sin * dy - origin_x, cos * dy - sin * dx - origin_y
        distance, slot = math.sqrt(x * x + y * y), bearing_bin(x, y, _BINS)
        swept = width > 6.2 or abs(wrapped(bearing(x, y) - centre)) < width / 2 - 0.05
        if swept and nearest + 0.1 < distance < farthest - PASSED_BY:
            reached, seen = math.inf, False
            for other in range(slot - beside, slot + beside + 1):
                reached = min(reached, ranges[other % _BINS])
                seen |= abs(ranges[other % _BINS] - distance) < PASSED_BY
            gone += no_return_weight if reached == math.inf else 1.0 * (reached > distance + PASSED_BY)
            present += seen
    return gone / max(gone + present, 20)


@compiled
def _count_added(
    local: tuple[Array, Array],
    keyframes: tuple[Array, Array, Array],
    members: Array,
    points: Array,
    pose: Pose,
    offsets: Array,
) -> int:
    """Fill in `offsets`, and count the points that are off every surface and were seen through."""
    (surfaces, table), (poses, starts, scans) = local, keyframes
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    strays, count = np.empty((len(points), 2)), 0
    for i in range(len(points)):
        x = pose[0] + cos * points[i, 0] - sin * points[i, 1]
        y = pose[1] + sin * points[i, 0] + cos * points[i, 1]
        row = nearest_surface(surfaces, table, x, y)
        if row >= 0:
            dx, dy, nx, ny = x - surfaces[row, 0], y - surfaces[row, 1], surfaces[row, 2], surfaces[row, 3]
            offsets[i] = abs(nx * dx + ny * dy) if nx != 0 or ny != 0 else math.sqrt(dx * dx + dy * dy)
        if offsets[i] > MATCHED_WITHIN:
            strays[count, 0], strays[count, 1] = x, y
            count += 1
    ranges, unexplained = np.empty(_KEYFRAME_BINS), count
    for member in members:
        if count:
            fill_ranges(ranges, scans[starts[member] : starts[member + 1]], 0.0, 0.0)
        cos, sin = math.cos(poses[member, 2]), math.sin(poses[member, 2])
        for i in range(count - 1, -1, -1):
            dx, dy = strays[i, 0] - poses[member, 0], strays[i, 1] - poses[member, 1]
            slot = bearing_bin(cos * dx + sin * dy, cos * dy - sin * dx, _KEYFRAME_BINS)
            if math.sqrt(dx * dx + dy * dy) + MATCHED_WITHIN < ranges[slot] < math.inf:
                count -= 1
                strays[i, 0], strays[i, 1] = strays[count, 0], strays[count, 1]
    return unexplained - count
