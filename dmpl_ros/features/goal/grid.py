"""Grids of distances to obstacles, what a metre costs on them, and the queue that searches them."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array

CELL = 0.1
# A metre costs more where the robot has less than this many metres to spare.
BERTH = 0.35
_BERTH_COST = 3.0
# The centre of a cell can miss the middle of a gap by about this much. A gap that is within this of the
# robot's width may or may not let it through, so it is open but very dear.
DOUBT = 0.04
_DOUBT_COST = 12.0
# However small the robot is, it cannot slip between the returns from one wall.
_LEAST_RADIUS = 0.16


class Grid(NamedTuple):
    """The (rows, columns) `distances` from cell centres to the nearest of some points.

    The first cell's centre is at (`x`, `y`). Columns run along x. All grids share one lattice.
    """

    x: float
    y: float
    distances: Array

    @classmethod
    def around(cls, covered: Array, border: float, points: Array, reach: float) -> "Grid":
        """Cover (N, 2) places and a `border`, with distances to (M, 2) `points`, up to `reach`."""
        first = np.floor((covered.min(axis=0) - border) / CELL)
        columns, rows = (np.ceil((covered.max(axis=0) + border) / CELL) - first + 1).astype(int).tolist()
        x, y = (first * CELL).tolist()
        return cls(x, y, _distances(np.ascontiguousarray(points, float), x, y, rows, columns, reach))

    def to(self, points: Array, reach: float) -> Array:
        """Give the distances from the same cells to other (M, 2) `points`, up to `reach`."""
        rows, columns = self.distances.shape
        return _distances(np.ascontiguousarray(points, float), self.x, self.y, rows, columns, reach)

    def at(self, places: Array) -> Array:
        """Give the distances at (N, 2) `places`. Those beyond the grid get that of its edge."""
        columns, rows = np.rint((places - self[:2]) / CELL).astype(int).T
        return self.distances.take(np.ravel_multi_index((rows, columns), self.distances.shape, "clip"))


def passing_radius(half_width: float) -> float:
    """Give the distance from obstacles at which the grids let a robot of this half width pass."""
    return max(half_width, _LEAST_RADIUS)


@inlined
def cell_of(x: float, y: float, distances: Array) -> int:
    """Give the flat index of the cell that is nearest to a place, measured from the first cell's centre."""
    rows, columns = distances.shape
    return int(min(max(y / CELL + 0.5, 0.0), rows - 1)) * columns + int(
        min(max(x / CELL + 0.5, 0.0), columns - 1)
    )


@inlined
def cost_per_metre(distance: float, radius: float) -> float:
    """Give what it costs a robot that needs `radius` to drive a metre at this distance from obstacles."""
    near = max(1 - (distance - radius) / BERTH, 0.0)
    return 1 + _BERTH_COST * near * near + _DOUBT_COST * max(1 - (distance - radius) / DOUBT, 0.0)


@inlined
def push(keys: Array, cells: Array, size: int, key: float, cell: int) -> int:
    """Add to a binary heap, and give its new size."""
    at = size
    while at and keys[(at - 1) >> 1] > key:
        keys[at], cells[at] = keys[(at - 1) >> 1], cells[(at - 1) >> 1]
        at = (at - 1) >> 1
    keys[at], cells[at] = key, cell
    return size + 1


@inlined
def pop(keys: Array, cells: Array, size: int) -> int:
    """Drop a binary heap's first entry, which has the least key, and give its new size."""
    size, at = size - 1, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1 + (keys[2 * at + 2] < keys[2 * at + 1])
        if keys[child] >= keys[size]:
            break
        keys[at], cells[at] = keys[child], cells[child]
        at = child
    keys[at], cells[at] = keys[size], cells[size]
    return size


@compiled
def _distances(points: Array, x: float, y: float, rows: int, columns: int, reach: float) -> Array:
    span = math.ceil(reach / CELL)
    squares = np.full((rows, columns), reach * reach, np.float32)
    # Only one point in each quarter of a cell is used, since a scan has many more.
    used, across = np.zeros((rows + 2 * span, columns + 2 * span), np.uint8), np.empty(2 * span, np.float32)
    for i in range(len(points)):
        u, v = (points[i, 0] - x) / CELL, (points[i, 1] - y) / CELL
        if not (-span <= u < columns + span - 1 and -span <= v < rows + span - 1):
            continue
        column, row = math.floor(u), math.floor(v)
        quarter = 1 << (int(2 * (u - column)) + 2 * int(2 * (v - row)))
        if used[row + span, column + span] & quarter:
            continue
        used[row + span, column + span] |= quarter
        first = max(column - span + 1, 0)
        count = min(column + span + 1, columns) - first
        for c in range(count):
            across[c] = ((first + c - u) * CELL) ** 2
        for r in range(max(row - span + 1, 0), min(row + span + 1, rows)):
            up = np.float32(((r - v) * CELL) ** 2)
            for c in range(count):
                at = np.uint64(first + c)
                squares[r, at] = min(squares[r, at], across[c] + up)
    for r in range(rows):
        for c in range(columns):
            squares[r, c] = math.sqrt(squares[r, c])
    return squares
