"""Where a lidar sits, what it can see, and how its ranges become points in the base frame."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from dmpl_ros.geometry import Array, wrap

# Only returns within this many metres can be the robot's own body.
BODY_REACH = 1.0


class Band(NamedTuple):
    """The heights in the base frame, in metres, between which a 3-D lidar's returns are obstacles."""

    low: float
    high: float


class Mount(NamedTuple):
    """The lidar's pose in the base frame: metres, and fixed-axis roll, pitch and yaw in radians."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


class FieldOfView(NamedTuple):
    """What one lidar can see, in the base frame.

    Attributes:
        centre: The bearing of the middle of its sweep, in radians.
        width: The angle that it sweeps.
        origin: The (x, y) at which it sits.
        nearest: It sees nothing nearer than this, in metres.
        resolution: The angle between its beams; 0 if that is to be worked out from the returns.
        planar: Whether its beams are level. Those of a 3-D lidar pass over a low obstacle within `nearest`.
    """

    centre: float = 0.0
    width: float = 2 * np.pi
    origin: tuple[float, float] = (0.0, 0.0)
    nearest: float = 0.0
    resolution: float = 0.0
    planar: bool = True

    def covers(self, bearings: Array) -> Array:
        """Tell which of `bearings` are swept."""
        return np.abs(wrap(bearings - self.centre)) <= self.width / 2 + 1e-6


# One lidar's field of view, or a list of them for a robot that has several.
Views = FieldOfView | list[FieldOfView]


def each_view(views: Views | None) -> list[FieldOfView]:
    """List the fields of view. None stands for one lidar at the base's origin that sees all round."""
    return views if isinstance(views, list) else [views or FieldOfView()]


@dataclass(frozen=True, eq=False)
class Lidar:
    """The lidar that a demonstration was recorded with.

    Attributes:
        frame: The scan's frame name.
        mount: None if the recording does not say; such scans cannot be turned into points.
        view: What it swept, if the mount is known.
        body: (K, 2) returns that stayed fixed in the base frame while the robot moved.
    """

    frame: str
    mount: Mount | None
    view: Views | None = None
    body: Array = field(default_factory=lambda: np.empty((0, 2)))


@lru_cache(maxsize=128)
def beam_directions(mount: Mount, angle_min: float, increment: float, count: int) -> Array:
    """Give (count, 2) vectors such that a return is at (mount.x, mount.y) + range * vector."""
    angles = angle_min + increment * np.arange(count)
    rotation = euler2mat(mount.roll, mount.pitch, mount.yaw)[:2, :2]
    return np.column_stack([np.cos(angles), np.sin(angles)]) @ rotation.T


@lru_cache(maxsize=128)
def field_of_view(
    mount: Mount, angle_min: float, increment: float, count: int, nearest: float = 0.0
) -> FieldOfView:
    """Give what these beams can see, whichever way the lidar is turned."""
    x, y = beam_directions(mount, angle_min + increment * (count - 1) / 2, 0.0, 1)[0]
    width = min(abs(increment) * (count + 1), 2 * np.pi)
    return FieldOfView(float(np.arctan2(y, x)), width, (mount.x, mount.y), nearest, abs(increment))
