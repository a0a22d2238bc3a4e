"""Noticing that the robot faces the wrong way or has stalled, and getting it going again."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.navigation.legs import Manoeuvre
from dmpl_ros.control.navigation.manoeuvres import onto_course
from dmpl_ros.control.navigation.navigator import Navigator
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.goal.course import Course
from dmpl_ros.geometry import compose_pose

# Further off course than this, in radians, the robot stops and turns.
_FACING_AWAY = 1.4
# It has stalled if in this many seconds it covers less than this share of what its slow pace would.
_STALL_TIME, _STALL_SHARE = 1.5, 0.25
# Manoeuvres within this many metres of each other are tries at the same place.
_SAME_PLACE = 0.6
_TRIES_BEFORE_CLOSING, _MOST_TRIES = 4, 16


class Recovery:
    """Takes over from the learned reward for as long as a manoeuvre lasts."""

    def __init__(self) -> None:
        self._tries: list[tuple[float, float]] = []
        self._manoeuvre: Manoeuvre | None = None
        self._place, self._stalled_for = (math.inf, math.inf), 0.0
        self._may_turn = True

    def interrupt(self) -> None:
        """Drop the manoeuvre, since the robot has been stopped."""
        self._manoeuvre = None

    def aim(
        self, setup: Setup, now: Situation, navigator: Navigator, course: Course, pace: float
    ) -> Aim | None:
        """Say what to do in place of driving on, if anything. `pace` is the teacher's slow speed."""
        position, motion = now.observation.pose[:2], setup.motion
        self._stalled_for += now.elapsed
        if math.dist(position, self._place) > _STALL_SHARE * _STALL_TIME * min(pace, 0.5):
            self._place, self._stalled_for, self._may_turn = position, 0.0, True
        if self._manoeuvre:
            if (action := self._manoeuvre.action(now, motion)) is not None:
                return Aim(action=action)
            self._manoeuvre, self._stalled_for, self._may_turn = None, 0.0, True
        error, has_stalled = course.error(now.pose), self._stalled_for > _STALL_TIME
        if not (has_stalled or (abs(error) > _FACING_AWAY and self._may_turn)):
            return None
        if not motion.is_at_rest(now.action):
            return Aim()
        tries = sum(math.dist(position, each) < _SAME_PLACE for each in self._tries)
        self._tries.append(position)
        self._stalled_for, self._may_turn = 0.0, False
        is_cornered = has_stalled and abs(error) > _FACING_AWAY
        most = _TRIES_BEFORE_CLOSING if is_cornered else _MOST_TRIES
        if tries > most * (1 + (motion.sharpest < math.inf)):
            reason = (
                "The robot has tried again and again to get on from here. Drive it to where it has more room."
            )
            advice = (
                "" if motion.limits.min_speed else " It backs out by itself only if a lesson shows reversing."
            )
            raise Standstill(Status.NO_PROGRESS, reason + advice)
        is_held_up = has_stalled and not is_cornered
        if is_held_up and tries % _TRIES_BEFORE_CLOSING == _TRIES_BEFORE_CLOSING - 1:
            ahead = (setup.obstacles.footprint.radius + 0.15, 0.0, 0.0)
            navigator.close(np.array(compose_pose((*position, now.pose[2] - error), ahead)[:2]))
            return Aim()
        self._manoeuvre = onto_course(setup, now, course, pace, is_held_up)
        return Aim()
