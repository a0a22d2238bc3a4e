"""The robot's outline, and its distance from obstacles."""

import math

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.errors import SettingsError
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.simd import (
    WIDTH,
    bits_less,
    largest,
    like,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    trailing_zeros,
)

_FAR = np.float32(1e15)


class Footprint:
    """A convex polygon with the given x1, y1, x2, y2, ..., or else a circle round the base frame's origin.

    Attributes:
        outline: (P, 2) corners, anticlockwise.
        edges: (E, 3) a polygon's outward normals and offsets; none for a circle.
        radius: The distance to the furthest corner.
        thickness: Half the narrowest width.
    """

    def __init__(self, corners: tuple[float, ...], radius: float) -> None:
        if corners:
            try:
                hull = ConvexHull(np.reshape(corners, (-1, 2)))
            except QhullError as error:
                raise SettingsError("an outline must enclose an area; its corners lie on one line") from error
            self.outline, self.edges = hull.points[hull.vertices], np.ascontiguousarray(hull.equations)
            self.thickness = float(np.ptp(self.outline @ self.edges[:, :2].T, axis=0).min() / 2)
        else:
            angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
            self.outline = radius * np.column_stack([np.cos(angles), np.sin(angles)])
            self.edges, self.thickness = np.empty((0, 3)), radius
        self.radius = float(np.hypot(*self.outline.T).max())


@compiled
def gap_to(x: float, y: float, edges: Array, radius: float) -> float:
    """Give the gap from a footprint to a point in its base frame; negative inside."""
    gap = -math.inf if len(edges) else math.sqrt(x * x + y * y) - radius
    for e in range(len(edges)):
        gap = max(gap, edges[e, 0] * x + edges[e, 1] * y + edges[e, 2])
    return gap


@compiled
def clearances(poses: Array, origin: Pose, points: Array, edges: Array, radius: float, limit: float) -> Array:
    """Give the (M,) gap between the footprint at (3, M) `poses` and the nearest of `points`.

    `points` are (N, 3): x and y in the frame `origin`, and an allowance that is added to the gap.
    Gaps are exact up to `limit`, except that beside a polygon's corner they are understated.
    Poses are taken a few at a time, each group against the points near its own bounding box.
    """
    count, (cos, sin) = poses.shape[1], cos_sin(origin[2])
    # Both tables are filled up to whole lanes: with the last pose, and with points that are far away.
    size, many = count + -count % WIDTH, len(points) + -len(points) % WIDTH
    placed, spots, gaps = np.empty((4, size), np.float32), np.empty((2, many), np.float32), np.empty(size)
    for k in range(size):
        dx, dy = poses[0, min(k, count - 1)] - origin[0], poses[1, min(k, count - 1)] - origin[1]
        placed[0, k], placed[1, k] = cos * dx + sin * dy, cos * dy - sin * dx
    for k in range(size if len(edges) else 0):
        placed[2, k], placed[3, k] = cos_sin(poses[2, min(k, count - 1)] - origin[2])
    for i in range(many):
        spots[0, i], spots[1, i] = (points[i, 0], points[i, 1]) if i < len(points) else (_FAR, _FAR)
    for k in range(0, size, WIDTH):
        x, y, least = load(placed, k), load(placed, size + k), like(placed, limit)
        left, right, bottom, top = 0.0 - largest(0.0 - x), largest(x), 0.0 - largest(0.0 - y), largest(y)
        for first in range(0, many, WIDTH):
            xs, ys = load(spots, first), load(spots, many + first)
            wide, high = (
                maximum(maximum(left - xs, xs - right), 0.0),
                maximum(maximum(bottom - ys, ys - top), 0.0),
            )
            near = bits_less(wide * wide + high * high, (radius + limit) ** 2)
            while near:
                i, near = first + trailing_zeros(near), near & (near - 1)
                ahead, aside = splat(spots, i) - x, splat(spots, many + i) - y
                gap = sqrt(ahead * ahead + aside * aside) - radius
                for e in range(len(edges)):
                    cosines, sines = load(placed, 2 * size + k), load(placed, 3 * size + k)
                    along, across = cosines * ahead + sines * aside, cosines * aside - sines * ahead
                    gap = maximum(along * edges[e, 0] + across * edges[e, 1] + edges[e, 2], gap)
                least = minimum(gap + points[i, 2], least)
        store(gaps, k, least)
    return gaps[:count]


@compiled
def free_steps(
    start: Pose,
    poses: Array,
    origin: Pose,
    points: Array,
    edges: Array,
    radius: float,
    spacing: float,
    required: float,
) -> Array:
    """Give (K,) for how many steps each path, from `start` through (3, T, K) `poses`, keeps a `required` gap.

    Poses are put in between until they are `spacing` apart, so that nothing slips through unnoticed.
    """
    steps, count = poses.shape[1:]
    longest, corner = 0.0, radius if len(edges) else 0.0
    for t in range(steps):
        for k in range(count):
            x, y, yaw = (poses[0, t - 1, k], poses[1, t - 1, k], poses[2, t - 1, k]) if t else start
            squared = (poses[0, t, k] - x) ** 2 + (poses[1, t, k] - y) ** 2
            longest = max(longest, squared + (corner * (poses[2, t, k] - yaw)) ** 2)
    parts = max(math.ceil(math.sqrt(longest) / spacing), 1)
    dense = np.empty((3, steps * parts, count))
    for row in range(3):
        for i in range(steps * parts):
            t, share, first = i // parts, (i % parts + 1) / parts, start[row]
            for k in range(count):
                before = poses[row, t - 1, k] if t else first
                dense[row, i, k] = before + share * (poses[row, t, k] - before)
    gaps = clearances(dense.reshape(3, -1), origin, points, edges, radius, required + 0.01).reshape(-1, count)
    free = np.full(count, steps)
    for i in range(steps * parts - 1, -1, -1):
        for k in range(count):
            free[k] = i // parts if gaps[i, k] < required else free[k]
    return free
