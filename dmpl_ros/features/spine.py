"""The line along which progress on a route is measured.

Distance between poses counts turning as well as travel, so that a turn on the spot is progress.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dmpl_ros.compiled import compiled, inlined, wrapped
from dmpl_ros.geometry import Array, Pose, relative

METRES_PER_RADIAN = 0.3
SPACING = 0.05
# How far past the distance travelled the tracker looks, and how much it prefers to trust that distance.
_LOOKAHEAD = 1.0
_TRAVEL_TRUST = 0.05
# Anything smaller than this, in metres, is a tremor and no manoeuvre.
_SMALLEST_MOVE = 0.02
_AT_REST = 3e-4
# The cosine between one move and the next is below these where motion turns back, and at a corner.
_TURNING_BACK, _CORNER = -0.2, 0.5
# A reversal may be spread over this many stations to either side.
_ROUNDED = 4


@compiled
def pose_distance(dx: float, dy: float, turn: float) -> float:
    """Give the distance between two poses from their differences."""
    return math.sqrt(dx * dx + dy * dy + (METRES_PER_RADIAN * wrapped(turn)) ** 2)


def travel(poses: Array) -> Array:
    """Give the (N,) distance from the first of (N, 3) `poses` to each, along them."""
    steps = np.diff(np.column_stack([poses[:, :2], METRES_PER_RADIAN * np.unwrap(poses[:, 2])]), axis=0)
    return np.concatenate([[0.0], np.linalg.norm(steps, axis=1).cumsum()])


def cusps(poses: Array) -> Array:
    """Give the stations of a spine that can be passed only from rest: its reversals and its sharp corners."""
    kept, is_vertex = _outline(poses, _CORNER)
    sharp, moves = kept[is_vertex], relative(poses[:-1], poses[1:]) * (1, 1, METRES_PER_RADIAN)
    # Positions that wander, as a GNSS's do, round a reversal off.
    changes = 1 + np.flatnonzero(moves[:-1, 0] * moves[1:, 0] < 0)
    before, after = (
        moves[np.maximum(changes - _ROUNDED, 0)],
        moves[np.minimum(changes + _ROUNDED, len(moves) - 1)],
    )
    turns_back = (before * after).sum(axis=1) < _TURNING_BACK * SPACING**2
    is_new = np.abs(changes[:, None] - sharp).min(axis=1, initial=len(poses)) > _ROUNDED
    return np.union1d(sharp, changes[turns_back & is_new])


@inlined
def _move(poses: Array, i: int, j: int) -> Pose:
    return (
        poses[j, 0] - poses[i, 0],
        poses[j, 1] - poses[i, 1],
        METRES_PER_RADIAN * (poses[j, 2] - poses[i, 2]),
    )


@inlined
def _dot(a: Pose, b: Pose) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _outline(poses: Array, sharp: float) -> tuple[Array, Array]:
    """Give the indices of poses that are `_SMALLEST_MOVE` apart, with both ends, and which are vertices.

    A vertex is a rest, or a place where the cosine between one move and the next is below `sharp`.
    """
    kept, is_vertex = np.zeros(len(poses) + 1, np.int64), np.zeros(len(poses) + 1, np.bool_)
    count, i, direction = 1, 1, (0.0, 0.0, 0.0)
    while i < len(poses):
        move = _move(poses, kept[count - 1], i)
        size = math.sqrt(_dot(move, move))
        if size >= _SMALLEST_MOVE and _dot(move, direction) < sharp * size and _dot(direction, direction):
            first = furthest = kept[count - 2] + 1
            outwards = (
                direction[0] - move[0] / size,
                direction[1] - move[1] / size,
                direction[2] - move[2] / size,
            )
            for j in range(first, i):
                furthest = j if _dot(_move(poses, furthest, j), outwards) > 0 else furthest
            i, direction = furthest, (0.0, 0.0, 0.0)
            kept[count - 1], is_vertex[count - 1] = i, True
        elif size >= _SMALLEST_MOVE:
            kept[count], count, direction = i, count + 1, (move[0] / size, move[1] / size, move[2] / size)
        rest = _move(poses, i - 1, i)
        if _dot(rest, rest) < _AT_REST**2 and count > 1 and not is_vertex[count - 1]:
            kept[count - 1], is_vertex[count - 1], direction = i, True, (0.0, 0.0, 0.0)
        i += 1
    # The last pose takes the place of the one before it, which is less than a move away.
    last = max(count - 1, 1)
    kept[last], is_vertex[last] = len(poses) - 1, False
    return kept[: last + 1], is_vertex[: last + 1]


@dataclass(frozen=True, eq=False)
class Spine:
    """(N, 3) `poses`, about `SPACING` apart, with unwrapped yaw. N is at least 2."""

    poses: Array

    @classmethod
    def through(cls, poses: Array) -> "Spine":
        """Make the spine through (N, 3) `poses`, with a station at each cusp, each rest and both ends."""
        poses = np.column_stack([poses[:, :2], np.unwrap(poses[:, 2])])
        kept, is_vertex = _outline(poses, _TURNING_BACK)
        along = travel(poses[kept])
        ends = along[np.r_[0, np.flatnonzero(is_vertex), -1]]
        legs = [np.linspace(a, b, max(round((b - a) / SPACING), 1) + 1)[1:] for a, b in pairwise(ends)]
        stations = np.concatenate([[0.0], *legs])
        return cls(np.column_stack([np.interp(stations, along, column) for column in poses[kept].T]))

    @property
    def length(self) -> float:
        """The progress at the end."""
        return SPACING * (len(self.poses) - 1)

    def station(self, progress: float | Array) -> Array:
        """Give the index of the pose nearest to `progress`."""
        return np.clip(np.rint(np.divide(progress, SPACING)), 0, len(self.poses) - 1).astype(int)

    def distances(self, pose: Array) -> Array:
        """Give the (N,) distance from `pose` to each pose of the spine."""
        return _distances(self.poses, np.asarray(pose, float))

    def follow(self, poses: Array, start: float) -> tuple[Array, Array]:
        """Track (M, 3) `poses` from progress `start`: give each one's progress and distance off."""
        return _follow(self.poses, np.ascontiguousarray(poses), start)


