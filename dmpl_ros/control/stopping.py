"""The last check of every command: the robot must still be able to stop clear of everything."""

import math
from collections.abc import Sequence

from dmpl_ros.control.critics.base import Critic
from dmpl_ros.control.decision import BLOCKED, Standstill
from dmpl_ros.control.obstacles.memory import DOUBTFUL, LONE, SURE
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import AT_REST, Array, Velocity, as_velocity

# A robot that is already braking may use up this share of the margin before it is stopped dead, since
# noise in the scan would otherwise end many ordinary stops with a jolt.
_BRAKING_MARGIN = 0.5
_GENTLER_STEPS = (1 / 3, 2 / 3)


class StopCheck:
    """Gives the command nearest to the wanted one that leaves room to stop.

    Attributes:
        coasting: The fastest that the base can still be moving, if it brakes no harder than was shown.
            None if it has to be taken from odometry.
    """

    def __init__(self, setup: Setup) -> None:
        self._motion, self._obstacles = setup.motion, setup.obstacles
        self.coasting: Velocity | None = None

    def forget(self) -> None:
        """Note that somebody else may have driven the base."""
        self.coasting = None

    def follow(self, sent: Velocity, elapsed: float) -> None:
        """Note the command that a step has ended with."""
        self.coasting = self._at_least(sent, self.coasting or AT_REST, elapsed)

    def allowed(
        self, now: Situation, wanted: Array, last: Array, critics: Sequence[Critic], latency: float
    ) -> Array:
        """Give `wanted`, or a slower action that may follow `last`, or raise `Standstill`."""
        if self.coasting is None:
            self.coasting = self._plausible(as_velocity(now.observation.twist))

        def can_stop(action: Array, doubt: int = LONE, margin: float = 1.0) -> bool:
            sent = as_velocity(self._motion.velocities(action).tolist())
            moving = self._at_least(sent, self.coasting or AT_REST, now.elapsed)
            # `now.pose` allows for the latency at the commanded speed, which the base may be above.
            excess = 1 - math.hypot(*sent[:2]) / speed if (speed := math.hypot(*moving[:2])) else 0.0
            paths, times = self._motion.stopping_paths(now.pose, moving, now.elapsed + excess * latency)
            if len(self._obstacles) and self._obstacles.free_steps(
                now.pose, paths, doubt, margin
            ).min() < len(times):
                return False
            return all(each.allows_stop(now, paths, times) for each in critics)

        if not (len(self._obstacles) or critics) or can_stop(wanted):
            return wanted
        braking = self._motion.braked(last, now.elapsed)
        for share in _GENTLER_STEPS:
            if can_stop(slower := wanted + share * (braking - wanted)):
                return slower
        if self._motion.is_at_rest(braking) or not can_stop(braking, SURE, _BRAKING_MARGIN):
            raise Standstill(*BLOCKED)
        # A lone return that appears too near to stop for is nearly always a speck. The next scan will tell.
        is_speck = not can_stop(braking) and can_stop(last, DOUBTFUL)
        return last if is_speck else braking

    def _at_least(self, sent: Velocity, coasting: Velocity, elapsed: float) -> Velocity:
        """Give the faster of a command and what is left of `coasting`, for travel and for turning."""
        limits, speed = self._motion.limits, math.hypot(*coasting[:2])
        left, turning = speed - limits.braking * elapsed, abs(coasting[2]) - limits.turn_braking * elapsed
        vx, vy, w = sent
        if left > math.hypot(vx, vy):
            vx, vy = coasting[0] * left / speed, coasting[1] * left / speed
        return vx, vy, math.copysign(turning, coasting[2]) if turning > abs(w) else w

    def _plausible(self, measured: Velocity) -> Velocity:
        """Odometry's speeds have spikes, and a person may drive faster than the lessons did."""
        limits, (vx, vy, w) = self._motion.limits, measured
        speed, turn_rate = 2 * limits.top_speed, limits.max_turn_rate
        return min(max(vx, -speed), speed), min(max(vy, -speed), speed), min(max(w, -turn_rate), turn_rate)
