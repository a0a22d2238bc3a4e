"""Leaving the robot's own body out of its scans. Only what was taught or configured counts as body."""

import math

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.compiled import compiled
from dmpl_ros.control.obstacles.footprint import Footprint
from dmpl_ros.geometry import Array

_CELL = 0.01
_BLUR = 0.04
_LARGEST = 5.0


class Body:
    """The cells of the base frame in which a return is the robot itself.

    Args:
        taught: (K, 2) returns that stayed fixed during the demonstrations.
        outline: The x1, y1, x2, y2, ... of a configured polygon, if there is one.
    """

    def __init__(self, taught: Array, outline: tuple[float, ...]) -> None:
        extent = min(max(np.abs(taught).max(initial=0.0), *map(abs, outline), 0.0), _LARGEST) + _BLUR
        half = math.ceil(extent / _CELL)
        cells = (np.indices((2 * half, 2 * half)).reshape(2, -1).T + 0.5 - half) * _CELL
        mask = cKDTree(taught).query(cells, distance_upper_bound=_BLUR)[0] < np.inf
        if outline:
            edges = Footprint(outline, 0.0).edges
            mask |= (cells @ edges[:, :2].T + edges[:, 2] <= _CELL / 2).all(axis=1)
        self._mask = mask.reshape(2 * half, 2 * half)

    def removed_from(self, points: Array) -> Array:
        """Give those of (N, 2) `points` that are finite and no part of the robot."""
        return _outside(points, self._mask)


@compiled
def _outside(points: Array, mask: Array) -> Array:
    kept, count, half = np.empty((len(points), 2)), 0, len(mask) // 2
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        own = (
            abs(x) < _CELL * half
            and abs(y) < _CELL * half
            and mask[int(x / _CELL + half), int(y / _CELL + half)]
        )
        kept[count, 0], kept[count, 1] = x, y
        count += abs(x) + abs(y) < math.inf and not own
    return kept[:count]
