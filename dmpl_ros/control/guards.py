"""Checks that observations make sense, and that driving gets somewhere."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.errors import DmplError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.geometry import Pose, as_velocity
from dmpl_ros.observation import Observation

_FIRST_PERIOD = 0.05
_LONGEST_STEP_S = 2.0
# Beyond what the robot can have driven, in metres and radians. A held pose may be this old.
_JUMP_DISTANCE = 0.25
_JUMP_ANGLE = 0.4
_LONGEST_HOLD_S = 0.6
_LEAST_PROGRESS = 0.03


def checked(observation: Observation, features: FeatureSet) -> Observation:
    """Give the observation in plain floats, so that nothing is compiled twice, or raise `Standstill`."""
    try:
        (x, y, yaw), velocity, points = (
            map(float, observation.pose),
            as_velocity(observation.twist),
            observation.points,
        )
        if points is not None:
            points = np.array(points, float, order="C") if len(points) else np.empty((0, 2))
            if points.shape[1:] != (2,):
                raise ValueError(f"points has shape {points.shape}")
        time, age = float(observation.time), max(float(observation.age), 0.0)
    except (TypeError, ValueError) as error:
        raise DmplError(
            f"an observation needs pose=(x, y, yaw), twist=(v, w) or (vx, vy, w), and (N, 2) points: {error}"
        ) from error
    if not math.isfinite(x + y + yaw + sum(velocity) + time + age):
        raise Standstill(Status.INVALID_ODOMETRY, "The pose, the speed or the time is not a finite number.")
    if observation.correction is not None and not math.isfinite(sum(observation.correction)):
        raise Standstill(Status.INVALID_ODOMETRY, "The localiser's pose is not a finite number.")
    if points is None and features.needs_points:
        raise Standstill(Status.NO_SCAN, f"A {features.name} model needs a scan.")
    if observation.vehicles is None and features.needs_vehicles:
        raise Standstill(Status.STALE_VEHICLES, f"A {features.name} model needs a list of the other cars.")
    twist = velocity if len(observation.twist) == 3 else velocity[::2]
    return Observation(
        time, (x, y, yaw), twist, points, observation.view, observation.vehicles, age, observation.correction
    )


class Continuity:
    """Notices when the clock or the odometry jumps.

    Attributes:
        paused: Whether steps may have been skipped since the last observation.
    """

    def __init__(self) -> None:
        self._last: tuple[float, Pose] | None = None
        self._moved_at = 0.0
        self.paused = False

    def elapsed(self, observation: Observation, speed: float, turn_rate: float) -> float:
        """Give the seconds since the last step, or raise `Standstill` if the robot moved faster than this."""
        last, paused, pose = self._last, self.paused, observation.pose
        self._last, self.paused = (observation.time, pose), False
        stamp = observation.time - observation.age
        if last is None:
            self._moved_at = stamp
            return _FIRST_PERIOD
        elapsed = observation.time - last[0]
        if elapsed < 0 or (elapsed > _LONGEST_STEP_S and not paused):
            raise Standstill(Status.CLOCK_JUMP, f"The clock jumped by {elapsed:+.2f} s.")
        if pose != last[1]:
            # Half as fast again as any command: wheels overshoot and stamps jitter.
            interval = 1.5 * max(min(stamp - self._moved_at, _LONGEST_HOLD_S), min(elapsed, _LONGEST_STEP_S))
            self._moved_at = stamp
            distance, angle = (
                math.dist(pose[:2], last[1][:2]),
                abs(math.remainder(pose[2] - last[1][2], math.tau)),
            )
            if distance > _JUMP_DISTANCE + speed * interval or angle > _JUMP_ANGLE + turn_rate * interval:
                raise Standstill(
                    Status.ODOMETRY_JUMP, f"Odometry jumped by {distance:.2f} m and {angle:.2f} rad."
                )
        return _FIRST_PERIOD if paused else max(elapsed, 1e-6)


class ProgressChecker:
    """Notices a robot that is told to drive and gets nowhere."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self.reset()

    def reset(self) -> None:
        """Begin counting afresh."""
        self._best, self._place, self._waited = -math.inf, (math.inf, math.inf), 0.0

    def along_path(self, covered: float, elapsed: float) -> None:
        """Count `covered` metres as progress if they are more than ever before."""
        if gained := covered > self._best + _LEAST_PROGRESS:
            self._best = covered
        self._wait(gained, elapsed)

    def anywhere(self, place: tuple[float, float], elapsed: float) -> None:
        """Count leaving the last `place` as progress."""
        if gained := math.dist(place, self._place) > 3 * _LEAST_PROGRESS:
            self._place = place
        self._wait(gained, elapsed)

    def _wait(self, gained: bool, elapsed: float) -> None:
        self._waited = 0.0 if gained else self._waited + elapsed
        if self._waited > self._patience:
            raise Standstill(
                Status.NO_PROGRESS,
                f"No progress for {self._patience:g} s. The robot may be stuck, its base may not be getting "
                "commands, or a demonstration is needed here.",
            )
