"""A penalty on standing still. The fit leaves the rows at rest out, but smoothing puts them back."""

from dmpl_ros.compiled import compiled
from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array

_IDLE_SHARE = 0.15


class Idling(Critic):
    """Takes up to `idle_cost` off each step that comes close to standing still."""

    def __init__(self, setup: Setup) -> None:
        self._motion, self._cost = setup.motion, setup.settings.idle_cost

    def add_scores(self, now: Situation, rollouts: Rollouts, scores: Array) -> None:
        if self._cost:
            limits, velocities = self._motion.limits, self._motion.velocities(rollouts.actions)
            _charge(scores, velocities, self._cost, max(limits.top_speed, 1e-6), limits.max_turn_rate)


@compiled
def _charge(scores: Array, velocities: Array, cost: float, top_speed: float, top_turn_rate: float) -> None:
    per_v, per_w = 1 / (_IDLE_SHARE * top_speed), 1 / (_IDLE_SHARE * top_turn_rate)
    for t in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            speed = max(abs(velocities[0, t, k]), abs(velocities[1, t, k]))
            scores[t, k] -= cost * max(1 - max(per_v * speed, per_w * abs(velocities[2, t, k])), 0.0)
