"""Driving one leg of a manoeuvre: a turn on the spot, or an arc to a place, forwards or backwards."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.control.following.tracking import turning
from dmpl_ros.control.situation import Situation
from dmpl_ros.geometry import Array, Pose, relative_pose
from dmpl_ros.motion.base import MotionModel

_ARRIVED = 0.01
# The last centimetres are driven at this speed, in m/s, plus what covers the rest in this many seconds.
_FINAL_SPEED, _FINAL_TIME = 0.04, 0.3
_EASY_BRAKING = 0.7
# Nearer than this, in metres, the bearing to the end is mostly noise.
_LEAST_AIMING = 0.12


class Leg(NamedTuple):
    """Goes to `end` at up to `speed`, which is negative in reverse.

    A speed of zero is a turn on the spot. Its yaw is not wrapped, so it says which way round to turn.
    """

    end: Pose
    speed: float

    def action(self, now: Situation, motion: MotionModel, turned: float) -> Array | None:
        """Give what to do now; None once the leg is done. `turned` is the robot's yaw, not wrapped."""
        if not self.speed:
            if now.action[0]:
                return motion.braked(now.action, now.elapsed)
            return turning(self.end[2] - turned, motion, now.elapsed)
        ahead, left, _ = relative_pose(now.pose, self.end)
        sign, limits, distance = math.copysign(1.0, self.speed), motion.limits, math.hypot(ahead, left)
        if sign * ahead < _ARRIVED:
            return None
        curvature = 2 * left / max(distance, _LEAST_AIMING) ** 2
        speed = min(
            abs(self.speed),
            math.sqrt(2 * _EASY_BRAKING * limits.braking * distance),
            _FINAL_SPEED + distance / (_FINAL_TIME + now.elapsed),
            limits.max_turn_rate / (abs(curvature) + 1e-9),
        )
        wanted = motion.actions_for(np.array([sign * speed, 0.0, sign * speed * curvature]))
        is_ready = sign * now.action[0] > 0 or motion.preparation(now.action, wanted) <= now.elapsed
        return wanted if is_ready else motion.slowed(wanted, 0.0)


class Manoeuvre:
    """Legs that are driven one after another, by a robot that begins at `yaw`."""

    def __init__(self, legs: list[Leg], yaw: float) -> None:
        self._legs, self._yaw = legs, yaw

    def action(self, now: Situation, motion: MotionModel) -> Array | None:
        """Give what to do now; None once all legs are done."""
        self._yaw += math.remainder(now.pose[2] - self._yaw, math.tau)
        while self._legs:
            if (action := self._legs[0].action(now, motion, self._yaw)) is not None:
                return action
            self._legs.pop(0)
        return None


def stopping_distance(speed: float, motion: MotionModel) -> float:
    """Give the metres in which a leg comes to rest from `speed`."""
    return speed * speed / (2 * _EASY_BRAKING * motion.limits.braking)
