"""Goal features: how near obstacles are in five directions, and the heading relative to the way on."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.goal.course import LEEWAY, LOOKAHEAD, Course
from dmpl_ros.features.goal.grid import passing_radius
from dmpl_ros.features.goal.way import Way
from dmpl_ros.features.lidar import LidarFeatures
from dmpl_ros.geometry import Array, compose_pose, transform_points
from dmpl_ros.observation import Observation
from dmpl_ros.settings.fitting import FitSettings

# While fitting, the course is laid afresh after this many metres, among the returns of this many scans.
_RELAID_AFTER, _SCANS_KEPT = 0.25, 8
# The lessons do not say how wide the robot is. It is no wider than the nearest that they came to anything.
_USUAL_RADIUS = 0.27
_OFF_COURSE_BANDWIDTH = 0.1
_SLOWEST_LESSON = 0.03
# Rollouts look about this many metres ahead at the teacher's usual speed, within these seconds.
_VIEW, _HORIZONS, _STEPS = 1.4, (1.6, 3.2), 8


class GoalFeatures(LidarFeatures):
    """The lidar features, with `off_course` measured from the cheapest way to where the robot is going.

    No goal is given while teaching: each drive counts as following the path that it went on to take.

    Args:
        nearest: (5,) the greatest nearness that was usual in each sector. Anything nearer counts as that
            near, so a door that is narrower than any in the lessons is driven like the narrowest of them.
        paces: The teacher's slow and usual speeds.

    Attributes:
        course: What `off_course` is measured from. Without one, the way leads straight on.
    """

    name = mission = "goal"
    action_floors = (0.1, 0.5)
    # The course already leads across open floor, and imagined room would blur which side the teacher kept.
    opened_worth = 0.15

    def __init__(
        self, sight: Array | float, nearest: Array | None = None, paces: Array | None = None
    ) -> None:
        super().__init__(sight)
        self.nearest = self.nearest if nearest is None else nearest.astype(float).reshape(5)
        self.slow_pace, self.usual_pace = (1.0, 1.0) if paces is None else map(float, paces)
        self.course: Course | None = None

    @property
    def controller_defaults(self) -> Mapping[str, Any]:  # type: ignore[override]
        """A slow robot looks ahead for longer, so that it sees as far."""
        step = round(float(np.clip(_VIEW / self.usual_pace, *_HORIZONS)) / _STEPS, 2)
        timing = {"step": step, "horizon": _STEPS * step, "random_hold": _STEPS * step, "discount": 0.95}
        return timing | {
            "min_familiarity": 0.0,
            "max_route_distance": LEEWAY,
            "patience": 10.0,
            "idle_cost": 3.0,
            "state_factor": 0.4,
            "rollouts": 96,
        }

    @classmethod
    def learn(
        cls, demonstrations: Sequence[Demonstration], settings: FitSettings
    ) -> tuple["GoalFeatures", list[Array]]:
        """Note how near the teacher came to things, and how fast they drove."""
        unbounded, states = super().learn(demonstrations, settings)
        speeds = np.concatenate([each.action[:, 0] for each in demonstrations])
        if not len(speeds := np.sort(speeds[speeds > _SLOWEST_LESSON])):
            raise RecordingError(f"{demonstrations[0].source}: goal features need a drive that goes forwards")
        # These are shares of the metres driven, so that setting off and stopping count for little.
        paces = np.interp((0.05, 0.5), speeds.cumsum() / speeds.sum(), speeds)
        nearest = np.percentile(np.vstack(states)[:, :-1], 98, axis=0)
        bounded = [np.minimum(each, np.append(nearest, np.inf)) for each in states]
        return cls(unbounded.sight, nearest, paces), bounded

    def bandwidth(self, measured: Array) -> Array:
        """Keep `off_course` narrow. Its measured spread is mostly that of a few turns on the spot."""
        return np.append(super().bandwidth(measured)[:-1], _OFF_COURSE_BANDWIDTH)

    def arrays(self) -> dict[str, Array]:
        """Give what the constructor takes."""
        return super().arrays() | {
            "nearest": self.nearest,
            "paces": np.array([self.slow_pace, self.usual_pace]),
        }

    def for_run(self) -> "GoalFeatures":
        """Give a copy whose course can be set."""
        return copy(self)

    def remember(self, observation: Observation) -> None:
        """The course takes the place of the lidar features' recent heading."""

    def states(self, poses: Array, times: Array, observation: Observation) -> Array:
        """Look at the present scan, and along the course, from each pose."""
        states = super().states(poses, times, observation)
        if self.course:
            states[-1] = self.course.errors(poses)
        return states

    def demonstrated_states(self, demonstration: Demonstration) -> Array:
        """Give the (N, S) state at each row, on a course along the rest of the drive."""
        assert demonstration.points is not None
        poses, run, states = demonstration.pose, self.for_run(), []
        ranges = np.fmin.reduce(np.hypot(*demonstration.points.astype(float).T), axis=0, initial=np.inf)
        radius = passing_radius(min(float(np.percentile(ranges.clip(max=1.0), 2)), _USUAL_RADIUS))
        # A drive ends where the teacher chose to stop recording, so its path is taken to go straight on.
        places = np.vstack([poses[:, :2], compose_pose(poses[-1], (LOOKAHEAD, 0.0, 0.0))[:2]])
        along = np.append(0.0, np.hypot(*np.diff(places, axis=0).T).cumsum())
        scans: list[Array] = []
        laid_at = -np.inf
        for row in range(len(poses)):
            seen = demonstration.observation(row)
            if along[row] >= laid_at + _RELAID_AFTER:
                laid_at, position = along[row], seen.pose[:2]
                scans = [*scans[1 - _SCANS_KEPT :], transform_points(seen.pose, np.asarray(seen.points))]
                way = Way(places[row : np.searchsorted(along, laid_at + 2 * LOOKAHEAD) + 1], position)
                stretch = way.advance(position, LOOKAHEAD)
                run.course = Course(position, stretch, np.inf, np.vstack(scans), radius, LEEWAY)
                # Somebody who walked by, or a return from the floor, can seem to shut the teacher in.
                if run.course.open_for < 2 * _RELAID_AFTER:
                    run.course = Course(position, stretch, np.inf, np.empty((0, 2)), radius, LEEWAY)
            states.append(run.state(seen))
        return np.array(states)
