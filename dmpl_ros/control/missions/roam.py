"""Driving wherever the reward leads, for as long as things look familiar."""

import numpy as np

from dmpl_ros.control.critics.base import Rollouts
from dmpl_ros.control.critics.collisions import Collisions
from dmpl_ros.control.critics.idling import Idling
from dmpl_ros.control.critics.reward import LearnedReward
from dmpl_ros.control.decision import UNFAMILIAR, Standstill, Status
from dmpl_ros.control.missions.base import Aim, Mission
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array

_SAFELY_FAMILIAR = 20.0
# After giving way, the reward has this many seconds to lead the robot back to familiar states.
_RECOVERY_TIME = 4.0


class Roam(Mission):
    """The mission of lidar and lane models, and of users' own feature sets."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.lose_track()
        self._critics = [LearnedReward(setup, self._states), Idling(setup), Collisions(setup), *self.rules]

    def lose_track(self) -> None:
        self._features = self.setup.model.features.for_run()
        self._recovering = 0.0

    def gave_way(self) -> None:
        super().gave_way()
        self._recovering = _RECOVERY_TIME

    def aim(self, now: Situation) -> Aim:
        features, observation = self._features, now.observation
        if objection := features.objection(observation):
            raise Standstill(Status.UNSUITABLE_SENSOR, objection)
        features.remember(observation)
        snippets, self.familiarity = self.setup.model.experience.recall(features.state(observation))
        if features.arrived(observation):
            return Aim(halt=Standstill(Status.FINISHED, "The robot has arrived."))
        self._recovering -= now.elapsed
        if self.familiarity < self.setup.settings.min_familiarity and self._recovering <= 0:
            return Aim(halt=Standstill(*UNFAMILIAR))
        self.checker.anywhere(observation.pose[:2], now.elapsed)
        return Aim(self._critics, snippets)

    def allows(self, now: Situation, rollouts: Rollouts) -> Array:
        """An evasion must end where the lessons say how to go on."""
        ends = self._features.states(rollouts.poses[:, -1:].copy(), rollouts.times[-1:], now.observation)
        familiarity = [self.setup.model.experience.recall(state)[1] for state in ends[:, 0].T.copy()]
        least = _SAFELY_FAMILIAR * self.setup.settings.min_familiarity
        return super().allows(now, rollouts) & (np.array(familiarity) >= least)

    def _states(self, now: Situation, rollouts: Rollouts) -> tuple[Array, Array]:
        return self._features.states(rollouts.poses, rollouts.times, now.observation), rollouts.actions
