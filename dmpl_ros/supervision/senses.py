"""From the latest messages to an `Observation`, or to the reason why there can be none."""

import cmath
import math
from bisect import bisect_left
from collections import deque
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.geometry import Array, Pose, as_pose, wrap
from dmpl_ros.lidar import Mount
from dmpl_ros.model.model import Model
from dmpl_ros.observation import VEHICLE_COLUMNS, Observation
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.localiser import odometry_origin
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings

# Simulated time may run slowly, and inputs with it; but no slower than this.
SLOWEST_CLOCK = 0.2
# A stamp further back than this is a restarted source, not a message out of order.
REORDERING = 1.0
# AMCL publishes only after the robot has moved, so its silence counts only over some distance.
UNCORRECTED_DISTANCE = 1.0


class Instant(NamedTuple):
    """One moment on both clocks, in seconds."""

    ros: float
    steady: float


class Input:
    """The last usable message of one topic.

    Attributes:
        time: When it was measured, in ROS time.
        defect: What was wrong with the messages since then, if any came.
    """

    def __init__(self, name: str, timeout: float, settings: SupervisorSettings) -> None:
        self.name, self._timeout, self._settings = name, timeout, settings
        self.message: Any = None
        self.time = -math.inf
        self.defect = ""
        self._arrival = Instant(-math.inf, -math.inf)

    @property
    def heard(self) -> bool:
        """Whether anything has arrived, usable or not."""
        return self.message is not None or bool(self.defect)

    def accept(self, message: Any, now: Instant) -> bool:
        """Keep `message` unless its stamp shows that it is old."""
        stamp = messages.stamp(message)
        if not (self._settings.trust_stamps and stamp > 0):
            stamp = now.ros
        elif abs(now.ros - stamp) > self._settings.max_delay:
            self.defect = clock_mismatch(self.name, now.ros - stamp)
            return False
        elif 0 <= self.time - stamp < REORDERING:
            self.defect = f"The stamps of the {self.name} do not advance."
            return False
        self.message, self.time, self.defect, self._arrival = message, stamp, "", now
        return True

    def silence(self, now: Instant) -> float:
        """Give the seconds since the last usable message arrived."""
        return max(now.ros - self._arrival.ros, (now.steady - self._arrival.steady) * SLOWEST_CLOCK)

    def require(self, now: Instant, missing: Status, stale: Status) -> None:
        """Raise `Standstill` unless the message is fresh."""
        if not self.heard:
            raise Standstill(missing, f"No {self.name} has arrived.")
        if self.silence(now) > self._timeout:
            raise Standstill(stale, self.defect or f"No {self.name} for more than {self._timeout:g} s.")


def clock_mismatch(name: str, lag: float) -> str:
    """Explain stamps that are `lag` seconds behind this computer's ROS time."""
    if abs(lag) > 1e8:
        wanted = "true" if lag > 0 else "false"
        return f"The {name} is stamped by another clock. Set use_sim_time:={wanted}."
    side = "behind" if lag > 0 else "ahead of"
    return f"The {name} is stamped {abs(lag):.1f} s {side} this computer's clock. Synchronise the clocks."


