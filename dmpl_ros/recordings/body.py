"""Finding where a lidar sees the robot itself, and leaving those returns out."""

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import Array
from dmpl_ros.lidar import BODY_REACH

_BODY_MARGIN = 0.04
_FARTHEST = 1000.0
_MOST_LAYERS = 20


def find_body(scans: list[Array], twists: Array) -> Array:
    """Give (K, 2) where a sample of scans, taken at these (v, w), shows the robot itself.

    A 3-D lidar sees a whole deck, so each edge that is found is peeled off to look at what lies behind.
    """
    body = np.empty((0, 2))
    for _ in range(_MOST_LAYERS):
        if not len(edge := _fixed_returns(np.array([thin_points(each) for each in scans]), twists)):
            break
        body = np.vstack([body, edge])
        scans = [moved_without_body(each, np.zeros(3), edge) for each in scans]
    return body


def _fixed_returns(points: Array, twists: Array) -> Array:
    """Find the returns of (S, K, 2) thinned scans that stay put however the robot moves.

    A wall also stays put while the robot follows it, and a pillar while it circles. Nothing in the
    world does so on two different curvatures, so without those nothing is taken for the body.
    """
    v, turn = twists[:, 0], METRES_PER_RADIAN * twists[:, 1]
    moving = np.hypot(v, turn) > 0.05
    if moving.sum() < 20:
        return np.empty((0, 2))
    points, bend = points[moving], np.arctan2(turn * np.where(v < -0.02, -1, 1), np.abs(v))[moving]
    order, few = bend.argsort(), max(len(bend) // 10, 5)
    ranges = np.nan_to_num(np.hypot(points[..., 0], points[..., 1]), nan=_FARTHEST)
    usual = np.median(ranges, axis=0)
    fixed = (np.abs(ranges - usual) < _BODY_MARGIN / 2) & (usual < BODY_REACH)
    groups = order, order[:few], order[-few:]
    body = np.all([fixed[group].mean(axis=0) >= 0.8 for group in groups], axis=0)
    if bend[groups[2]].mean() - bend[groups[1]].mean() < 0.3 or not body.any():
        return np.empty((0, 2))
    return np.nanmedian(np.where(fixed[:, body, None], points[:, body], np.nan), axis=0)


@compiled
def moved_without_body(points: Array, shift: Array, body: Array) -> Array:
    """Express `points` from the pose `shift` in its parent, less the body's and absurdly far ones."""
    cos, sin = np.cos(shift[2]), np.sin(shift[2])
    moved, count = np.empty_like(points), 0
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        keep = abs(x) + abs(y) < _FARTHEST
        for j in range(len(body) if abs(x) + abs(y) < 2 * BODY_REACH else 0):
            keep &= (x - body[j, 0]) ** 2 + (y - body[j, 1]) ** 2 > _BODY_MARGIN**2
        moved[count, 0], moved[count, 1] = shift[0] + cos * x - sin * y, shift[1] + sin * x + cos * y
        count += keep
    return moved[:count]
