"""Finding where one more lesson lies among those that have been placed."""

import math
from collections.abc import Callable
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.localisation.correlation import Correlator
from dmpl_ros.localisation.lesson import Lesson
from dmpl_ros.localisation.recognition import AMBIGUOUS, recognise
from dmpl_ros.localisation.search import Candidate, same_place, search
from dmpl_ros.localisation.site import Site, Walk

SURE, _FAIRLY_SURE = 1.5, 0.1
_PROBE_EVERY = 4
_FEWEST_PROBES = 8
_RIVALS = 4
_AT_ZERO = 0.1
# Recorded poses need no search if this share of the keyframes, and this many, match where they put them.
_MOSTLY_SHARED, _LONG_SHARED = 0.8, 20
# Matches that are less alike than this on average are those of some similar place.
_LEAST_LIKENESS = 0.2

_NO_SHARED_GROUND = (
    "its scans match no place that the other lessons pass. Begin or end each lesson on a stretch that "
    "another one drives, or fit them separately"
)
_SEVERAL_PLACES = (
    "its scans fit the other lessons in more than one place. Teach it again, and let it share a longer or "
    "more distinctive stretch with them"
)


class Placing(NamedTuple):
    """A lesson laid on the site, or the reason why it has no place there.

    Attributes:
        sureness: How many of its scans were recognised there, each counted by how alike the shared ground
            is. A place that was found in another way has less than any of those, and no place has least.
    """

    walk: Walk | str
    sureness: float


def place(site: Site, lesson: Lesson, guesses: list[Pose]) -> Placing:
    """Place a lesson where its scans are recognised, or else at one of the `guesses` of its first pose."""
    recorded = max((site.walk(lesson, 0, each) for each in guesses), key=lambda each: each.support)
    mostly_shared = recorded.support >= _MOSTLY_SHARED * len(recorded.poses)
    if not len(site.poses) or (mostly_shared and recorded.support >= _LONG_SHARED):
        return Placing(recorded, SURE)
    walks, keyframes = _Walks(site, recorded), site.keyframes()
    correlator, likely = Correlator(keyframes), []
    for count, probe in enumerate(_probes(len(recorded.poses)), 1):
        found: list[Candidate] = []
        expected, sight = [as_pose(recorded.poses[probe])], lesson.sight(probe)
        list(search(keyframes, correlator, sight, found))
        if isinstance(there := recognise(found, sight, expected), Candidate):
            walk = walks.through(probe, there.match.pose)
            walk.votes += (1 + walk.likeness) / 2 * (walk.support > 0)
        elif there == AMBIGUOUS:
            likely += [(probe, each.match.pose) for each in nlargest(_RIVALS, found, attrgetter("merit"))]
        best, lead = walks.leader(attrgetter("votes"))
        if count >= _FEWEST_PROBES and lead >= SURE:
            break
    if best.votes:
        return Placing(best, lead) if lead > 0 else Placing(_SEVERAL_PLACES, -1)

    # No one scan settles it, but a long stretch may, if nothing else comes near.
    for probe, pose in likely:
        walks.through(probe, pose)
    best, lead = walks.leader(attrgetter("support"))
    if lead > 0 and best.support >= _LONG_SHARED:
        return Placing(best, _FAIRLY_SURE)
    # Odometry that has restarted from zero says nothing about where a lesson lies.
    ran_on = math.hypot(*lesson.recorded[0]) > _AT_ZERO
    fits = recorded.likeness >= _LEAST_LIKENESS if recorded.matched else not recorded.contradicted
    if mostly_shared or (fits and (ran_on or not likely)):
        return Placing(recorded, _FAIRLY_SURE * recorded.likeness / 2)
    return Placing(_SEVERAL_PLACES, -1) if likely else Placing(_NO_SHARED_GROUND, -2)


class _Walks:
    """The ways in which a lesson has been laid on the site so far."""

    def __init__(self, site: Site, first: Walk) -> None:
        self._site, self._walks = site, [first]

    def through(self, keyframe: int, pose: Pose) -> Walk:
        """Give the walk that has one of the lesson's keyframes at `pose`."""
        for walk in self._walks:
            if same_place(as_pose(walk.poses[keyframe]), pose):
                return walk
        self._walks.append(self._site.walk(self._walks[0].lesson, keyframe, pose))
        return self._walks[-1]

    def leader(self, measure: Callable[[Walk], float]) -> tuple[Walk, float]:
        """Give the best walk, and how much more it has than twice the best that lies elsewhere."""
        best = max(self._walks, key=measure)
        rivals = [measure(each) for each in self._walks if _differ(each, best)]
        return best, measure(best) - 2 * max([0.0, *rivals])


def _probes(count: int) -> list[int]:
    """List keyframes to search for: both ends first, where lessons most often join, then ever closer."""
    inner = sorted(range(_PROBE_EVERY, count - 1, _PROBE_EVERY), key=lambda index: -(index & -index))
    return list(dict.fromkeys([0, count - 1, *inner]))


def _differ(one: Walk, other: Walk) -> bool:
    return not any(same_place(as_pose(a), as_pose(b)) for a, b in zip(one.poses, other.poses, strict=True))
