"""Driving to a goal or along a path. The path says where to go, and the learned reward says how."""

import math

import numpy as np

from dmpl_ros.control.critics.base import Rollouts
from dmpl_ros.control.critics.collisions import Collisions
from dmpl_ros.control.critics.headway import Headway
from dmpl_ros.control.critics.reward import LearnedReward
from dmpl_ros.control.decision import UNFAMILIAR, Standstill, Status
from dmpl_ros.control.missions.base import Aim, Mission, Target
from dmpl_ros.control.navigation.journey import Journey
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import DmplError
from dmpl_ros.features.goal.course import Course
from dmpl_ros.features.goal.features import GoalFeatures
from dmpl_ros.geometry import Array, Pose, compose_pose
from dmpl_ros.model.experience import SNIPPET_PERIOD, SNIPPET_STEPS

_NO_GOAL = "The robot has no goal. Send it one, or a path to follow."
# Some candidates keep to the course at these shares of the top speed, so that one always fits a narrow gap.
_PURSUIT_SPEEDS = np.array([0.12, 0.25, 0.45, 0.7, 1.0])


class GoalMission(Mission):
    """The mission of goal models. Without a `journey` it stands still."""

    def __init__(self, setup: Setup, journey: Journey | None = None) -> None:
        super().__init__(setup)
        assert isinstance(setup.model.features, GoalFeatures)
        self._features, self._journey, self.is_errand = setup.model.features.for_run(), journey, bool(journey)
        self._errors = np.empty((0, 0))
        self._critics = [
            LearnedReward(setup, self._states),
            Headway(setup, self._features.slow_pace, lambda: self._errors),
            Collisions(setup),
            *self.rules,
        ]

    def go_to(self, target: Target, frame: Pose | None) -> Mission:
        if isinstance(target, str):
            raise DmplError("A goal model has no named places. Give it (x, y) or (x, y, yaw).")
        return type(self)(self.setup, Journey(np.array([target]), False, self._journey))

    def follow(self, path: Array) -> Mission:
        return type(self)(self.setup, Journey(path, True, self._journey))

    def carried_on(self, earlier: Mission) -> Mission:
        if not isinstance(earlier, GoalMission) or not earlier._journey:
            return self
        earlier._journey.adopt(self.setup)
        return type(self)(self.setup, earlier._journey)

    def rest(self) -> None:
        super().rest()
        if self._journey:
            self._journey.interrupt()

    def lose_track(self) -> None:
        if self._journey:
            self._journey.lose_track()

    def forget_obstacles(self) -> None:
        if self._journey:
            self._journey.forget_obstacles()

    def aim(self, now: Situation) -> Aim:
        if not (journey := self._journey):
            return Aim(halt=Standstill(Status.NO_GOAL, _NO_GOAL))
        if objection := self._features.objection(now.observation):
            raise Standstill(Status.UNSUITABLE_SENSOR, objection)
        next_up = journey.next_up(self.setup, now, self._features.slow_pace)
        self.progress, self.remaining = journey.progress, journey.remaining
        # The place of the robot's nose changes with turning on the spot too.
        self.checker.anywhere(compose_pose(now.pose, (0.5, 0.0, 0.0))[:2], now.elapsed)
        return self.along(now, next_up) if isinstance(next_up, Course) else next_up

    def along(self, now: Situation, course: Course) -> Aim:
        """Say how to drive along an open course."""
        self._features.course, motion, settings = course, self.setup.motion, self.setup.settings
        snippets, self.familiarity = self.setup.model.experience.recall(self._features.state(now.observation))
        if self.familiarity < settings.min_familiarity:
            return Aim(halt=Standstill(*UNFAMILIAR))
        limits, (v, _, w) = motion.limits, motion.velocities(now.action).tolist()
        under_way = np.array(
            [v, w, limits.max_acceleration, limits.max_turn_acceleration, limits.max_turn_rate]
        )
        steps = math.ceil(settings.horizon / SNIPPET_PERIOD)
        pursuits = course.pursuits(
            now.pose, under_way, limits.max_speed * _PURSUIT_SPEEDS, SNIPPET_PERIOD, steps
        )
        taught = snippets[:, np.minimum(np.arange(steps), SNIPPET_STEPS - 1)]
        return Aim(self._critics, np.concatenate([motion.actions_for(pursuits).transpose(1, 2, 0), taught]))

    def _states(self, now: Situation, rollouts: Rollouts) -> tuple[Array, Array]:
        states = self._features.states(rollouts.poses, rollouts.times, now.observation)
        self._errors = states[-1]
        return states, rollouts.actions
