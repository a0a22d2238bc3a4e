"""A car: the kinematic bicycle, with its pose at the middle of the rear axle."""

import math
from collections.abc import Sequence

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.geometry import Array
from dmpl_ros.motion.base import MotionModel, Range
from dmpl_ros.motion.limits import Limits
from dmpl_ros.motion.shown import peak

# A straight drive shows no steering, and the car still has to steer. In radians, and radians a second.
_LEAST_ANGLE, _LEAST_RATE = 0.15, 0.5
# Below this share of the top speed, the turn rate says little about the steering angle.
_TELLING_SPEED = 0.15
# A car that is held to the very angle of its lesson has no way to tighten a bend that it is running wide of.
_HEADROOM = 1.15


class Ackermann(MotionModel):
    """Its actions are the speed v and the steering angle, and it turns at v tan(steering) / wheelbase."""

    name = "ackermann"
    actions = ("v", "steering")

    def with_own_limits(self, drives: Sequence[Demonstration]) -> Limits:
        angles = [self.demonstrated(each)[:, 1] for each in drives]
        rates = np.concatenate([np.abs(each[4:] - each[:-4]) / (4 * SAMPLE_PERIOD) for each in angles])
        return self.limits._replace(
            max_steering_angle=max(_LEAST_ANGLE, *(_HEADROOM * peak(np.abs(each)) for each in angles)),
            max_steering_rate=float(rates.max(initial=_LEAST_RATE)),
        )

    def demonstrated(self, drive: Demonstration) -> Array:
        speed, angle = super().demonstrated(drive).T
        if drive.steering is not None:
            return np.column_stack([speed, drive.steering])
        telling = np.flatnonzero(np.abs(speed) >= _TELLING_SPEED * np.abs(speed).max())
        return np.column_stack([speed, np.interp(np.arange(len(speed)), telling, angle[telling])])

    def _other_ranges(self) -> list[Range]:
        lock = min(self.limits.max_steering_angle or math.pi / 2, math.atan(self.wheelbase * self.sharpest))
        self.sharpest = math.tan(lock) / self.wheelbase
        return [Range(-lock, lock, self.limits.max_steering_rate)]

    def velocities(self, actions: Array) -> Array:
        return np.array([actions[0], 0.0 * actions[0], actions[0] * np.tan(actions[1]) / self.wheelbase])

    def actions_for(self, velocities: Array) -> Array:
        speed, _, turn_rate = velocities
        return np.array([speed, np.arctan2(self.wheelbase * turn_rate * np.sign(speed), np.abs(speed))])

    def slowed(self, action: Array, share: float) -> Array:
        return action * (share, 1.0)

    def with_steering_bias(self, action: Array, curvature: float) -> Array:
        return np.array([action[0], math.atan(math.tan(action[1]) + curvature * self.wheelbase)])

    def steering(self, action: Array) -> float:
        return float(action[1])

    def preparation(self, last: Array, wanted: Array) -> float:
        """The wheels are turned first, as a driver does between the legs of a three-point turn."""
        return float(abs(min(max(wanted[1], self.low[1]), self.high[1]) - last[1]) / self.rate[1])
