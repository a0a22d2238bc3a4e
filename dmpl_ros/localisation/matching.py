"""Laying a scan on a local map: point-to-line ICP with a Geman-McClure loss."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.localisation.local_map import LocalMap, nearest_surface

# Fewer matched points than this say nothing about the pose.
FEWEST_MATCHED = 10
MATCHED_WITHIN = 0.1
_POINT_NOISE = 0.05
FINEST_SCALE = 0.05
_COARSEST_SCALE = 0.4
_MOST_ITERATIONS = 24
_OFF_LINE_WEIGHT = 0.15
# Noise in the normals makes a bare corridor seem to fix the position along it. So a direction counts as
# unobserved unless it has the weight of this many points that face it, plus this share of all points.
_LEAST_FACING = 0.6
_LEAST_FACING_SHARE = 0.004
# Variances in x, y and yaw that are added to the guess's, so that a slip cannot hold the match back.
_SLACK = (0.05**2, 0.05**2, 0.03**2)
_START_SPACING = (0.45, 0.14)
_MOST_STARTS_EACH_WAY = 6


class Match(NamedTuple):
    """Where a scan fits.

    Attributes:
        information: (3, 3) the inverse covariance of `pose`. It is zero along what the scan cannot tell.
        matched: How many points lie within `MATCHED_WITHIN` of a surface.
        score: The same, with each point counted by how closely it fits.
        facing: The weight of the points that face the direction in which the position is least sure.
            It is zero if that direction is unobserved.
    """

    pose: Pose
    information: Array
    matched: int
    score: float
    facing: float


def match_scan(local: LocalMap, points: Array, guess: Pose, covariance: Array) -> Match:
    """Refine a `guess`, which has a (3, 3) or larger `covariance` and must be within about 0.3 m."""
    return Match(*_align(local.surfaces, local.table, points, guess, covariance))


def match_widely(local: LocalMap, points: Array, guess: Pose, covariance: Array) -> Match:
    """Match from starts all over the guess's three-sigma region, and give the likeliest result."""
    spread = covariance[:3, :3] + np.diag(_SLACK)
    variances, axes = np.linalg.eigh(spread[:2, :2])
    steps = np.array([_START_SPACING[0], *_START_SPACING])
    reach = 3 * np.sqrt([*variances, spread[2, 2]]) / steps
    counts = np.minimum(np.rint(reach), _MOST_STARTS_EACH_WAY).astype(int).tolist()
    grid = np.mgrid[tuple(slice(-count, count + 1) for count in counts)].reshape(3, -1).T
    offsets = steps * grid[np.linalg.norm(grid / (reach + 0.5), axis=1) <= 1]
    offsets[:, :2] = offsets[:, :2] @ axes.T
    near = np.diag(np.minimum(np.diag(spread), steps**2 / 4))
    matches = [match_scan(local, points, (x, y, yaw), near) for x, y, yaw in (guess + offsets).tolist()]
    moves = np.array([each.pose for each in matches]) - guess
    surprise = np.einsum("ni,ij,nj->n", moves, np.linalg.inv(spread), moves)
    # Neighbouring points err together, so the whole scan counts as a few dozen measurements.
    return matches[np.argmax([60 * each.score / max(len(points), 60) for each in matches] - surprise / 2)]


@compiled
def inverse(m: Array) -> Array:
    """Invert a (3, 3) matrix, far quicker than LAPACK is called."""
    result = np.empty((3, 3))
    for i in range(3):
        for j in range(3):
            a, b, c, d = (j + 1) % 3, (j + 2) % 3, (i + 1) % 3, (i + 2) % 3
            result[i, j] = m[a, c] * m[b, d] - m[a, d] * m[b, c]
    determinant = m[0, 0] * result[0, 0] + m[0, 1] * result[1, 0] + m[0, 2] * result[2, 0]
    for i in range(3):
        for j in range(3):
            result[i, j] /= determinant
    return result


