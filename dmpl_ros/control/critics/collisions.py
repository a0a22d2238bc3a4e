"""Vetoes on rollouts that would hit something."""

import numpy as np

from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.geometry import Array


class Collisions(Critic):
    """Rules out what comes within the margin of an obstacle that the lidar has seen."""

    def __init__(self, setup: Setup) -> None:
        self._obstacles = setup.obstacles

    def clear(self, now: Situation, rollouts: Rollouts) -> Array | None:
        if not len(self._obstacles):
            return None
        return self._obstacles.free_steps(now.pose, rollouts.poses) == len(rollouts.times)


class FeatureRules(Critic):
    """Rules out what the feature set itself forbids, such as leaving a road or touching another car."""

    def __init__(self, setup: Setup) -> None:
        self._features, self._outline = setup.model.features, setup.obstacles.footprint.outline

    def clear(self, now: Situation, rollouts: Rollouts) -> Array | None:
        clear = self._features.clear(rollouts.poses, rollouts.times, now.observation, self._outline)
        return None if clear is None else np.asarray(clear.all(axis=0))

    def allows_stop(self, now: Situation, paths: Array, times: Array) -> bool:
        clear = self._features.clear_to_stop(paths[:, :, :1], times, now.observation, self._outline)
        return clear is None or bool(clear.all())


def rules_of(setup: Setup) -> list[Critic]:
    """Give the critic of the feature set's own rules, if it has any and they are to be checked."""
    has_rules = type(setup.model.features).clear is not FeatureSet.clear
    return [FeatureRules(setup)] if has_rules and setup.settings.check_obstacles else []
