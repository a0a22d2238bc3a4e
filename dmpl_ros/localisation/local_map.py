"""What a few neighbouring keyframes saw, arranged so that the nearest surface takes one look-up."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array
from dmpl_ros.localisation.keyframes import Keyframes

# A point is matched to a surface this near at most, in metres.
REACH = 0.45
# The table wraps round every 25.6 m. The rare cell that two far-apart surfaces share serves one of them.
_CELL = 0.1
_SIDE = 256
_RADIUS = 4
_EMPTY = 0xFFFFFFFF
_SAME_POINT = 0.05


class LocalMap(NamedTuple):
    """The surfaces round one keyframe, in the frame of the keyframes' poses.

    Attributes:
        members: The keyframes that it is made of, the central one first.
        surfaces: (M, 4) points and normals. Where keyframes overlap, the more central one's are kept.
        table: For each cell, the squared distance to the nearest surface, above 16 bits of its row.
    """

    keyframes: Keyframes
    members: Array
    surfaces: Array
    table: Array

    @classmethod
    def of(cls, keyframes: Keyframes, members: Array) -> "LocalMap":
        """Merge the keyframes that `members` lists."""
        return cls(
            keyframes, members, *_merge(keyframes.poses, keyframes.starts, keyframes.surfaces, members)
        )

    @classmethod
    def around(cls, keyframes: Keyframes, index: int) -> "LocalMap":
        """Merge the neighbourhood of one keyframe."""
        return cls.of(keyframes, keyframes.neighbourhood(index))


@inlined
def nearest_surface(surfaces: Array, table: Array, x: float, y: float) -> int:
    """Give the row of the surface nearest to a point, or -1 if none is within `REACH`."""
    entry = table[(math.floor(y / _CELL) & (_SIDE - 1)) * _SIDE + (math.floor(x / _CELL) & (_SIDE - 1))]
    if entry == _EMPTY:
        return -1
    row = int(entry & 0xFFFF)
    return row if (surfaces[row, 0] - x) ** 2 + (surfaces[row, 1] - y) ** 2 < REACH**2 else -1


@inlined
def _enter(table: Array, row: int, x: float, y: float) -> None:
    column, line = math.floor(x / _CELL), math.floor(y / _CELL)
    # In sixteenths of a cell, from the middle of the point's own cell.
    right, up = int(16 * (x / _CELL - column)) - 8, int(16 * (y / _CELL - line)) - 8
    for j in range(-_RADIUS, _RADIUS + 1):
        start, rise = ((line + j) & (_SIDE - 1)) * _SIDE, (16 * j - up) ** 2
        for i in range(-_RADIUS, _RADIUS + 1):
            cell = np.uint64(start + ((column + i) & (_SIDE - 1)))
            table[cell] = min(table[cell], np.uint32((rise + (16 * i - right) ** 2) << 16 | row))


@compiled
def _merge(poses: Array, starts: Array, local: Array, members: Array) -> tuple[Array, Array]:
    most = 0
    for member in members:
        most += starts[member + 1] - starts[member]
    surfaces, table = np.empty((most, 4)), np.full(_SIDE * _SIDE, _EMPTY, np.uint32)
    centre_x, centre_y, count = poses[members[0], 0], poses[members[0], 1], 0
    for member in members:
        cos, sin, earlier = math.cos(poses[member, 2]), math.sin(poses[member, 2]), count
        for i in range(starts[member], starts[member + 1]):
            x = poses[member, 0] + cos * local[i, 0] - sin * local[i, 1]
            y = poses[member, 1] + sin * local[i, 0] + cos * local[i, 1]
            nx, ny = cos * local[i, 2] - sin * local[i, 3], sin * local[i, 2] + cos * local[i, 3]
            # The far side of a thin wall must not be taken for its near side.
            if nx * (centre_x - x) + ny * (centre_y - y) < -0.5:
                continue
            row = nearest_surface(surfaces, table, x, y)
            if 0 <= row < earlier:
                dx, dy, their_nx, their_ny = (
                    x - surfaces[row, 0],
                    y - surfaces[row, 1],
                    surfaces[row, 2],
                    surfaces[row, 3],
                )
                same_line = nx * their_nx + ny * their_ny > 0.95 and abs(dx * nx + dy * ny) < 0.03
                if dx * dx + dy * dy < (2.5 * _SAME_POINT if same_line else _SAME_POINT) ** 2:
                    continue
            surfaces[count, 0], surfaces[count, 1], surfaces[count, 2], surfaces[count, 3] = x, y, nx, ny
            _enter(table, count, x, y)
            count += 1
    return surfaces[:count], table
