"""Telling whether episodes share a frame."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.spine import travel
from dmpl_ros.geometry import Array

START_FRAME = "start"
_SPACING = 0.1
_NEAR = 1.0


def drifts(frame: str) -> bool:
    """Tell by REP 105's names whether a frame is odometry's. One with no name is taken to be."""
    return not frame or "odom" in frame


def require_one_frame(demonstrations: Sequence[Demonstration]) -> None:
    """Refuse episodes whose poses are in differently named frames."""
    named = {each.frame: each.source for each in demonstrations if each.frame}
    if len(named) > 1:
        listed = ", ".join(f"{source} is in {frame}" for frame, source in named.items())
        # A takeover begins anywhere along the route, so it cannot be anchored by its first pose.
        anchorable = START_FRAME not in named and not any(each.takeover for each in demonstrations)
        anchoring = "If they all began at the same spot, use --anchor start. " * anchorable
        remedy = f"{anchoring}To leave some out, use --skip-episodes"
        raise RecordingError(f"the episodes are in different frames: {listed}. {remedy}")


def retraces(pose: Array, earlier: Array) -> bool:
    """Tell whether one path mostly runs along an earlier one, or the earlier one along it."""
    first, second = sorted((_places(pose), _places(earlier)), key=len)
    return bool(np.isfinite(KDTree(second).query(first, distance_upper_bound=_NEAR)[0]).mean() > 0.8)


def _places(pose: Array) -> Array:
    """Give evenly spaced points along a path, with the heading as two more coordinates."""
    x, y, yaw = pose[np.diff(travel(pose) // _SPACING, prepend=-1) > 0].T
    return np.column_stack([x, y, np.cos(yaw), np.sin(yaw)])
