"""A base that also moves sideways, on mecanum wheels or on legs."""

from collections.abc import Sequence

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.geometry import Array
from dmpl_ros.motion.base import MotionModel, Range
from dmpl_ros.motion.limits import Limits
from dmpl_ros.motion.shown import peak

# A teacher who hardly moved sideways has not shown that stepping back onto the route is wrong.
_LEAST_SIDEWAYS_SHARE = 0.25


class Omnidirectional(MotionModel):
    """Its actions are the forward speed, the turn rate and the leftward speed."""

    name = "omni"
    actions = ("v", "w", "vy")

    def with_own_limits(self, drives: Sequence[Demonstration]) -> Limits:
        limits = self.limits
        sideways = max(peak(np.abs(each.velocity[:, 1])) for each in drives)
        least = _LEAST_SIDEWAYS_SHARE * max(sideways, limits.top_speed)
        return limits._replace(
            min_speed=min(limits.min_speed, -least),
            max_speed=max(limits.max_speed, least),
            max_sideways_speed=max(sideways, least),
        )

    def _other_ranges(self) -> list[Range]:
        limits = self.limits
        return [
            Range(-limits.max_turn_rate, limits.max_turn_rate, limits.max_turn_acceleration),
            Range(-limits.max_sideways_speed, limits.max_sideways_speed, limits.max_acceleration),
        ]

    def velocities(self, actions: Array) -> Array:
        return actions.take((0, 2, 1), axis=0)

    def actions_for(self, velocities: Array) -> Array:
        return velocities.take((0, 2, 1), axis=0)
