"""The ways that a scripted teacher can take between points of a world."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array
from dmpl_ros.sim.world import World

_CELL = 0.1
# A teacher keeps this far from things where there is room, in metres.
_COMFORTABLE = 1.0
_SMOOTHING_M = 0.3


class Floor:
    """The part of a world that can be reached from its start while keeping `clearance` from everything.

    Attributes:
        spots: (N, 2) points of that part, 0.1 m apart.
        room: (N,) the distance from each to the nearest obstacle.
    """

    def __init__(self, world: World, clearance: float = 0.5) -> None:
        outline = world.outline(_CELL / 2)
        corner = outline.min(axis=0)
        cells = np.rint((outline - corner) / _CELL).astype(int)
        free = np.ones(cells.max(axis=0) + 1, bool)
        free[tuple(cells.T)] = False
        room = _CELL * ndimage.distance_transform_edt(free)
        parts = ndimage.label(room >= clearance)[0]
        roomy = np.argwhere(parts)
        reached = (
            parts == parts[tuple(roomy[np.hypot(*(corner + _CELL * roomy - world.start[:2]).T).argmin()])]
        )
        cells, self.room = np.argwhere(reached), room[reached]
        self.spots = corner + _CELL * cells

        numbers = np.full(np.add(free.shape, 2), -1)
        numbers[tuple(cells.T)] = np.arange(len(cells))
        toll = 1 + 12 * np.maximum(_COMFORTABLE - self.room, 0) ** 2
        self._graph = sparse.csr_matrix((len(cells), len(cells)))
        for move in ((1, 0), (0, 1), (1, 1), (1, -1), (2, 1), (1, 2), (2, -1), (1, -2)):
            others = numbers[tuple((cells + move).T)]
            here = np.flatnonzero(others >= 0)
            costs = np.hypot(*move) * (toll[here] + toll[others[here]])
            self._graph += sparse.csr_matrix((costs, (here, others[here])), self._graph.shape)

    def random_spot(self, rng: np.random.Generator, room: float = 0.7) -> Array:
        """Pick an (x, y) with `room` all round it."""
        return rng.choice(self.spots[self.room >= min(room, self.room.max())])

    def path(self, *points: Sequence[float] | Array) -> Array:
        """Give (N, 3) poses, 0.1 m apart, from each (x, y) to the next, with a turn on the spot at each."""
        stops = [int(np.hypot(*(self.spots - each[:2]).T).argmin()) for each in points]
        poses = np.vstack([self._leg(start, goal) for start, goal in pairwise(stops)])
        poses[:, 2] = np.unwrap(poses[:, 2])
        return poses

    def _leg(self, start: int, goal: int) -> Array:
        way, towards_goal = [start], dijkstra(self._graph, False, goal, return_predecessors=True)[1]
        while way[-1] != goal:
            way.append(towards_goal[way[-1]])
        if len(way) < 3:
            raise DmplError("the points of a path must be further apart")
        line = _evenly(self.spots[way])
        reach = round(4 * _SMOOTHING_M / _CELL)
        padded = np.pad(line, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
        line = _evenly(ndimage.gaussian_filter1d(padded, _SMOOTHING_M / _CELL, axis=0)[reach:-reach])
        dx, dy = np.gradient(line, axis=0).T
        return np.column_stack([line, np.arctan2(dy, dx)])


def _evenly(line: Array) -> Array:
    along = np.r_[0.0, np.cumsum(np.hypot(*np.diff(line, axis=0).T))]
    stations = np.linspace(0, along[-1], round(along[-1] / _CELL) + 1)
    return np.column_stack([np.interp(stations, along, column) for column in line.T])
