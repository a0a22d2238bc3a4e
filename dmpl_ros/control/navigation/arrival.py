"""The end of a drive: stopping on the goal, and turning to its heading."""

import math

from dmpl_ros.control.decision import BLOCKED, Standstill, Status
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.navigation.legs import Manoeuvre, stopping_distance
from dmpl_ros.control.navigation.manoeuvres import onto_heading, onto_place
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.goal.course import GOAL_TOLERANCE
from dmpl_ros.geometry import Array, as_pose

# The approach begins this many metres before the robot has to brake.
_APPROACH = 0.5
# The robot does not move again for less than this, in metres and radians. A car is allowed twice as much.
_ON_THE_SPOT, _ON_HEADING = 0.06, 0.04
# Where the goal is too tight, the robot stops short of it by the first of these distances that fits.
_SHORT_BY = (0.0, 0.07, 0.14, 0.21)
_MOST_SHUFFLES = 12
# A car that cannot shuffle any nearer to the heading has arrived if it is within this many radians.
_CARS_HEADING = 0.25
_ARRIVED = Status.FINISHED, "The robot has arrived at the goal."


class Arrival:
    """Takes over from the learned reward for the last half metre to an (x, y) or (x, y, yaw) `goal`."""

    def __init__(self, goal: Array) -> None:
        self.goal = goal
        self._manoeuvre: Manoeuvre | None = None
        self._has_approached, self._shuffles, self._waited = False, 0, 0.0

    def interrupt(self) -> None:
        """Drop the manoeuvre, since the robot has been stopped."""
        self._manoeuvre = None

    def aim(self, setup: Setup, now: Situation, remaining: float, pace: float) -> Aim | None:
        """Say what to do, if the robot is near enough. `remaining` is measured along the way."""
        motion, speed, distance = setup.motion, abs(now.action[0]), math.dist(now.pose[:2], self.goal[:2])
        if self._manoeuvre and (action := self._manoeuvre.action(now, motion)) is not None:
            return Aim(action=action)
        self._manoeuvre, slack = None, 1 + (motion.sharpest < math.inf)
        if distance <= (GOAL_TOLERANCE if self._has_approached else slack * _ON_THE_SPOT) and remaining < 1.0:
            self._has_approached = True
            return (
                self._turn(setup, now, pace, slack * _ON_HEADING) if motion.is_at_rest(now.action) else Aim()
            )
        if max(distance, remaining - _APPROACH) > _APPROACH + stopping_distance(speed, motion):
            return None
        for short in (each for each in _SHORT_BY if each < distance):
            place = self.goal[:2] + (now.pose[:2] - self.goal[:2]) * short / distance
            if manoeuvre := onto_place(setup, now, place, max(speed, pace)):
                self._manoeuvre, self._has_approached = manoeuvre, True
                return Aim(action=manoeuvre.action(now, motion))
        if distance > GOAL_TOLERANCE:
            return None
        self._has_approached |= motion.is_at_rest(now.action)
        return Aim()

    def _turn(self, setup: Setup, now: Situation, pace: float, tolerance: float) -> Aim:
        error = abs(math.remainder(self.goal[2] - now.pose[2], math.tau)) if len(self.goal) == 3 else 0.0
        if error <= tolerance:
            return Aim(halt=Standstill(*_ARRIVED))
        self._manoeuvre = onto_heading(setup, now, as_pose(self.goal), pace)
        self._shuffles += self._manoeuvre is not None
        is_spent = not self._manoeuvre or self._shuffles > _MOST_SHUFFLES
        if is_spent and setup.motion.sharpest < math.inf and error <= _CARS_HEADING:
            return Aim(halt=Standstill(*_ARRIVED))
        self._waited = 0.0 if self._manoeuvre else self._waited + now.elapsed
        if self._waited > setup.settings.patience or self._shuffles > _MOST_SHUFFLES:
            reason = (
                "The robot is at the goal, but cannot turn to its heading there. Give a goal with more room."
            )
            return Aim(halt=Standstill(Status.NO_WAY, reason))
        return Aim() if self._manoeuvre else Aim(halt=Standstill(*BLOCKED))
