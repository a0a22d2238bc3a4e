"""A coarse comparison of one scan with every place that the lessons saw, at every heading."""

import math

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array, transform_points
from dmpl_ros.localisation.keyframes import Keyframes

_CELL = 0.2
# A tile is 8 by 8 cells, so that a row of its scores is one 64-bit word, and one addition adds them all.
_TILE = 8
_HEADINGS = 120
_QUADRANTS = 4
# A point scores 4 at most, so this many cannot overflow a byte.
_POINTS = 63
_BLUR = np.array(
    [[0, 1, 1, 1, 0], [1, 2, 3, 2, 1], [1, 3, 4, 3, 1], [1, 2, 3, 2, 1], [0, 1, 1, 1, 0]], np.uint8
)
# The grid wraps round on a site wider than this many cells. That only adds candidates, which are checked.
_WIDEST = 4096
_NEAR_POINTS_M = 10.0
_LOOK_ASIDE_M = 7.0


class Correlator:
    """Scores a scan all over the floor that the keyframes saw, and not only along their path.

    A place beside the path that fits as well as one on it shows that the building repeats itself.

    Attributes:
        tiles: (T, 2) the first cell of each square in which the robot might stand.
    """

    def __init__(self, keyframes: Keyframes) -> None:
        positions = keyframes.poses[:, :2]
        self._corner = positions.min(axis=0)
        cells = (np.ptp(positions, axis=0).max() + 4 * _NEAR_POINTS_M) / _CELL
        self._side = min(2 ** math.ceil(math.log2(cells)), _WIDEST)
        poses = keyframes.poses - (*self._corner, 0.0)
        grid = np.pad(_draw(poses, keyframes.starts, keyframes.surfaces, self._side), (0, _TILE), "wrap")
        self._words: Array = np.ndarray((grid.size - 7,), np.uint64, grid, strides=(1,))

        rows = np.arange(0, len(keyframes.surfaces), 11)
        rays, owners = keyframes.surfaces[rows, :2], np.searchsorted(keyframes.starts, rows, "right") - 1
        lengths = np.hypot(*rays.T) + 1e-9
        shares = (rows * 0.618 % 1) * np.minimum(lengths - 0.2, _LOOK_ASIDE_M) / lengths
        around = poses[:, None, :2] + [(-0.7, -0.7), (-0.7, 0.7), (0.7, -0.7), (0.7, 0.7)]
        floor = np.vstack([transform_points(poses[owners], rays * shares[:, None]), around.reshape(-1, 2)])
        tiles = np.unique(np.floor(floor / (_CELL * _TILE)) @ (1, 1j))
        self.tiles = _TILE * np.column_stack([tiles.real, tiles.imag]).astype(np.int64)

    def turned(self, points: Array) -> Array:
        """Give (headings, N, 2) the cells of some of a scan's points at each heading, for `peaks`."""
        near = points[np.hypot(*points.T) < _NEAR_POINTS_M]
        points = near if len(near) >= min(_POINTS, len(points) / 2) else points
        # They are spread by the cells that they cover, or a box beside the robot would outvote a far wall.
        along = np.minimum(np.hypot(*np.diff(points, axis=0, prepend=np.inf).T), _CELL).cumsum()
        chosen = points[np.searchsorted(along, np.linspace(0, along[-1], min(_POINTS, len(points))))]
        headings = np.arange(_HEADINGS)[:, None, None] * (0.0, 0.0, math.tau / _HEADINGS)
        return np.rint(transform_points(headings, chosen) / _CELL).astype(np.int64)

    def peaks(self, turned: Array, tiles: Array) -> Array:
        """Give (4 T, 4) rows of x, y, yaw and a score from 0 to 1: each tile's best in each quarter turn."""
        peaks = _correlate(self._words, self._side, turned, tiles)
        peaks[:, :2] += self._corner
        return peaks


@compiled
def _draw(poses: Array, starts: Array, surfaces: Array, side: int) -> Array:
    grid = np.zeros((side, side), np.uint8)
    for k in range(len(poses)):
        cos, sin = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        for i in range(starts[k], starts[k + 1]):
            column = math.floor((poses[k, 0] + cos * surfaces[i, 0] - sin * surfaces[i, 1]) / _CELL)
            line = math.floor((poses[k, 1] + sin * surfaces[i, 0] + cos * surfaces[i, 1]) / _CELL)
            if grid[line & (side - 1), column & (side - 1)] < _BLUR[2, 2]:
                for up in range(5):
                    for right in range(5):
                        cell = (line + up - 2) & (side - 1), (column + right - 2) & (side - 1)
                        grid[cell] = max(grid[cell], _BLUR[up, right])
    return grid


@compiled
def _correlate(words: Array, side: int, turned: Array, tiles: Array) -> Array:
    peaks, stride = np.zeros((_QUADRANTS * len(tiles), 4)), np.uint64(side + _TILE)
    sums = np.empty(_TILE, np.uint64)
    scores = sums.view(np.uint8)
    for tile in range(len(tiles)):
        column, line = tiles[tile, 0], tiles[tile, 1]
        for heading in range(_HEADINGS):
            a = b = c = d = e = f = g = h = np.uint64(0)
            for i in range(turned.shape[1]):
                at = np.uint64((line + turned[heading, i, 1]) & (side - 1)) * stride
                at += np.uint64((column + turned[heading, i, 0]) & (side - 1))
                a, b, at = a + words[at], b + words[at + stride], at + stride + stride
                c, d, at = c + words[at], d + words[at + stride], at + stride + stride
                e, f, at = e + words[at], f + words[at + stride], at + stride + stride
                g, h = g + words[at], h + words[at + stride]
            sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7] = a, b, c, d, e, f, g, h
            top = np.uint8(0)
            for i in range(_TILE * _TILE):
                top = max(top, scores[i])
            slot, score = _QUADRANTS * tile + heading * _QUADRANTS // _HEADINGS, top / (4 * turned.shape[1])
            if score > peaks[slot, 3]:
                best = 0
                while scores[best] != top:
                    best += 1
                peaks[slot, 0] = (column + best % _TILE + 0.5) * _CELL
                peaks[slot, 1] = (line + best // _TILE + 0.5) * _CELL
                peaks[slot, 2], peaks[slot, 3] = heading * 2 * math.pi / _HEADINGS, score
    return peaks
