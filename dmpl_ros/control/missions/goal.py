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
from dmpl_ros.lidar import Views
from dmpl_ros.model.experience import SNIPPET_PERIOD, SNIPPET_STEPS

_NO_GOAL = "The robot has no goal. Send it one, or a path to follow."


class GoalMission(Mission):
    """The mission of goal models. Without a `journey` it stands still."""

    def __init__(self, setup: Setup, journey: Journey | None = None) -> None:
        super().__init__(setup)
        assert isinstance(setup.model.features, GoalFeatures)
        self._features, self._journey, self.is_errand = setup.model.features.for_run(), journey, bool(journey)
        self._errors = self._taught = np.empty((0, 0))
        self._suitable_view: Views | None = None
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
        if now.observation.view != self._suitable_view:
            if objection := self._features.objection(now.observation):
                raise Standstill(Status.UNSUITABLE_SENSOR, objection)
            self._suitable_view = now.observation.view
        next_up = journey.next_up(self.setup, now, self._features.slow_pace)
        self.progress, self.remaining = journey.progress, journey.remaining
        # The place of the robot's nose changes with turning on the spot too.
        self.checker.anywhere(compose_pose(now.observation.pose, (0.5, 0.0, 0.0))[:2], now.elapsed)
        return self.along(now, next_up) if isinstance(next_up, Course) else next_up

    def along(self, now: Situation, course: Course) -> Aim:
        """Say how to drive along an open course."""
        features, motion, settings = self._features, self.setup.motion, self.setup.settings
        steps = math.ceil(settings.horizon / SNIPPET_PERIOD)
        if course is not features.course:
            features.course = course
            snippets, self.familiarity = self.setup.model.experience.recall(features.state(now.observation))
            self._taught = snippets[:, np.minimum(np.arange(steps), SNIPPET_STEPS - 1)]
        if (self.familiarity or 0.0) < settings.min_familiarity:
            return Aim(halt=Standstill(*UNFAMILIAR))
        velocity = motion.velocities(now.action)
        pursuits = motion.actions_for(
            course.pursuits(now.pose, velocity, motion.limits, SNIPPET_PERIOD, steps)
        )
        return Aim(self._critics, np.concatenate([pursuits.transpose(1, 2, 0), self._taught]))

    def _states(self, now: Situation, rollouts: Rollouts) -> tuple[Array, Array]:
        states = self._features.states(rollouts.poses, rollouts.times, now.observation)
        self._errors = states[-1]
        return states, rollouts.actions