@compiled
def advance(
    spine: Array, progress: float, travelled: float, lookahead: float, x: float, y: float, yaw: float
) -> tuple[float, float]:
    """Give the new progress, and the distance off, of a robot that has `travelled` to (x, y, yaw).

    Progress never falls and looks only `lookahead` further, which tells apart the passes of a crossing,
    a stretch driven twice, and the two legs of a reversal.
    """
    expected = progress + travelled
    first = min(int(progress / SPACING), len(spine) - 2)
    last = min(int((expected + lookahead) / SPACING), len(spine) - 2)
    best_cost, best, best_squared = math.inf, progress, math.inf
    for i in range(first, last + 1):
        ax, ay = spine[i + 1, 0] - spine[i, 0], spine[i + 1, 1] - spine[i, 1]
        az = METRES_PER_RADIAN * (spine[i + 1, 2] - spine[i, 2])
        px, py, pz = x - spine[i, 0], y - spine[i, 1], METRES_PER_RADIAN * wrapped(yaw - spine[i, 2])
        share = (px * ax + py * ay + pz * az) / (ax * ax + ay * ay + az * az + 1e-12)
        share = min(max(share, progress / SPACING - i, 0.0), 1.0)
        squared = (px - share * ax) ** 2 + (py - share * ay) ** 2 + (pz - share * az) ** 2
        here = (i + share) * SPACING
        cost = squared + _TRAVEL_TRUST * (here - expected) ** 2
        if cost < best_cost:
            best_cost, best, best_squared = cost, here, squared
    return best, math.sqrt(best_squared)


@compiled
def _follow(spine: Array, poses: Array, start: float) -> tuple[Array, Array]:
    progress, off = np.empty(len(poses)), np.empty(len(poses))
    for i in range(len(poses)):
        x, y, yaw = poses[i, 0], poses[i, 1], poses[i, 2]
        before = max(i - 1, 0)
        travelled = pose_distance(x - poses[before, 0], y - poses[before, 1], yaw - poses[before, 2])
        start, off[i] = advance(spine, start, travelled, _LOOKAHEAD, x, y, yaw)
        progress[i] = start
    return progress, off


@compiled
def _distances(spine: Array, pose: Array) -> Array:
    distances = np.empty(len(spine))
    for i in range(len(spine)):
        distances[i] = pose_distance(spine[i, 0] - pose[0], spine[i, 1] - pose[1], spine[i, 2] - pose[2])
    return distances
