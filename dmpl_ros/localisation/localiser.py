"""The robot's pose in a model's frame, from its scans and odometry."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Protocol

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import IDENTITY, Pose, as_pose, relative_pose
from dmpl_ros.localisation.correlation import Correlator
from dmpl_ros.localisation.evidence import Sight
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.pose_filter import PoseFilter
from dmpl_ros.localisation.recognition import recognise
from dmpl_ros.localisation.search import HINT_SPREAD, NEAR_PATH, Candidate, check, same_place, search
from dmpl_ros.localisation.tracker import Tracker, Verdict
from dmpl_ros.observation import Observation

_SLICES_PER_UPDATE = 20
# Where observations are far apart, the search may take about this share of the time between them.
_SLICES_PER_SECOND = 400
_RETRY_S = 0.5
_BRIDGE_M = 3.0
# After a longer step between observations, odometry has probably restarted.
_LONGEST_STEP_M = 3.0
_CONTRADICTED_S = 1.0
_CONTRADICTED_SCANS = 3
_MOST_UNCERTAINTY_M = 0.8
_LEAST_MERIT_OF_A_HINT = 0.2

_REMEDY = " Drive it to a distinctive place on the route, or give its pose with RViz's 2D Pose Estimate."
_SEARCHING = "The robot is comparing its scan with the taught ones to find where it is."
_NO_SCAN = "The robot needs a scan to find where it is."
_BAD_HINT = "The scan does not match the taught ones at the pose that was given."


class HasKeyframes(Protocol):
    """A model, as far as localising goes."""

    @property
    def keyframes(self) -> Keyframes | None: ...

    @property
    def demonstrations(self) -> tuple[Demonstration, ...]: ...


class Localiser:
    """Finds the robot among the scans that a model was taught with, and then follows it.

    Attributes:
        reason: Why the last update gave no pose, in a sentence; otherwise empty.
        lost: Whether the robot had been found and no longer is. It is then searched for afresh.
    """

    def __init__(self, model: HasKeyframes) -> None:
        if model.keyframes is None:
            raise DmplError("this model keeps no scans to localise by: teach it with a lidar")
        self.keyframes = model.keyframes
        self._beginnings: list[Pose] = []
        for pose in (as_pose(each.pose[0]) for each in model.demonstrations if not each.takeover):
            if not any(same_place(pose, each) for each in self._beginnings):
                self._beginnings.append(pose)
        self._correlator = Correlator(self.keyframes)
        self.reset()

    @property
    def uncertainty(self) -> float:
        """The standard deviation of the last position, in metres; infinite if there was none."""
        return self._tracker.estimate.uncertainty if self._tracker else math.inf

    @property
    def contradicted(self) -> bool:
        """Whether the latest scans speak against the pose. If that lasts, the robot is lost."""
        return self._contradictions > 0

    @property
    def unmatched(self) -> float:
        """The metres driven since a scan last matched, leaving out where the lesson saw nothing either."""
        return self._unmatched_m

    def reset(self) -> None:
        """Forget the pose. Call this when odometry has restarted, or the robot has been carried."""
        self.reason, self.lost = _SEARCHING, False
        self._tracker: Tracker | None = None
        self._last: Observation | None = None
        self._hint: Pose | None = None
        self._search: Iterator[Candidate | str | None] | None = None
        self._searched: Observation | None = None
        self._unmatched_m, self._contradictions, self._contradicted_at = 0.0, 0, 0.0

    def hint(self, pose: Pose) -> None:
        """Say where the robot is now, in the model's frame, to within about a metre and half a radian."""
        if not math.isfinite(sum(pose := as_pose(pose))):
            raise DmplError(f"a hint must be a finite (x, y, yaw), not {pose}")
        self.reset()
        self._hint = pose

    def carry_on(self, earlier: "Localiser") -> None:
        """Go on from the pose of a localiser whose keyframes are in the same frame."""
        if earlier._tracker:
            estimate, self._last = earlier._tracker.estimate, earlier._last
            self._tracker = Tracker(self.keyframes, estimate, self.keyframes.nearest(estimate.pose)[0])

    def warm_up(self) -> None:
        """Compile, or load from the cache, all that an update can need. The pose is forgotten."""
        index = int(np.diff(self.keyframes.starts).argmax())
        points = self.keyframes.scan(index)[:, :2]
        list(self._searching(Sight.of(points)))
        self.hint(as_pose(self.keyframes.poses[index]))
        self.update(Observation(0.0, IDENTITY, points=points))
        self.reset()

    def update(self, observation: Observation) -> Pose | None:
        """Give the robot's (x, y, yaw) in the model's frame, or None if that is not known: see `reason`."""
        if not math.isfinite(sum(observation.pose)):
            self.reason = "The odometry's pose is not a finite number."
            return None
        if self._last and math.dist(self._last.pose[:2], observation.pose[:2]) > _LONGEST_STEP_M:
            self.reset()
        last, self._last = self._last or observation, observation
        sight = None if observation.points is None else Sight.of(observation.points, observation.view)
        if self._tracker:
            return self._track(self._tracker, last, observation, sight)
        if sight is None:
            self.reason = _NO_SCAN
        elif self._hint:
            self._take_hint(self._hint, observation, sight)
        else:
            self._look(observation, sight, observation.time - last.time)
        if self._tracker is None:
            return None
        return self._track(self._tracker, self._searched or observation, observation, sight)

    def _take_hint(self, hint: Pose, observation: Observation, sight: Sight) -> None:
        self._hint, self._searched = None, observation
        place = check(self.keyframes, sight, hint, widely=True)
        blank = len(self.keyframes.scan(place.keyframe)) < FEWEST_POINTS
        if place.aside <= NEAR_PATH and (blank or place.merit >= _LEAST_MERIT_OF_A_HINT):
            self._follow_from(place)
        else:
            self.reason = _BAD_HINT + _REMEDY

    def _look(self, observation: Observation, sight: Sight, elapsed: float) -> None:
        """Do a part of the search, so that no single update takes long."""
        if self._search is None:
            if self._searched and 0 <= observation.time - self._searched.time < _RETRY_S:
                return
            self._searched = observation
            self._search = self._searching(Sight.of(sight.returns.copy(), sight.view))
        slices = max(_SLICES_PER_UPDATE, int(_SLICES_PER_SECOND * min(elapsed, 10.0)) if elapsed > 0 else 0)
        if (place := next(filter(None, islice(self._search, slices)), None)) is None:
            return
        self._search = None
        if isinstance(place, Candidate):
            self._follow_from(place)
        elif not self.lost:
            self.reason = place + _REMEDY

    def _searching(self, sight: Sight) -> Iterator[Candidate | str | None]:
        """Give None after each slice of the work, and then the place or the reason why there is none."""
        found: list[Candidate] = []
        yield from search(self.keyframes, self._correlator, sight, found, self._beginnings)
        yield recognise(found, sight, self._beginnings)

    def _follow_from(self, place: Candidate) -> None:
        self._tracker = Tracker(self.keyframes, PoseFilter(place.match.pose, HINT_SPREAD), place.keyframe)

    def _track(
        self, tracker: Tracker, last: Observation, now: Observation, sight: Sight | None
    ) -> Pose | None:
        forward, left, turn = IDENTITY if last is now else relative_pose(last.pose, now.pose)
        verdict = tracker.update((float(forward), float(left), math.remainder(turn, math.tau)), sight)
        if verdict is Verdict.AGREES:
            self._unmatched_m, self._contradictions = 0.0, 0
        elif tracker.expects_a_match:
            self._unmatched_m += math.hypot(forward, left)
            if verdict is Verdict.CONTRADICTS:
                self._contradicted_at = self._contradicted_at if self._contradictions else now.time
                self._contradictions += 1
        if cause := self._why_lost(now.time):
            self.reset()
            self.reason, self.lost = f"The robot is lost: {cause}.{_REMEDY}", True
            return None
        self.reason, self.lost = "", False
        return tracker.estimate.pose

    def _why_lost(self, time: float) -> str:
        if self._contradictions >= _CONTRADICTED_SCANS and time - self._contradicted_at >= _CONTRADICTED_S:
            return "its scan contradicts what was taught here"
        if self._unmatched_m > _BRIDGE_M:
            return f"its scans have matched nothing for {_BRIDGE_M:g} m"
        if not self.uncertainty <= _MOST_UNCERTAINTY_M:
            return "it has gone too far on odometry with nothing in sight that fixes its position"
        return ""
