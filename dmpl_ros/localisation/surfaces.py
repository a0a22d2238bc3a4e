"""From a scan to evenly spread points, and to the direction of the surface that each lies on."""

import math

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array

# Farther returns are left out, so that a point's millimetres fit in 16 bits.
MAX_RANGE = 30.0
MOST_POINTS = 360
_SPACING = 0.04
_NEIGHBOURS = 5
_NEIGHBOUR_RADIUS = 0.22
# Points lie on a line if they are this near it, in metres, and spread this much further along it than across.
_LINE_THICKNESS = 0.025
_LINE_ASPECT = 3.5
# A point is on a wall if this many others, between these distances from it, lie on its line.
_WALL_WITNESSES = 3
_WALL_REACH = (1.3, 5.0)


@compiled
def spread_points(points: Array) -> Array:
    """Thin (N, 2) returns in scan order, so that a near object does not outvote the far walls."""
    kept = np.empty((len(points), 2))
    count, last_x, last_y = 0, math.inf, math.inf
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        if x * x + y * y < MAX_RANGE**2 and (x - last_x) ** 2 + (y - last_y) ** 2 >= _SPACING**2:
            kept[count, 0], kept[count, 1], last_x, last_y = x, y, x, y
            count += 1
    if count > MOST_POINTS:
        for i in range(MOST_POINTS):
            source = i * count // MOST_POINTS
            kept[i, 0], kept[i, 1] = kept[source, 0], kept[source, 1]
    return kept[: min(count, MOST_POINTS)]


def surfaces_of(points: Array) -> Array:
    """Give (M, 4) rows of x, y and a unit normal that faces the robot. It is zero where there is no line."""
    points = np.asarray(points, float)
    return _with_normals(spread_points(points[np.argsort(np.arctan2(points[:, 1], points[:, 0]))]))


def on_walls(points: Array) -> Array:
    """Tell which of a scan's spread points lie on long straight surfaces, and not on smaller things."""
    x, y, nx, ny = _with_normals(points).T
    dx, dy = x - x[:, None], y - y[:, None]
    apart = np.sqrt(dx * dx + dy * dy)
    on_line = (np.abs(dx * nx + dy * ny) < 0.05 + 0.02 * apart) & (nx * nx + ny * ny > 0)
    parallel = (nx * nx[:, None] + ny * ny[:, None] > 0.97) | (nx * nx + ny * ny == 0)[:, None]
    witnesses = on_line & parallel & (_WALL_REACH[0] < apart) & (apart < _WALL_REACH[1])
    return np.asarray(witnesses.sum(axis=1) >= _WALL_WITNESSES)


@inlined
def _fit_line(points: Array, i: int, first: int, last: int, radius: float) -> tuple[float, float, float]:
    """Fit those of points `first` to `last` that are near point `i`. Give the normal, and i's offset."""
    count = sx = sy = sxx = sxy = syy = 0.0
    for j in range(max(first, 0), min(last + 1, len(points))):
        x, y = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
        if x * x + y * y <= radius * radius:
            count, sx, sy, sxx, sxy, syy = count + 1, sx + x, sy + y, sxx + x * x, sxy + x * y, syy + y * y
    x, y = sx / count, sy / count
    xx, xy, yy = sxx / count - x * x, sxy / count - x * y, syy / count - y * y
    gap = math.sqrt((xx - yy) ** 2 + 4 * xy * xy)
    along, across = (xx + yy + gap) / 2, (xx + yy - gap) / 2
    if count < 3 or across > _LINE_THICKNESS**2 or along <= _LINE_ASPECT**2 * across:
        return 0.0, 0.0, 0.0
    nx, ny = (xy, across - xx) if xx > yy else (across - yy, xy)
    length = math.copysign(math.sqrt(nx * nx + ny * ny), -(nx * points[i, 0] + ny * points[i, 1]))
    return nx / length, ny / length, (nx * x + ny * y) / length


@compiled
def _with_normals(points: Array) -> Array:
    surfaces = np.empty((len(points), 4), np.float32)
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        # A wall that is far off, or seen at a glancing angle, has its returns far apart.
        wide = max(_NEIGHBOUR_RADIUS, 0.4 * math.sqrt(x * x + y * y))
        nx = ny = offset = 0.0
        for before, after, radius in (
            (_NEIGHBOURS, _NEIGHBOURS, _NEIGHBOUR_RADIUS),
            (1, 1, wide),
            (3, 0, wide),
            (0, 3, wide),
        ):
            if nx == 0 and ny == 0:
                nx, ny, offset = _fit_line(points, i, i - before, i + after, radius)
        # Half of the offset from the line is taken as noise, and half as the surface's own shape.
        surfaces[i, 0], surfaces[i, 1] = x + nx * offset / 2, y + ny * offset / 2
        surfaces[i, 2], surfaces[i, 3] = nx, ny
    return surfaces
