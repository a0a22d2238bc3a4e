"""A flat world of walls and posts, and what a lidar sees in it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dmpl_ros.compiled import bearing, compiled
from dmpl_ros.geometry import Array, Pose, relative

_FINISH_HALF_WIDTH = 8.0
# A real building has thousands of walls, so those round each square of this size are looked up once.
_SQUARE = 2.0
_BEARING_BINS = 360


@dataclass(frozen=True, eq=False)
class World:
    """Obstacles, a start, and perhaps a finish line.

    Attributes:
        walls: (W, 4) segments x0, y0, x1, y1.
        posts: (P, 3) circles x, y, radius.
        movers: (M, 6) circles that shuttle between two places: x0, y0, x1, y1, radius, speed.
        finish: A pose on the finish line, facing across it.
        length: Roughly how far it is from the start to the finish.
    """

    walls: Array = field(default_factory=lambda: np.empty((0, 4)))
    posts: Array = field(default_factory=lambda: np.empty((0, 3)))
    movers: Array = field(default_factory=lambda: np.empty((0, 6)))
    start: Pose = (0.0, 0.0, 0.0)
    finish: Pose | None = None
    length: float = 20.0

    def circles(self, time: float) -> Array:
        """Give (P + M, 3) posts and movers at `time`."""
        if not len(self.movers):
            return self.posts
        origin, span = self.movers[:, :2], self.movers[:, 2:4] - self.movers[:, :2]
        share = 1 - np.abs(time * self.movers[:, 5] / np.hypot(*span.T) % 2 - 1)
        return np.vstack([self.posts, np.column_stack([origin + share[:, None] * span, self.movers[:, 4]])])

    def ranges(self, origin: Array, directions: Array, reach: float, time: float) -> Array:
        """Give (N,) distances along (N, 2) `directions` to the first obstacle; infinite beyond `reach`."""
        x, y = float(origin[0]), float(origin[1])
        walls = self._walls_near(x, y, reach)
        return _cast(walls, self.circles(time), x, y, np.ascontiguousarray(directions.T), reach)

    def clearance(self, x: float, y: float, time: float = 0.0) -> float:
        """Give the distance from a point to the nearest obstacle."""
        near = _clearance(self._walls_near(x, y, _SQUARE), self.circles(time), x, y)
        return near if near <= _SQUARE else _clearance(self.walls, self.circles(time), x, y)

    def outline(self, spacing: float) -> Array:
        """Give (N, 2) points along every wall and round every post, at most `spacing` apart."""
        spans = self.walls[:, 2:] - self.walls[:, :2]
        counts = np.ceil(np.hypot(*spans.T) / spacing).astype(int) + 1
        rows = np.repeat(np.arange(len(counts)), counts)
        shares = (np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]) / np.maximum(counts - 1, 1)[rows]
        rims = [x + 1j * y + r * np.exp(1j * np.arange(0, math.tau, spacing / r)) for x, y, r in self.posts]
        along_walls = self.walls[rows, :2] + shares[:, None] * spans[rows]
        return np.vstack([along_walls, *(np.column_stack([rim.real, rim.imag]) for rim in rims)])

    @cached_property
    def _squares(self) -> dict[tuple[int, int, float], Array]:
        return {}

    def _walls_near(self, x: float, y: float, reach: float) -> Array:
        key = round(x / _SQUARE), round(y / _SQUARE), reach
        if key not in self._squares:
            if len(self._squares) > 200:
                self._squares.clear()
            self._squares[key] = self.walls[
                _within(self.walls, _SQUARE * key[0], _SQUARE * key[1], reach + _SQUARE)
            ]
        return self._squares[key]

    def crossed(self, pose: Pose) -> bool:
        """Tell whether `pose` is just past the finish line."""
        if self.finish is None or math.dist(pose[:2], self.finish[:2]) > _FINISH_HALF_WIDTH:
            return False
        return bool(0 < relative(self.finish, pose)[0] < 1)


@compiled
def _wall_distance(wall: Array, x: float, y: float) -> float:
    px, py, ax, ay = x - wall[0], y - wall[1], wall[2] - wall[0], wall[3] - wall[1]
    share = min(max((px * ax + py * ay) / (ax * ax + ay * ay + 1e-12), 0.0), 1.0)
    return math.sqrt((px - share * ax) ** 2 + (py - share * ay) ** 2)


@compiled
def _within(walls: Array, x: float, y: float, reach: float) -> Array:
    return np.array([_wall_distance(wall, x, y) < reach for wall in walls], np.bool_)


@compiled
def _bearing_bin(x: float, y: float) -> float:
    return (bearing(x, y) / (2 * math.pi) + 0.5) * _BEARING_BINS


@compiled
def _clearance(walls: Array, circles: Array, x: float, y: float) -> float:
    nearest = math.inf
    for wall in walls:
        nearest = min(nearest, _wall_distance(wall, x, y))
    for circle in circles:
        nearest = min(nearest, math.sqrt((circle[0] - x) ** 2 + (circle[1] - y) ** 2) - circle[2])
    return nearest


@compiled
def _cast(walls: Array, circles: Array, x: float, y: float, directions: Array, reach: float) -> Array:
    dxs, dys = directions[0], directions[1]
    ranges = np.full(len(dxs), np.inf)
    # The beams are chained by bearing, so that each wall meets only those that point at it.
    first_beam, next_beam = np.full(_BEARING_BINS, -1), np.empty(len(dxs), np.int64)
    for i in range(len(dxs)):
        slot = int(_bearing_bin(dxs[i], dys[i])) % _BEARING_BINS
        next_beam[i], first_beam[slot] = first_beam[slot], i
    for row in range(len(walls)):
        px, py = walls[row, 0] - x, walls[row, 1] - y
        ax, ay = walls[row, 2] - walls[row, 0], walls[row, 3] - walls[row, 1]
        one, other = _bearing_bin(px, py), _bearing_bin(px + ax, py + ay)
        low, high = min(one, other), max(one, other)
        if high - low > _BEARING_BINS / 2:
            low, high = high, low + _BEARING_BINS
        for slot in range(math.floor(low - 0.01), math.floor(high + 0.01) + 1):
            i = first_beam[slot % _BEARING_BINS]
            while i >= 0:
                inverse = 1 / (dxs[i] * ay - dys[i] * ax)
                distance, share = (px * ay - py * ax) * inverse, (px * dys[i] - py * dxs[i]) * inverse
                if 0 < distance < ranges[i] and 0 <= share <= 1:
                    ranges[i] = distance
                i = next_beam[i]
    for circle in circles:
        px, py = circle[0] - x, circle[1] - y
        outside = px * px + py * py - circle[2] ** 2
        if outside < (reach + circle[2]) ** 2:
            for i in range(len(ranges)):
                along = px * dxs[i] + py * dys[i]
                distance = along - math.sqrt(max(along * along - outside, 0.0))
                hit = (along * along > outside) & (distance > 0) & (distance < ranges[i])
                ranges[i] = distance if hit else ranges[i]
    return np.where(ranges > reach, np.inf, ranges)
