"""The robot's outline, and its distance from lidar returns."""

import math

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from dmpl_ros.compiled import compiled, cos_sin, inlined
from dmpl_ros.errors import SettingsError
from dmpl_ros.geometry import Array
from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.simd import (
    WIDTH,
    bits_less,
    largest,
    like,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    trailing_zeros,
)


class Footprint:
    """A circle or a convex polygon around the base frame's origin.

    Attributes:
        outline: (P, 2) corners, anticlockwise.
        edges: (E, 3) a polygon's outward normals and offsets; none for a circle.
        radius: The distance to the furthest corner.
        thickness: Half the narrowest width.
    """

    def __init__(self, settings: ControllerSettings) -> None:
        if settings.footprint:
            try:
                hull = ConvexHull(np.reshape(settings.footprint, (-1, 2)))
            except QhullError as error:
                raise SettingsError("footprint must enclose an area; its corners lie on one line") from error
            self.outline, self.edges = hull.points[hull.vertices], np.ascontiguousarray(hull.equations)
            self.thickness = float(np.ptp(self.outline @ self.edges[:, :2].T, axis=0).min() / 2)
        else:
            angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
            self.outline = settings.footprint_radius * np.column_stack([np.cos(angles), np.sin(angles)])
            self.edges, self.thickness = np.empty((0, 3)), settings.footprint_radius
        self.radius = float(np.hypot(*self.outline.T).max())


@compiled
def gap_to(x: float, y: float, edges: Array, radius: float) -> float:
    """Give the gap from a footprint to a point in its base frame; negative inside."""
    gap = -math.inf if len(edges) else math.sqrt(x * x + y * y) - radius
    for e in range(len(edges)):
        gap = max(gap, edges[e, 0] * x + edges[e, 1] * y + edges[e, 2])
    return gap


@compiled
def clearances(
    poses: Array, origin: tuple[float, float, float], points: Array, edges: Array, radius: float, limit: float
) -> Array:
    """Give the (T, K) gap between the footprint at (3, T, K) `poses` and the nearest of `points`.

    `points` are (N, 2) in the frame `origin`. Gaps are exact up to `limit`, except that beside a
    polygon's corner they are understated.
    """
    steps, count = poses.shape[1:]
    padded = (count + WIDTH - 1) // WIDTH * WIDTH
    gaps, local = np.empty((steps, count)), np.empty((steps, 4, padded), np.float32)
    cos, sin = cos_sin(origin[2])
    for t in range(steps):
        for k in range(count):
            dx, dy = poses[0, t, k] - origin[0], poses[1, t, k] - origin[1]
            local[t, 0, k], local[t, 1, k] = cos * dx + sin * dy, cos * dy - sin * dx
        for k in range(count if len(edges) else 0):
            local[t, 2, k], local[t, 3, k] = cos_sin(poses[2, t, k] - origin[2])
        for k in range(count, padded):
            local[t, 0, k], local[t, 1, k] = local[t, 0, 0], local[t, 1, 0]

    scan = np.full((2, len(points) + -len(points) % WIDTH), np.inf, np.float32)
    for i in range(len(points)):
        scan[0, i], scan[1, i] = points[i, 0], points[i, 1]
    near, least_of = np.empty((len(points), 2), np.float32), np.empty(padded, np.float32)
    for t in range(steps):
        found, at = _within_reach(scan, local, t, radius + limit, near), 4 * t * padded
        for k in range(0, padded, WIDTH):
            xs, ys, least = load(local, at + k), load(local, at + padded + k), like(local, 1e6)
            if len(edges):
                cosines, sines = load(local, at + 2 * padded + k), load(local, at + 3 * padded + k)
                for i in range(found):
                    dxs, dys, gap = near[i, 0] - xs, near[i, 1] - ys, like(local, -1e6)
                    ahead, aside = cosines * dxs + sines * dys, cosines * dys - sines * dxs
                    for e in range(len(edges)):
                        gap = maximum(gap, ahead * edges[e, 0] + aside * edges[e, 1] + edges[e, 2])
                    least = minimum(least, gap)
            else:
                for i in range(found):
                    dxs, dys = near[i, 0] - xs, near[i, 1] - ys
                    least = minimum(least, dxs * dxs + dys * dys)
                least = sqrt(least) - radius
            store(least_of, k, minimum(least, limit))
        for k in range(count):
            gaps[t, k] = least_of[k]
    return gaps


@inlined
def _within_reach(scan: Array, local: Array, step: int, reach: float, kept: Array) -> int:
    """Copy into `kept` those of the (2, N) `scan` near the box around one step's poses. Give their number."""
    left = bottom = right = top = like(local, -math.inf)
    count, found = local.shape[2], 0
    for at in range(4 * step * count, (4 * step + 1) * count, WIDTH):
        xs, ys = load(local, at), load(local, at + count)
        left, right = maximum(0.0 - xs, left), maximum(xs, right)
        bottom, top = maximum(0.0 - ys, bottom), maximum(ys, top)
    x0, x1 = -reach - largest(left), largest(right) + reach
    y0, y1 = -reach - largest(bottom), largest(top) + reach
    for at in range(0, scan.shape[1], WIDTH):
        xs, ys = load(scan, at), load(scan, at + scan.shape[1])
        inside = bits_less(x0, xs) & bits_less(xs, x1) & bits_less(y0, ys) & bits_less(ys, y1)
        while inside:
            i = np.uint64(at + trailing_zeros(inside))
            kept[found, 0], kept[found, 1] = scan[0, i], scan[1, i]
            inside, found = inside & (inside - 1), found + 1
    return found