class Senses:
    """Holds what the robot has reported. It is told the time and reads no clock."""

    def __init__(self, settings: SupervisorSettings) -> None:
        self._settings = settings
        self._transforms = TransformTree()
        self._mounts: dict[tuple[str, str], Mount | None] = {}
        self.forget()

    def forget(self) -> None:
        """Drop everything that has a time, as after a jump of the clock."""
        settings = self._settings
        self.odometry = Input("odometry", settings.odom_timeout, settings)
        self.scan = Input("scan", settings.scan_timeout, settings)
        self.vehicles = Input("list of vehicles", settings.scan_timeout, settings)
        self._scan_is_dead = False
        self._returns: Array | None = None
        self._history: deque[tuple[float, Pose]] = deque(maxlen=1000)
        self._tracker = messages.VehicleTracker()
        self._cars: Array = np.empty((0, len(VEHICLE_COLUMNS)))
        self._fix: Any = None
        self._correction: tuple[Pose, Pose, float] | None = None

    def hear_odometry(self, message: Any, now: Instant) -> None:
        """Take in an Odometry."""
        if self.odometry.accept(message, now):
            pose = messages.pose(message)
            if math.isfinite(sum(pose)):
                self._history.append((self.odometry.time, pose))

    def hear_scan(self, message: Any, now: Instant) -> None:
        """Take in a LaserScan."""
        self._scan_is_dead = messages.scan_is_dead(message)
        if self._scan_is_dead:
            self.scan.defect = "The scan holds no measurement. Check the lidar's power and window."
        elif self.scan.accept(message, now):
            self._returns = None

    def hear_vehicles(self, message: Any, now: Instant) -> None:
        """Take in a MarkerArray of other cars."""
        self.vehicles.accept(message, now)
        self._cars = self._tracker.update(message, now.ros)

    def hear_localiser(self, message: Any) -> None:
        """Take in a stamped pose from a localiser."""
        if math.isfinite(sum(messages.pose(message))):
            self._fix, self._correction = message, None

    def hear_transforms(self, message: Any) -> None:
        """Take in a TFMessage of static transforms."""
        self._transforms.add(message)
        self._mounts.clear()
        self._returns = None

    @property
    def odometry_frame(self) -> str:
        """The frame of the odometry's poses; empty until one has arrived."""
        return _frame(self.odometry.message)

    @property
    def base_frame(self) -> str:
        """The robot's own frame, as the odometry names it."""
        return (self.odometry.message and self.odometry.message.child_frame_id) or "base_link"

    @property
    def pose(self) -> Pose | None:
        """The last finite pose from odometry."""
        return self._history[-1][1] if self._history else None

    @property
    def localiser_frame(self) -> str:
        """The frame of the localiser's poses; empty until one has arrived."""
        return _frame(self._fix)

    def observe(self, now: Instant, model: Model, localised: bool) -> Observation:
        """Give what `model` needs to know, or raise `Standstill`."""
        self.odometry.require(now, Status.NO_ODOMETRY, Status.STALE_ODOMETRY)
        pose = messages.pose(self.odometry.message)
        if not math.isfinite(sum(pose)):
            raise Standstill(
                Status.INVALID_ODOMETRY, "The odometry's pose is not finite, or has no rotation."
            )
        points = view = None
        if mount := self._usable_mount(now, model):
            points, view = self._points(mount, pose), messages.scan_view(self.scan.message, mount)
        return Observation(
            time=now.ros,
            pose=pose,
            twist=messages.twist(self.odometry.message),
            points=points,
            view=view,
            vehicles=self._vehicles(now) if model.features.needs_vehicles else None,
            age=max(now.ros - self.odometry.time, 0.0),
            correction=self._localiser_correction(now, pose) if localised else None,
        )

    def _points(self, mount: Mount, pose: Pose) -> Array:
        """Give the scan's returns as seen from `pose`. The robot has moved since the scan."""
        if self._returns is None:
            self._returns = messages.scan_points(self.scan.message, mount).view(complex)
        x, y, yaw = self._pose_at(self.scan.time)
        # As complex numbers this takes two array operations, a tenth of what `transform_points` costs.
        shift = complex(x - pose[0], y - pose[1]) * cmath.rect(1.0, -pose[2])
        return (self._returns * cmath.rect(1.0, yaw - pose[2]) + shift).view(float)

    def _usable_mount(self, now: Instant, model: Model) -> Mount | None:
        """Give the mount of a fresh scan; None if there is none and the robot may do without."""
        required = self._settings.require_scan
        if required is None:
            required = model.lidar is not None or self.scan.heard
        try:
            self.scan.require(
                now, Status.NO_SCAN, Status.DEAD_SCAN if self._scan_is_dead else Status.STALE_SCAN
            )
            return self._mount(model)
        except Standstill:
            if required or model.features.needs_points:
                raise
            return None

    def _mount(self, model: Model) -> Mount:
        if self._settings.lidar_mount:
            return Mount(*self._settings.lidar_mount)
        base, lidar = frames = self.base_frame, _frame(self.scan.message)
        if frames not in self._mounts:
            self._mounts[frames] = self._transforms.mount(*frames)
        remembered = model.lidar.mount if model.lidar and model.lidar.frame == lidar else None
        if mount := self._mounts[frames] or remembered:
            return mount
        raise Standstill(Status.UNKNOWN_MOUNT, unknown_mount(base, lidar))

    def _vehicles(self, now: Instant) -> Array:
        self.vehicles.require(now, Status.STALE_VEHICLES, Status.STALE_VEHICLES)
        return self._cars

    def _localiser_correction(self, now: Instant, pose: Pose) -> Pose:
        if self._fix is None:
            raise Standstill(Status.STALE_LOCALISER, "No pose has arrived from the localiser.")
        if self._correction is None:
            stamp = messages.stamp(self._fix) if self._settings.trust_stamps else 0.0
            then = self._pose_at(stamp) if stamp else pose
            self._correction = as_pose(odometry_origin(messages.pose(self._fix), then)), then, now.ros
        correction, then, time = self._correction
        overdue = now.ros - time > self._settings.localiser_timeout
        if overdue and math.dist(pose[:2], then[:2]) > UNCORRECTED_DISTANCE:
            raise Standstill(Status.STALE_LOCALISER, "The localiser has fallen silent while the robot moved.")
        return correction

    def _pose_at(self, time: float) -> Pose:
        """Interpolate the odometry, and carry it on for at most one interval past its last pose."""
        after = min(bisect_left(self._history, time, key=itemgetter(0)), len(self._history) - 1)
        (start, first), (end, second) = self._history[max(after - 1, 0)], self._history[after]
        share = min((time - start) / (end - start), 2.0) if end > start else 1.0
        return (
            first[0] + share * (second[0] - first[0]),
            first[1] + share * (second[1] - first[1]),
            first[2] + share * wrap(second[2] - first[2]),
        )


def unknown_mount(base: str, lidar: str) -> str:
    """Say that nothing tells where the lidar sits, and how to tell it."""
    return (
        f"No static transform joins {base!r} and {lidar!r}. Publish one,"
        " or set lidar_mount to [x, y, z, roll, pitch, yaw]."
    )


def _frame(message: Any) -> str:
    return "" if message is None else messages.frame_name(message.header.frame_id)