@inlined
def _linearise(
    surfaces: Array, table: Array, points: Array, pose: Pose, scale: float, system: Array
) -> tuple[int, float]:
    """Fill the (3, 4) `system` with J'WJ beside J'Wr. Give the count of matched points, and their score."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    xx = xy = yy = xt = yt = tt = gx = gy = gt = score = 0.0
    matched = 0
    for i in range(len(points)):
        px, py = cos * points[i, 0] - sin * points[i, 1], sin * points[i, 0] + cos * points[i, 1]
        row = nearest_surface(surfaces, table, pose[0] + px, pose[1] + py)
        if row < 0:
            continue
        dx, dy = pose[0] + px - surfaces[row, 0], pose[1] + py - surfaces[row, 1]
        nx, ny = surfaces[row, 2], surfaces[row, 3]
        # The metric is n n' for a point on a line, and a small multiple of the identity for any other.
        loose = _OFF_LINE_WEIGHT if nx == 0 and ny == 0 else 0.0
        square = dx * dx + dy * dy if loose else (nx * dx + ny * dy) ** 2
        matched += square < MATCHED_WITHIN**2
        closeness = (scale * scale / (scale * scale + square)) ** 2
        score += closeness
        a, b, c = closeness * (nx * nx + loose), closeness * nx * ny, closeness * (ny * ny + loose)
        u, v, ex, ey = b * px - a * py, c * px - b * py, a * dx + b * dy, b * dx + c * dy
        xx, xy, yy, xt, yt, tt = xx + a, xy + b, yy + c, xt + u, yt + v, tt + v * px - u * py
        gx, gy, gt = gx + ex, gy + ey, gt + ey * px - ex * py
    for i, value in enumerate((xx, xy, xt, gx, xy, yy, yt, gy, xt, yt, tt, gt)):
        system[i // 4, i % 4] = value / _POINT_NOISE**2
    return matched, score


@inlined
def _drop_unobserved(system: Array) -> float:
    """Take out of `system` the direction that too few points face, if any. Give `Match.facing`."""
    xx, xy, yy = system[0, 0], system[0, 1], system[1, 1]
    weakest = (xx + yy - math.sqrt((xx - yy) ** 2 + 4 * xy * xy)) / 2
    if weakest > _LEAST_FACING / _POINT_NOISE**2 + _LEAST_FACING_SHARE * (xx + yy):
        return weakest * _POINT_NOISE**2
    angle = math.atan2(2 * xy, xx - yy) / 2
    ux, uy = -math.sin(angle), math.cos(angle)
    along = (
        ux * xx + uy * xy,
        ux * xy + uy * yy,
        ux * system[0, 2] + uy * system[1, 2],
        ux * system[0, 3] + uy * system[1, 3],
    )
    for i in range(3):
        for j in range(4):
            system[i, j] -= along[i] * along[j] / (max(weakest, 0.0) + 1e-6)
    return 0.0


@compiled
def _align(
    surfaces: Array, table: Array, points: Array, guess: Pose, covariance: Array
) -> tuple[Pose, Array, int, float, float]:
    total, system, step = np.empty((3, 3)), np.empty((3, 4)), np.empty(3)
    for i in range(3):
        for j in range(3):
            total[i, j] = covariance[i, j] + _SLACK[i] * (i == j)
    prior, pose = inverse(total), guess
    doubt = math.sqrt(covariance[0, 0] + covariance[1, 1] + 9 * covariance[2, 2])
    scale = min(2 * FINEST_SCALE + 2 * doubt, _COARSEST_SCALE)
    matched, score, facing = 0, 0.0, 0.0
    for iteration in range(_MOST_ITERATIONS):
        matched, score = _linearise(surfaces, table, points, pose, scale, system)
        facing = _drop_unobserved(system)
        for i in range(3):
            step[i] = system[i, 3]
            for j in range(3):
                total[i, j] = system[i, j] + prior[i, j]
                step[i] += prior[i, j] * (pose[j] - guess[j])
        solved = inverse(total)
        dx = solved[0, 0] * step[0] + solved[0, 1] * step[1] + solved[0, 2] * step[2]
        dy = solved[1, 0] * step[0] + solved[1, 1] * step[1] + solved[1, 2] * step[2]
        turn = solved[2, 0] * step[0] + solved[2, 1] * step[1] + solved[2, 2] * step[2]
        pose = pose[0] - dx, pose[1] - dy, pose[2] - turn
        moved = math.sqrt(dx * dx + dy * dy + 9 * turn * turn)
        if scale == FINEST_SCALE and moved < 0.001:
            break
        if moved < scale / 4 or iteration > _MOST_ITERATIONS - 6:
            scale = max(scale / 2.5, FINEST_SCALE)
    return pose, system[:, :3].copy(), matched, score, facing
