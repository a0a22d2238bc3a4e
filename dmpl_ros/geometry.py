"""Planar poses (x, y, yaw), in metres and radians. Every function broadcasts over leading axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Pose = tuple[float, float, float]
Twist = tuple[float, float]  # Forward speed and turn rate: (v, w).
Velocity = tuple[float, float, float]  # Forward speed, leftward speed and turn rate: (vx, vy, w).
IDENTITY: Pose = (0.0, 0.0, 0.0)
AT_REST: Velocity = (0.0, 0.0, 0.0)


def wrap(angle: Any) -> Any:
    """Bring an angle, or an array of them, into [-pi, pi)."""
    return (angle + np.pi) % (2 * np.pi) - np.pi


def transform_points(frame: ArrayLike, points: ArrayLike) -> Array:
    """Express (..., 2) `points`, given in `frame`, in that frame's parent."""
    frame, points = np.asarray(frame, float), np.asarray(points, float)
    cos, sin = np.cos(frame[..., 2]), np.sin(frame[..., 2])
    x, y = points[..., 0], points[..., 1]
    return np.stack([frame[..., 0] + cos * x - sin * y, frame[..., 1] + sin * x + cos * y], axis=-1)


def compose(frame: ArrayLike, pose: ArrayLike) -> Array:
    """Express (..., 3) `pose`, given in `frame`, in that frame's parent. Yaw is not wrapped."""
    frame, pose = np.asarray(frame, float), np.asarray(pose, float)
    return np.concatenate([transform_points(frame, pose), frame[..., 2:] + pose[..., 2:]], axis=-1)


def relative(frame: ArrayLike, pose: ArrayLike) -> Array:
    """Express (..., 3) `pose` in `frame`: the inverse of `compose`."""
    frame = np.asarray(frame, float)
    return compose(frame * (0.0, 0.0, -1.0), np.asarray(pose, float) - frame * (1.0, 1.0, 0.0))


def as_pose(values: ArrayLike) -> Pose:
    """Turn three numbers into a plain tuple."""
    x, y, yaw = np.asarray(values, float).tolist()
    return x, y, yaw


def as_velocity(twist: Sequence[float]) -> Velocity:
    """Turn (v, w) or (vx, vy, w) into the second of these."""
    vx, vy, w = (twist[0], 0.0, twist[1]) if len(twist) == 2 else twist
    return float(vx), float(vy), float(w)


def compose_pose(frame: Pose, pose: Pose) -> Pose:
    """`compose` for one pose, without the cost of arrays."""
    cos, sin = math.cos(frame[2]), math.sin(frame[2])
    return (
        frame[0] + cos * pose[0] - sin * pose[1],
        frame[1] + sin * pose[0] + cos * pose[1],
        frame[2] + pose[2],
    )


def relative_pose(frame: Pose, pose: Pose) -> Pose:
    """`relative` for one pose, without the cost of arrays."""
    cos, sin, dx, dy = math.cos(frame[2]), math.sin(frame[2]), pose[0] - frame[0], pose[1] - frame[1]
    return cos * dx + sin * dy, cos * dy - sin * dx, pose[2] - frame[2]
