"""From demonstrations to the weighted rows that a density is fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.geometry import Array
from dmpl_ros.model.experience import SNIPPET_PERIOD, SNIPPET_STEPS, Experience
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.rewards.centres import choose_centres

_LEAST_MOVING_ROWS = 5
_WEIGHT_AT_REST = 0.05


def without_idling(demonstrations: Sequence[Demonstration], kind: type[FeatureSet]) -> list[Demonstration]:
    """Drop the rows at rest: a robot that learned them would wait wherever its teacher did."""
    moving = [
        each.rows(each.moving | kind.waits(each))
        for each in demonstrations
        if each.moving.sum() >= _LEAST_MOVING_ROWS
    ]
    if not moving:
        names = ", ".join(each.source for each in demonstrations) or "no input"
        raise RecordingError(f"{names}: the robot does not move, so there is nothing to learn")
    return moving


def action_columns(features: FeatureSet, motion: MotionModel | type[MotionModel]) -> list[int]:
    """Give the positions, among the motion model's actions, of those that the density covers."""
    return [i for i in range(len(motion.actions)) if ("w" if i else "v") in features.actions]


class Samples(NamedTuple):
    """(N, D) states and actions, their (N,) weights, and the actions that came after each.

    Attributes:
        actions: (N, A) all of the motion model's, whether or not the features use each.
        last_rows: (N,) the index of the last row of each row's demonstration.
    """

    rows: Array
    weights: Array
    actions: Array
    last_rows: Array

    @classmethod
    def gather(
        cls,
        features: FeatureSet,
        motion: MotionModel,
        drives: Sequence[Demonstration],
        states: Sequence[Array],
    ) -> "Samples":
        """Join each drive's (N, S) states to its actions."""
        actions, lengths = (
            np.concatenate([motion.demonstrated(each) for each in drives]),
            [len(each.time) for each in drives],
        )
        last_rows = np.repeat(np.cumsum(lengths) - 1, lengths)
        return cls(*_weighted_rows(features, np.concatenate(states), actions, motion), last_rows)

    def with_imagined(self, features: FeatureSet, motion: MotionModel) -> "Samples":
        """Add the rows that the features infer from these. Each one's action goes on unchanged."""
        states, actions, worth = features.imagine(self.rows[:, : len(features.floors)], self.actions)
        rows, weights, actions = _weighted_rows(features, states, actions, motion)
        extra = (rows, worth * weights, actions, len(self.rows) + np.arange(len(rows)))
        return Samples(*map(np.concatenate, zip(self, extra, strict=True)))

    def summarise(self, bandwidth: Array, states: int, count: int) -> Experience:
        """Reduce the rows to at most `count` centres."""
        means, weights, exemplars = choose_centres(self.rows, self.weights, bandwidth, count)
        ahead = round(SNIPPET_PERIOD / SAMPLE_PERIOD) * np.arange(1, SNIPPET_STEPS + 1)
        following = np.minimum(exemplars[:, None] + ahead, self.last_rows[exemplars, None])
        return Experience(means, weights, bandwidth, self.actions[following].astype(np.float32), states)


def _weighted_rows(
    features: FeatureSet, states: Array, actions: Array, motion: MotionModel
) -> tuple[Array, Array, Array]:
    if states.shape[1:] != (len(features.floors),) or not np.isfinite(states).all():
        raise RecordingError(f"the {features.name} features must give one finite state for each of `floors`")
    actions = actions.clip(motion.low, motion.high)
    # Weighting by speed counts metres, not seconds, so a slow stretch does not outvote the rest.
    speed, turn_rate = max(motion.limits.top_speed, 1e-3), motion.limits.max_turn_rate
    weights = np.abs(motion.velocities(actions.T).T / (speed, speed, turn_rate)).max(axis=1) + _WEIGHT_AT_REST
    return np.hstack([states, actions[:, action_columns(features, motion)]]), weights, actions
