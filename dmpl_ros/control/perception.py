"""From an observation as it is handed in to the one that the features see."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.obstacles import NO_POINTS, Obstacles
from dmpl_ros.control.progress import RouteProgress
from dmpl_ros.errors import DmplError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.geometry import Pose, as_pose, as_velocity, compose, compose_pose, relative
from dmpl_ros.observation import Observation, next_course

IDENTITY = (0.0, 0.0, 0.0)


def as_floats(observation: Observation) -> Observation:
    """Accept lists, integers and arrays of any precision, so that nothing is compiled twice."""
    try:
        (x, y, yaw), (v, _, w) = map(float, observation.pose), as_velocity(observation.twist)
        points = observation.points
        if points is not None:
            points = np.array(points, float, order="C") if len(points) else NO_POINTS
            if points.shape[1:] != (2,):
                raise ValueError(f"points has shape {points.shape}")
        time, age = float(observation.time), max(float(observation.age), 0.0)
    except (TypeError, ValueError) as error:
        raise DmplError(
            f"an observation needs pose=(x, y, yaw), twist=(v, w) and (N, 2) points: {error}"
        ) from error
    view, vehicles, correction = observation.view, observation.vehicles, observation.correction
    return Observation(time, (x, y, yaw), (v, w), points, view, vehicles, age, correction)


class Perception:
    """Moves observations into the model's frame, masks the robot's body, and adds progress and course.

    Attributes:
        seen: The last result.
        frame: The pose of odometry's frame in the model's; None where they are the same.
        anchor: The pose of the corrected odometry frame in the model's, once a route has been laid.
    """

    def __init__(self) -> None:
        self.seen: Observation | None = None
        self.frame: Pose | None = None
        self.anchor: Pose | None = None

    def see(
        self,
        raw: Observation,
        features: FeatureSet,
        obstacles: Obstacles,
        route: RouteProgress | None,
        anchored: bool,
    ) -> Observation:
        """Take in one observation, or raise `Standstill` if `features` cannot use it."""
        if raw.correction is not None and not math.isfinite(sum(raw.correction)):
            raise Standstill(Status.INVALID_ODOMETRY, "The localiser's pose is not a finite number.")
        if raw.points is None and features.needs_points:
            raise Standstill(Status.NO_SCAN, f"A {features.name} model needs a scan.")
        if raw.vehicles is None and features.needs_vehicles:
            raise Standstill(
                Status.STALE_VEHICLES, f"A {features.name} model needs a list of the other cars."
            )

        self.frame, pose, vehicles = raw.correction, raw.pose, raw.vehicles
        if route and anchored:
            corrected = raw.correction or IDENTITY
            if self.anchor is None:
                beginning = route.route.spine.poses[0]
                self.anchor = as_pose(compose(beginning, relative(compose_pose(corrected, pose), IDENTITY)))
            self.frame = compose_pose(self.anchor, corrected)
        if self.frame is not None:
            pose = compose_pose(self.frame, pose)
            if vehicles is not None:
                vehicles = np.hstack([compose(self.frame, vehicles[:, :3]), vehicles[:, 3:]])

        points = obstacles.see(raw, pose)
        progress = route.update(pose) if route else None
        last = self.seen
        course = pose[2] if last is None or last.course is None else next_course(last.course, last.pose, pose)
        self.seen = Observation(
            raw.time, pose, raw.twist, points, raw.view, vehicles, raw.age, None, progress, course
        )
        if objection := features.objection(self.seen):
            raise Standstill(Status.UNSUITABLE_SENSOR, objection)
        return self.seen
