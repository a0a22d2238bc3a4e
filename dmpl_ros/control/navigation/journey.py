"""One request to go somewhere, from setting off to arriving or giving up."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.navigation.arrival import Arrival
from dmpl_ros.control.navigation.navigator import Explorer, Navigator
from dmpl_ros.control.navigation.recovery import Recovery
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.goal.course import Course
from dmpl_ros.geometry import Array, transform_points

# A request that ends within this many metres of the one before is the same journey, sent again.
_SAME_GOAL = 0.3
# An approach goes on if the goal moves by less than this, in metres and radians, as a localiser's noise does.
_SAME_ARRIVAL = 0.08
_LONGEST = 20_000.0
_SHUT = "Obstacles shut the way. The robot goes on if it sees it open within {:g} s."
_NO_WAY = "No way that is wide enough leads to the goal, or an obstacle stands on it. Give another goal."
_PATH_SHUT = "Obstacles shut the path, and there is no way round within {:g} m of it. Give another path."


class Journey:
    """Goes to the last of (N, 2) or (N, 3) `poses`, which are in odometry's frame.

    They are moved into the model's frame at the first step, so they keep their place on an outside
    localiser's map while odometry drifts.

    Args:
        is_path: Whether to follow the poses, or to find a way.
        earlier: The journey that this one replaces. Planners send their path again about once a second,
            which must neither cut a manoeuvre short nor hide that the robot is stuck.

    Attributes:
        progress, remaining: As in `Decision`.
    """

    def __init__(self, poses: Array, is_path: bool, earlier: "Journey | None") -> None:
        self._poses, self._is_path = poses, is_path
        self._earlier: Journey | None = earlier if not earlier or earlier._parts else earlier._earlier
        self._parts: tuple[Navigator, Recovery, Arrival] | None = None
        self._covered, self._place = 0.0, (0.0, 0.0)
        self.progress, self.remaining = 0.0, math.nan

    def next_up(self, setup: Setup, now: Situation, pace: float) -> Course | Aim:
        """Give the course to drive along, or else what to do. `pace` is the teacher's slow speed."""
        navigator, recovery, arrival = self._parts = self._parts or self._set_off(setup, now)
        course, distance = navigator.course(now), math.dist(now.pose[:2], navigator.goal)
        self._covered, self._place = self._covered + math.dist(self._place, now.pose[:2]), now.pose[:2]
        self.remaining = max(navigator.remaining or 0.0, distance)
        self.progress = self._covered / (self._covered + self.remaining + 1e-9)
        if aim := arrival.aim(setup, now, self.remaining, pace):
            if aim.halt and aim.halt.status is Status.FINISHED:
                self.progress, self.remaining = 1.0, 0.0
            return aim
        if course:
            return recovery.aim(setup, now, navigator, course, pace) or course
        settings = setup.settings
        if navigator.shut_for > settings.patience:
            reason = _PATH_SHUT.format(settings.max_route_distance) if self._is_path else _NO_WAY
            return Aim(halt=Standstill(Status.NO_WAY, reason))
        return Aim(
            halt=Standstill(Status.BLOCKED, _SHUT.format(settings.patience)) if navigator.shut_for else None
        )

    def adopt(self, setup: Setup) -> None:
        """Go on with another model."""
        self._earlier = None
        self.interrupt()
        if self._parts:
            self._parts[0].adopt(setup)

    def interrupt(self) -> None:
        """Note that the robot has been stopped."""
        for each in self._parts[1:] if self._parts else ():
            each.interrupt()

    def lose_track(self) -> None:
        """Note that the robot may have been moved."""
        if self._parts:
            self._parts[0].lose_track()

    def forget_obstacles(self) -> None:
        """Forget the map."""
        if self._parts:
            self._parts[0].forget_obstacles()

    def _set_off(self, setup: Setup, now: Situation) -> tuple[Navigator, Recovery, Arrival]:
        places, earlier = transform_points(now.frame, self._poses), self._earlier
        if (length := np.hypot(*np.diff(places, axis=0, prepend=[now.pose[:2]]).T).sum()) > _LONGEST:
            raise Standstill(
                Status.NO_WAY, f"The goal is {length / 1000:.0f} km away. Check its frame and units."
            )
        goal = np.append(places[-1], self._poses[-1, 2:] + now.frame[2])
        navigator = Navigator(setup, places) if self._is_path else Explorer(setup, places[-1])
        self._earlier, self._place = None, now.pose[:2]
        if not earlier or not earlier._parts or math.dist(earlier._parts[0].goal, goal[:2]) > _SAME_GOAL:
            return navigator, Recovery(), Arrival(goal)
        before, recovery, arrival = earlier._parts
        self._covered = earlier._covered
        if goal.shape != arrival.goal.shape or not np.allclose(goal, arrival.goal, 0, _SAME_ARRIVAL):
            arrival = Arrival(goal)
        arrival.goal = goal
        return navigator.continuing(before), recovery, arrival
