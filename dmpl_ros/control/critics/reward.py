"""The learned reward."""

from collections.abc import Callable

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array
from dmpl_ros.model.samples import action_columns

States = Callable[[Situation, Rollouts], tuple[Array, Array]]
"""Gives the (S, T, K) states of rollouts, and their (A, T, K) actions as the reward is to see them."""


class LearnedReward(Critic):
    """Scores each step by log R(s, a) - state_factor * log R(s)."""

    def __init__(self, setup: Setup, states: States) -> None:
        self._model, self._states, self._factor = setup.model, states, setup.settings.state_factor
        self._action_rows = np.array(action_columns(setup.model.features, setup.motion), np.int64)

    def add_scores(self, now: Situation, rollouts: Rollouts, scores: Array) -> None:
        states, actions = self._states(now, rollouts)
        if states.shape != (self._model.experience.states, *scores.shape):
            raise DmplError(f"the {self._model.features.name} features gave states of shape {states.shape}")
        columns = _columns(np.ascontiguousarray(states, float), actions, self._action_rows)
        scores += self._model.reward.score(columns, self._factor).reshape(scores.shape)


@compiled
def _columns(states: Array, actions: Array, action_rows: Array) -> Array:
    columns = np.empty((len(states) + len(action_rows), states[0].size))
    for row in range(len(columns)):
        source = (states[row] if row < len(states) else actions[action_rows[row - len(states)]]).ravel()
        for i in range(len(source)):
            columns[row, i] = source[i]
    return columns
