"""MPPI's control cost: a guide is the prior, and the other critics have to earn any departure from it."""

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array

# Departing from the guide by a whole spread costs this much, in nats.
_COST = 200.0


class ControlCost(Critic):
    """A quadratic cost on how far each action is from the guide's."""

    def __init__(self) -> None:
        self._guide, self._spread = np.empty((0, 0, 1)), np.empty(0)

    def centre_on(self, guide: Array, spread: Array, last: Array, setup: Setup) -> None:
        """Take the (A, T) `guide`, as far as it can follow the `last` action, and its (A,) `spread`."""
        self._guide, self._spread = guide[:, :, None].copy(), spread
        setup.motion.constrain(self._guide, last, setup.settings.step)

    def add_scores(self, now: Situation, rollouts: Rollouts, scores: Array) -> None:
        _charge(scores, rollouts.actions, self._guide, self._spread)


@compiled
def _charge(scores: Array, actions: Array, guide: Array, spread: Array) -> None:
    for axis in range(len(actions)):
        weight = _COST / (spread[axis] ** 2 + 1e-12)
        for t in range(scores.shape[0]):
            for k in range(scores.shape[1]):
                scores[t, k] -= weight * (actions[axis, t, k] - guide[axis, t, 0]) ** 2
