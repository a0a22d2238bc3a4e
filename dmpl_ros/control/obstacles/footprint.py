"""The robot's outline, and its distance from obstacles."""

import math

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.errors import SettingsError
from dmpl_ros.geometry import Array, Pose

# Poses are checked in groups of this many, each against the obstacles near its own bounding box.
_GROUP = 64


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
    """
    gaps, work = np.empty(poses.shape[1]), np.empty((8, _GROUP), np.float32)
    xs, ys, cosines, sines = work[0], work[1], work[2], work[3]
    ahead, aside, gap, least = work[4], work[5], work[6], work[7]
    cos, sin = cos_sin(origin[2])
    for first in range(0, len(gaps), _GROUP):
        size, group = min(_GROUP, len(gaps) - first), poses[:, first:]
        left = bottom = math.inf
        right = top = -math.inf
        for k in range(size):
            dx, dy = group[0, k] - origin[0], group[1, k] - origin[1]
            xs[k], ys[k], least[k] = cos * dx + sin * dy, cos * dy - sin * dx, limit
            left, right, bottom, top = (
                min(left, xs[k]),
                max(right, xs[k]),
                min(bottom, ys[k]),
                max(top, ys[k]),
            )
        for k in range(size if len(edges) else 0):
            cosines[k], sines[k] = cos_sin(group[2, k] - origin[2])
        for i in range(len(points)):
            x, y, allowance = points[i, 0], points[i, 1], points[i, 2]
            if (
                max(left - x, x - right, 0.0) ** 2 + max(bottom - y, y - top, 0.0) ** 2
                > (radius + limit) ** 2
            ):
                continue
            for k in range(size):
                ahead[k], aside[k] = x - xs[k], y - ys[k]
                gap[k] = math.sqrt(ahead[k] * ahead[k] + aside[k] * aside[k]) - np.float32(radius)
            for e in range(len(edges)):
                along, across, offset = (
                    np.float32(edges[e, 0]),
                    np.float32(edges[e, 1]),
                    np.float32(edges[e, 2]),
                )
                for k in range(size):
                    normal_x, normal_y = (
                        along * cosines[k] - across * sines[k],
                        along * sines[k] + across * cosines[k],
                    )
                    gap[k] = max(gap[k], normal_x * ahead[k] + normal_y * aside[k] + offset)
            for k in range(size):
                least[k] = min(least[k], gap[k] + allowance)
        for k in range(size):
            gaps[first + k] = least[k]
    return gaps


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
    path = np.empty((3, steps + 1, count))
    for row in range(3):
        path[row, 0] = start[row]
        for t in range(steps):
            for k in range(count):
                path[row, t + 1, k] = poses[row, t, k]
    longest, corner = 0.0, radius if len(edges) else 0.0
    for t in range(steps):
        for k in range(count):
            squared = (path[0, t + 1, k] - path[0, t, k]) ** 2 + (path[1, t + 1, k] - path[1, t, k]) ** 2
            longest = max(longest, squared + (corner * (path[2, t + 1, k] - path[2, t, k])) ** 2)
    parts = max(math.ceil(math.sqrt(longest) / spacing), 1)
    dense = np.empty((3, steps * parts, count))
    for row in range(3):
        for i in range(steps * parts):
            t, share = i // parts, (i % parts + 1) / parts
            for k in range(count):
                dense[row, i, k] = path[row, t, k] + share * (path[row, t + 1, k] - path[row, t, k])
    gaps = clearances(dense.reshape(3, -1), origin, points, edges, radius, required + 0.01).reshape(-1, count)
    free = np.full(count, steps)
    for i in range(steps * parts - 1, -1, -1):
        for k in range(count):
            free[k] = i // parts if gaps[i, k] < required else free[k]
    return free
