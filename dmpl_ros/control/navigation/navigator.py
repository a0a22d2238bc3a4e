"""Keeping a course up to date: along a path that was given, or along a way that is found while driving."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.navigation.search import REACH, Search
from dmpl_ros.control.obstacles.memory import Memory
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.goal.course import LEEWAY, LOOKAHEAD, Course
from dmpl_ros.features.goal.grid import BERTH, passing_radius
from dmpl_ros.features.goal.way import SPACING, Way
from dmpl_ros.geometry import Array, Pose, transform_points
from dmpl_ros.lidar import each_view

# The seconds after which the course is laid afresh, a scan is added to the map, and a shorter way is sought.
_COURSE_PERIOD, _MAP_PERIOD, _SHORTCUT_PERIOD = 0.5, 0.5, 4.0
# A fast robot has its course laid afresh sooner, after this many metres.
_COURSE_DISTANCE = 0.3
# Steps that are this many seconds apart have time to lay the course and to search as well.
_ROOMY_PERIOD = 0.09
# A way that is still open is only given up for one that is shorter by this share.
_WORTH_CHANGING = 0.2
# A way is planned again when an obstacle turns out to be this many metres nearer to it than was thought.
_SURPRISE = 0.12
_FURTHEST_FROM_PATH = 10.0
# The robot waits when the path is shut within this many metres.
_SHUT_WITHIN = 1.0
# The map is kept for this many metres of driving, which is enough to search a large floor.
_LONGEST_SEARCH = 500.0


class Navigator:
    """Leads along a given (N, 2) `path`. Places are in the model's frame.

    Attributes:
        goal: (2,) where it leads.
        shut_for: The seconds for which no way has led on.
    """

    def __init__(self, setup: Setup, path: Array) -> None:
        self.goal, self._path, self.shut_for = path[-1], path, 0.0
        self._closed = np.empty((0, 2))
        self._way: Way | None = None
        self.adopt(setup)

    def adopt(self, setup: Setup) -> None:
        """Go on with another model's settings."""
        self._setup, settings = setup, setup.settings
        self._radius = passing_radius(setup.obstacles.footprint.thickness + settings.margin)
        self._lookahead = max(LOOKAHEAD, setup.motion.limits.top_speed * settings.horizon + 1.0)
        self._leeway = max(settings.max_route_distance, 2 * SPACING)
        self._course: Course | None = None
        self._course_age, self._laid_at = math.inf, (0.0, 0.0)

    @property
    def remaining(self) -> float | None:
        """The metres that were left when the course was laid, as far as is known."""
        return self._way.remaining if self._way else None

    def continuing(self, earlier: "Navigator") -> "Navigator":
        """Give the navigator that goes on from an `earlier` one with nearly the same goal."""
        self._closed, self.shut_for = earlier._closed, earlier.shut_for
        return self

    def course(self, now: Situation) -> Course | None:
        """Give the course to keep to; None while no way leads on."""
        position = now.pose[:2]
        self._way = self._way or Way(self._path, position)
        self._lay_course(now, self._way)
        self.shut_for = 0.0 if self._course else self.shut_for + now.elapsed
        return self._course

    def close(self, place: Array) -> None:
        """Treat a (2,) place that the robot could not get through as an obstacle."""
        self._closed, self._course_age = np.vstack([self._closed, place]), math.inf

    def forget_obstacles(self) -> None:
        """Forget all that is not in the controller's own memory of obstacles."""
        self._closed, self._course_age = np.empty((0, 2)), math.inf

    def lose_track(self) -> None:
        """Note that the robot may have been moved."""
        self._way, self._course, self._course_age, self.shut_for = None, None, math.inf, 0.0

    def _lay_course(self, now: Situation, way: Way) -> bool:
        """Tell whether that was due."""
        position, self._course_age = now.pose[:2], self._course_age + now.elapsed
        if self._course_age < _COURSE_PERIOD and math.dist(position, self._laid_at) < _COURSE_DISTANCE:
            return False
        stretch, self._laid_at = way.advance(position, self._lookahead), position
        if (apart := math.dist(position, stretch[0])) > _FURTHEST_FROM_PATH:
            reason = f"The robot is {apart:.0f} m from the path. Give one that begins nearer, or give a goal."
            raise Standstill(Status.FAR_FROM_ROUTE, reason)
        obstacles = self._remembered(
            self._setup.obstacles.memory, now.observation.pose, self._lookahead + 3.0
        )
        beyond = (len(way.points) - way.index - len(stretch)) * SPACING
        course = Course(position, stretch, beyond, obstacles, self._radius, self._leeway)
        self._course, self._course_age = course if course.open_for > _SHUT_WITHIN else None, 0.0
        return True

    def _remembered(self, memory: Memory, pose: Pose, reach: float) -> Array:
        places, sure, _ = memory.within(reach)
        return np.vstack([transform_points(pose, places[:sure, :2]), self._closed])


