"""A penalty on getting nowhere. It says nothing about motion that keeps up the teacher's slowest pace."""

from collections.abc import Callable

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array

_ENOUGH = 0.7


class Headway(Critic):
    """Takes `idle_cost` off a step that gains no ground along the course, and more if it loses some.

    Args:
        pace: The teacher's slow speed.
        errors: Gives the (T, K) headings of the present rollouts, relative to the course.
    """

    def __init__(self, setup: Setup, pace: float, errors: Callable[[], Array]) -> None:
        self._motion, self._cost, self._pace, self._errors = (
            setup.motion,
            setup.settings.idle_cost,
            pace,
            errors,
        )

    def add_scores(self, now: Situation, rollouts: Rollouts, scores: Array) -> None:
        enough = _ENOUGH * min(self._pace, self._motion.limits.max_speed)
        _charge(scores, self._motion.velocities(rollouts.actions), self._errors(), self._cost, enough)


@compiled
def _charge(scores: Array, velocities: Array, errors: Array, cost: float, enough: float) -> None:
    for t in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            cos, sin = cos_sin(errors[t, k])
            gained = velocities[0, t, k] * cos - velocities[1, t, k] * sin
            scores[t, k] -= cost * max(1 - gained / enough, 0.0)
