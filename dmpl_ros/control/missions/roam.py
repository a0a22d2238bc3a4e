"""Driving wherever the reward leads, for as long as things look familiar."""

from dmpl_ros.control.critics.base import Rollouts
from dmpl_ros.control.critics.collisions import Collisions
from dmpl_ros.control.critics.idling import Idling
from dmpl_ros.control.critics.reward import LearnedReward
from dmpl_ros.control.decision import UNFAMILIAR, Standstill, Status
from dmpl_ros.control.missions.base import Aim, Mission
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array


class Roam(Mission):
    """The mission of lidar and lane models, and of users' own feature sets."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.lose_track()
        self._critics = [LearnedReward(setup, self._states), Idling(setup), Collisions(setup), *self.rules]

    def lose_track(self) -> None:
        self._features = self.setup.model.features.for_run()

    def aim(self, now: Situation) -> Aim:
        features, observation = self._features, now.observation
        if objection := features.objection(observation):
            raise Standstill(Status.UNSUITABLE_SENSOR, objection)
        features.remember(observation)
        snippets, self.familiarity = self.setup.model.experience.recall(features.state(observation))
        if features.arrived(observation):
            return Aim(halt=Standstill(Status.FINISHED, "The robot has arrived."))
        if self.familiarity < self.setup.settings.min_familiarity:
            return Aim(halt=Standstill(*UNFAMILIAR))
        self.checker.anywhere(observation.pose[:2], now.elapsed)
        return Aim(self._critics, snippets)

    def _states(self, now: Situation, rollouts: Rollouts) -> tuple[Array, Array]:
        return self._features.states(rollouts.poses, rollouts.times, now.observation), rollouts.actions
