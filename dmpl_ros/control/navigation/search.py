"""A* to the goal over all that has been seen, in slices that each fit into a control step."""

import math

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.features.goal.course import GOAL_TOLERANCE
from dmpl_ros.features.goal.grid import BERTH, CELL, DOUBT, Grid, cell_of, cost_per_metre, pop, push
from dmpl_ros.geometry import Array

# The grid reaches this many metres from the robot. A goal beyond that is made for as the crow flies.
REACH = 60.0
_CELLS_PER_SLICE = 8_000
# Overrating the distance that is left spares most of the search, for a way that is slightly longer.
_GREED = 1.25
_LONGEST_SHORTCUT = 150
_UNDER_WAY, _EXHAUSTED = -1, -2


class Search:
    """Looks for the cheapest way among (N, 2) `obstacles`. Space that has not been seen counts as free.

    Attributes:
        corners: (M, 2) the way from `start` to `goal`, once one has been found.
    """

    def __init__(self, start: tuple[float, float], goal: Array, obstacles: Array, radius: float) -> None:
        self._goal, self._radius = goal, radius
        aim = start + (goal - start) * min(REACH / (math.dist(start, goal) + 1e-9), 1.0)
        corners = [each(obstacles.T.copy(), axis=1) for each in (np.min, np.max)] if len(obstacles) else []
        self.grid = Grid.around(np.array([start, aim, *corners]), radius + 1.0, obstacles, radius + BERTH)
        self._start, self._aim = np.subtract(start, self.grid[:2]), aim - self.grid[:2]
        self._slack = GOAL_TOLERANCE - CELL / 2 if math.dist(start, goal) <= REACH else 5.0
        cells = self.grid.distances.size
        # Zero stands for a cell that has not been reached, so that the pages of the rest are never touched.
        self._costs, self._parents = np.zeros(cells, np.float32), np.empty(cells, np.int32)
        self._keys, self._cells, self._size = np.empty(cells, np.float32), np.empty(cells, np.int32), -1
        self.corners: Array | None = None

    def work(self) -> bool:
        """Search on for one slice, and tell whether that was the last."""
        clearances, queue = self.grid.distances, (self._keys, self._cells, self._size)
        self._size, end = _expand(
            clearances, self._radius, self._start, self._aim, self._slack, self._costs, self._parents, *queue
        )
        if end >= 0:
            cells = _straightened(clearances, self._radius, self._costs, self._parents, end)
            self.corners = np.vstack([cells + self.grid[:2], self._goal])
        return end != _UNDER_WAY


@compiled
def _expand(
    clearances: Array,
    radius: float,
    start: Array,
    aim: Array,
    slack: float,
    costs: Array,
    parents: Array,
    keys: Array,
    cells: Array,
    size: int,
) -> tuple[int, int]:
    """Give the queue's size, and the cell at the goal if it was reached. Finished costs are negated."""
    (rows, columns), clearance = clearances.shape, clearances.ravel()
    if size < 0:
        first = cell_of(start[0], start[1], clearances)
        costs[first], parents[first], size = 1.0, first, push(keys, cells, 0, 0.0, first)
    for _ in range(_CELLS_PER_SLICE):
        if size == 0 or size + 8 > len(keys):
            return size, _EXHAUSTED
        cell = int(cells[0])
        size, cost = pop(keys, cells, size), costs[cell]
        if cost < 0:
            continue
        costs[cell], row, column = -cost, cell // columns, cell % columns
        is_open = clearance[cell] >= radius - DOUBT
        if is_open and (column * CELL - aim[0]) ** 2 + (row * CELL - aim[1]) ** 2 <= slack * slack:
            return size, cell
        for r in range(max(row - 1, 0), min(row + 2, rows)):
            for c in range(max(column - 1, 0), min(column + 2, columns)):
                near, is_diagonal = r * columns + c, r != row and c != column
                # From a start that is too tight, the way may lead out through other such cells.
                least = min(radius - DOUBT, clearance[cell] + 1e-4)
                if costs[near] < 0 or clearance[near] < least:
                    continue
                if is_diagonal and max(clearance[r * columns + column], clearance[row * columns + c]) < least:
                    continue
                length = CELL * (math.sqrt(2.0) if is_diagonal else 1.0)
                reached = cost + length * cost_per_metre(clearance[near], radius)
                if costs[near] == 0 or reached < costs[near] - 1e-3:
                    costs[near], parents[near] = reached, cell
                    left = math.sqrt((c * CELL - aim[0]) ** 2 + (r * CELL - aim[1]) ** 2)
                    size = push(keys, cells, size, reached + _GREED * left, near)
    return size, _UNDER_WAY


@inlined
def _straight_cost(clearances: Array, radius: float, first: int, last: int) -> float:
    columns = clearances.shape[1]
    row, column = first // columns, first % columns
    up, across = last // columns - row, last % columns - column
    count, total = max(abs(up), abs(across)), 0.0
    for i in range(1, count + 1):
        clearance = clearances[int(row + up * i / count + 0.5), int(column + across * i / count + 0.5)]
        total += cost_per_metre(clearance, radius) if clearance >= radius - DOUBT else math.inf
    return total * CELL * math.sqrt(up * up + across * across) / count


@compiled
def _straightened(clearances: Array, radius: float, costs: Array, parents: Array, end: int) -> Array:
    """Give the (M, 2) corners of the way to `end`, with straight lines wherever those cost no more."""
    count, cell, columns = 1, end, clearances.shape[1]
    while parents[cell] != cell:
        count, cell = count + 1, int(parents[cell])
    way, cell = np.empty(count, np.int64), end
    for i in range(count):
        way[count - 1 - i], cell = cell, int(parents[cell])
    corners, size, at = np.empty((count, 2)), 0, 0
    while at < count:
        corners[size, 0], corners[size, 1] = way[at] % columns * CELL, way[at] // columns * CELL
        skip = min(_LONGEST_SHORTCUT, count - 1 - at)
        while skip > 1 and (
            _straight_cost(clearances, radius, way[at], way[at + skip])
            > costs[way[at]] - costs[way[at + skip]] + 0.01
        ):
            skip = skip * 3 // 4
        size, at = size + 1, at + max(skip, 1)
    return corners[:size]
