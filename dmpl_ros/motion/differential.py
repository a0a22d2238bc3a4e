"""A base that drives forwards or backwards and turns on the spot: the unicycle."""

import math

import numpy as np

from dmpl_ros.geometry import Array
from dmpl_ros.motion.base import MotionModel, Range


class Differential(MotionModel):
    """Its actions are the speed and the turn rate. A turning radius, if it has one, ties the two."""

    name = "differential"
    actions = ("v", "w")

    def _other_ranges(self) -> list[Range]:
        return [
            Range(-self.limits.max_turn_rate, self.limits.max_turn_rate, self.limits.max_turn_acceleration)
        ]

    def velocities(self, actions: Array) -> Array:
        velocities = np.zeros((3, *actions.shape[1:]))
        velocities[::2] = actions
        return velocities

    def actions_for(self, velocities: Array) -> Array:
        return velocities[::2].copy()

    def constrain(self, actions: Array, last: Array, step: float) -> None:
        super().constrain(actions, last, step)
        if self.sharpest < math.inf:
            most = self.sharpest * np.abs(actions[0])
            actions[1].clip(-most, most, out=actions[1])
