"""One lidar's latest scan or cloud, as points around the robot where it is now."""

import cmath
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.geometry import Array, relative_pose
from dmpl_ros.lidar import Band, FieldOfView, Lidar, Mount
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.sweeps import SweepReader, is_cloud, is_dead
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.inputs import Input
from dmpl_ros.supervision.odometry import Odometry

_USUAL_SWEEP = 0.1
_ANY_SCAN = SimpleNamespace(
    ranges=[1.0], angle_min=0.0, angle_increment=1.0, time_increment=0.0, range_min=0.1, range_max=2.0
)


class LidarInput(Input):
    """A LaserScan or PointCloud2 topic.

    Attributes:
        unreadable: Why the topic's publishers cannot be understood; empty if they can, or there are none.
    """

    def __init__(self, name: str, settings: SupervisorSettings, mount: Mount | None = None) -> None:
        super().__init__(name, settings.scan_timeout, settings)
        self.unreadable = ""
        self._given_mount = mount
        self._static_mount: Mount | None = None
        self._reader = SweepReader(Band(settings.min_height, settings.max_height))
        self._is_dead = self._reads_clouds = False
        self._read: tuple[Array, FieldOfView] | None = None

    @property
    def frame(self) -> str:
        """The frame of the last usable message."""
        return "" if self.message is None else messages.frame_name(self.message.header.frame_id)

    def hear(self, message: Any, now: Instant) -> None:
        """Take in a LaserScan or a PointCloud2."""
        self._is_dead, frame = is_dead(message), self.frame
        if self._is_dead:
            self.defect = f"The {self.name} holds no measurement. Check the lidar's power and window."
        elif self.accept(message, messages.stamp(message), now):
            self._read = None
            if self.frame != frame:
                self.forget_mount()

    @property
    def needs_warm_up(self) -> bool:
        """Whether clouds are arriving, and the code that reads them is not compiled yet."""
        return not self._reads_clouds and is_cloud(self.message)

    def warm_up(self) -> None:
        """Compile what reading this lidar on the move needs. Another thread may call this."""
        message = self.message or _ANY_SCAN
        SweepReader(Band(0.0, 1.0)).read(message, Mount(), (1.0, 0.0, 0.0))
        self._reads_clouds |= is_cloud(message)

    def forget_mount(self) -> None:
        """Look the mount up again, since the static transforms have changed."""
        self._static_mount = self._read = None

    def see(
        self, now: Instant, odometry: Odometry, transforms: TransformTree, taught: Lidar | None
    ) -> tuple[Array, FieldOfView]:
        """Give the returns as seen from the odometry's last pose, and the view; or raise `Standstill`."""
        if self.unreadable:
            raise Standstill(Status.UNSUITABLE_SENSOR, self.unreadable)
        self.require(now, Status.NO_SCAN, Status.DEAD_SCAN if self._is_dead else Status.STALE_SCAN)
        if self.needs_warm_up:
            raise Standstill(Status.NO_SCAN, "The code that reads point clouds is being compiled.")
        if self._read is None:
            mount = self._mount(odometry.base_frame, transforms, taught)
            self._read = self._reader.read(
                self.message, mount, odometry.velocity_until(self.time + _USUAL_SWEEP)
            )
        points, view = self._read
        x, y, yaw = relative_pose(odometry.message, odometry.pose_at(self.time))
        # As complex numbers this takes two array operations, a tenth of what `transform_points` costs.
        moved = np.ascontiguousarray(points).view(complex) * cmath.rect(1.0, yaw) + complex(x, y)
        return moved.view(float), view

    def _mount(self, base: str, transforms: TransformTree, taught: Lidar | None) -> Mount:
        if mount := self._given_mount or self._static_mount:
            return mount
        if mount := transforms.mount(base, self.frame, messages.stamp(self.message)):
            self._static_mount = mount if transforms.latest(base, self.frame) == math.inf else None
            return mount
        if taught and taught.mount and taught.frame == self.frame:
            return taught.mount
        raise Standstill(Status.UNKNOWN_MOUNT, unknown_mount(base, self.frame))


def unknown_mount(base: str, lidar: str) -> str:
    """Say that nothing tells where the lidar sits, and how to tell it."""
    return (
        f"No transform joins {base!r} and {lidar!r}. Publish one or, for the lidar on `scan`,"
        " set lidar_mount to [x, y, z, roll, pitch, yaw]."
    )