class Explorer(Navigator):
    """Finds its own way to a (2,) `goal`, on a map of what the lidar has seen since it set off."""

    def __init__(self, setup: Setup, goal: Array) -> None:
        super().__init__(setup, goal[None])
        self._search: Search | None = None
        self._expected = np.empty(0)
        self._has_forgotten = self._has_failed = False
        self._map_age = self._way_age = math.inf
        self.forget_obstacles()

    def adopt(self, setup: Setup) -> None:
        super().adopt(setup)
        self._leeway, self._is_spoilt = LEEWAY, True

    def continuing(self, earlier: Navigator) -> Navigator:
        if not isinstance(earlier, Explorer):
            return self
        earlier._is_spoilt |= math.dist(earlier.goal, self.goal) > SPACING
        earlier.goal = self.goal
        return earlier

    def course(self, now: Situation) -> Course | None:
        self._map_age, self._way_age = self._map_age + now.elapsed, self._way_age + now.elapsed
        is_busy = False
        if self._way and self._lay_course(now, self._way):
            self._is_spoilt |= self._is_surprised(self._way)
            is_busy = now.elapsed < _ROOMY_PERIOD
        if not is_busy:
            self._map_or_search(now)
        is_shut = self._has_failed or (self._way and not self._course and self._course_age < math.inf)
        self.shut_for = self.shut_for + now.elapsed if is_shut else 0.0
        return None if is_shut else self._course

    def _map_or_search(self, now: Situation) -> None:
        """Do one such job a step, to keep steps short."""
        if self._map_age >= _MAP_PERIOD:
            seen, self._map_age = now.observation, 0.0
            self._map.deciding = self._setup.obstacles.memory.deciding
            self._map.update(seen.time, seen.pose, seen.points, each_view(seen.view))
        elif self._search:
            self._search_on(now, self._search)
        elif self._way_age > (_MAP_PERIOD if self._is_spoilt or not self._way else _SHORTCUT_PERIOD):
            near = self._remembered(self._setup.obstacles.memory, now.observation.pose, REACH)
            obstacles = np.vstack([near, self._remembered(self._map, self._map.pose, REACH)])
            self._search = Search(now.pose[:2], self.goal, obstacles, self._radius)

    def close(self, place: Array) -> None:
        super().close(place)
        self._is_spoilt = True

    def forget_obstacles(self) -> None:
        super().forget_obstacles()
        self._map = Memory(REACH, 0.0, _LONGEST_SEARCH)
        self._map_age = self._way_age = math.inf

    def lose_track(self) -> None:
        super().lose_track()
        self._search, self._has_failed = None, False

    def _is_surprised(self, way: Way) -> bool:
        if not self._course or self._course.open_for < math.inf:
            return True
        ahead = slice(way.index, way.index + round(self._lookahead / SPACING))
        return bool((self._course.grid.at(way.points[ahead]) < self._expected[ahead] - _SURPRISE).any())

    def _search_on(self, now: Situation, search: Search) -> None:
        if not search.work():
            return
        self._search, self._way_age, self._has_failed = None, 0.0, search.corners is None
        if search.corners is None:
            # A door may have opened since it was seen, or odometry may have smeared it shut.
            if not self._has_forgotten:
                self.forget_obstacles()
            self._has_forgotten = self._is_spoilt = True
            return
        way = Way(search.corners, now.pose[:2])
        if self._is_spoilt or not self._way or way.remaining < (1 - _WORTH_CHANGING) * self._way.remaining:
            self._way, self._is_spoilt, self._course_age = way, False, math.inf
            self._expected = np.minimum(search.grid.at(way.points), self._radius + BERTH / 2)
