"""From the latest messages to an `Observation`, or to the reason why there can be none."""

import math
from typing import Any

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.geometry import Array
from dmpl_ros.lidar import Mount, Views, each_view
from dmpl_ros.model.model import Model
from dmpl_ros.observation import VEHICLE_COLUMNS, Observation
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.inputs import Input
from dmpl_ros.supervision.lidars import LidarInput
from dmpl_ros.supervision.odometry import Odometry
from dmpl_ros.supervision.outside_localiser import OutsideLocaliser


class Senses:
    """Holds what the robot has reported. It is told the time and reads no clock.

    Attributes:
        lidars: One for each of the settings' `scan_topics`.
    """

    def __init__(self, settings: SupervisorSettings) -> None:
        self._settings, self._transforms = settings, TransformTree()
        self.odometry = Odometry(settings)
        self.localiser = OutsideLocaliser(settings, self.odometry, self._transforms)
        mount = Mount(*settings.lidar_mount) if settings.lidar_mount else None
        others = [LidarInput(f"scan on {topic}", settings) for topic in settings.scan_topics[1:]]
        self.lidars = [LidarInput("scan", settings, mount), *others]
        self.vehicles = Input("list of vehicles", settings.scan_timeout, settings)
        self._tracker = messages.VehicleTracker()
        self._cars: Array = np.empty((0, len(VEHICLE_COLUMNS)))

    def forget(self) -> None:
        """Drop everything that has a time, as after a jump of the clock."""
        for each in (self.odometry, self.vehicles, *self.lidars):
            each.forget()
        self.localiser.forget()
        self._tracker = messages.VehicleTracker()

    def hear_vehicles(self, message: Any, now: Instant) -> None:
        """Take in a MarkerArray of other cars."""
        self.vehicles.accept(message, math.nan, now)
        self._cars = self._tracker.update(message, now.ros)

    def hear_transforms(self, message: Any, static: bool) -> None:
        """Take in a TFMessage."""
        self._transforms.add(message, static)
        for lidar in self.lidars if static else ():
            lidar.forget_mount()

    def update(self, now: Instant) -> None:
        """Draw what follows from the transforms and poses that have arrived since the last step."""
        self.odometry.read_transforms(self._transforms, now)
        self.localiser.update(now)

    def observe(self, now: Instant, model: Model, localised: bool) -> Observation:
        """Give what `model` needs to know, or raise `Standstill`."""
        odometry = self.odometry
        odometry.require(now, Status.NO_ODOMETRY, Status.STALE_ODOMETRY)
        if not math.isfinite(sum(odometry.message)):
            raise Standstill(
                Status.INVALID_ODOMETRY, "The odometry's pose is not finite, or has no rotation."
            )
        points, view = self._see(now, model)
        if model.features.needs_vehicles:
            self.vehicles.require(now, Status.STALE_VEHICLES, Status.STALE_VEHICLES)
        return Observation(
            time=now.ros,
            pose=odometry.message,
            twist=odometry.twist,
            points=points,
            view=view,
            vehicles=self._cars if model.features.needs_vehicles else None,
            age=max(now.ros - odometry.time, 0.0),
            correction=self.localiser.correction(now) if localised else None,
        )

    def _see(self, now: Instant, model: Model) -> tuple[Array | None, Views | None]:
        """Merge the lidars. One that is not usable is left out only if the robot may do without it."""
        required, seen = self._settings.require_scan, []
        if required is None:
            first = self.lidars[0]
            required = bool(model.lidar or first.heard or first.unreadable or len(self.lidars) > 1)
        if required and model.lidar and (taught := len(each_view(model.lidar.view))) > len(self.lidars):
            raise Standstill(
                Status.UNSUITABLE_SENSOR,
                f"The model was taught with {taught} lidars. Name those beside `scan` in other_scans.",
            )
        for lidar in self.lidars:
            try:
                seen.append(lidar.see(now, self.odometry, self._transforms, model.lidar))
            except Standstill:
                if required or model.features.needs_points:
                    raise
        if len(seen) < 2:
            return seen[0] if seen else (None, None)
        return np.vstack([points for points, _ in seen]), [view for _, view in seen]
