"""Where along a route the taught scans fix the robot's position, and where they do not."""

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.geometry import IDENTITY, Array, as_pose, relative_pose, transform_points
from dmpl_ros.lidar import Views, each_view
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import match_scan

_BEARINGS = np.linspace(-np.pi, np.pi, 120, endpoint=False)
# The share of the lidar's sweep that must meet taught surfaces, and the metres that odometry bridges without.
_LEAST_COVERED = 0.25
_BRIDGED_M = 1.2


def weak_keyframes(keyframes: Keyframes) -> Array:
    """Tell at which keyframes the scan leaves some direction to odometry, as in a bare corridor or a hall."""
    weak = np.diff(keyframes.starts) < FEWEST_POINTS
    for index in np.flatnonzero(~weak).tolist():
        local, points = LocalMap.of(keyframes, np.array([index])), keyframes.scan(index)[:, :2].astype(float)
        weak[index] = not match_scan(local, points, as_pose(keyframes.poses[index]), np.zeros((3, 3))).facing
    return weak


def two_way_keyframes(keyframes: Keyframes, views: Views | None) -> Array:
    """Tell at which keyframes a robot that faces the other way would see enough of what was taught."""
    swept_behind = np.any([each.covers(_BEARINGS + np.pi) for each in each_view(views)], axis=0)
    if swept_behind.mean() > 0.8:
        return np.ones(len(keyframes), bool)
    covered = np.empty(len(keyframes), bool)
    for index, pose in enumerate(keyframes.poses):
        surfaces = LocalMap.around(keyframes, index).surfaces
        x, y = transform_points(relative_pose(as_pose(pose), IDENTITY), surfaces[:, :2]).T
        taught = np.histogram(np.arctan2(y, x), len(_BEARINGS), (-np.pi, np.pi))[0] > 0
        # Where the lesson saw nothing either way, facing back is no worse.
        blank = len(keyframes.scan(index)) < FEWEST_POINTS
        covered[index] = blank or taught[swept_behind].mean() >= _LEAST_COVERED
    positions = keyframes.poses[:, :2]
    return np.asarray(cKDTree(positions[covered]).query(positions)[0] <= _BRIDGED_M)
