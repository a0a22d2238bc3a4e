"""The keyframes of all lessons that have been placed so far, and the matches that tie them together."""

import math
from dataclasses import dataclass, field

import numpy as np

from dmpl_ros.geometry import Array, Pose, as_pose, compose_pose, relative, relative_pose, wrap
from dmpl_ros.localisation.evidence import Evidence, weigh
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.localisation.lesson import Lesson
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import FEWEST_MATCHED, match_scan, match_widely
from dmpl_ros.localisation.pose_graph import Edge, optimise, turned

# Two passes share ground where they are this near, in metres.
_SHARED_M = 1.5
# Keyframes this many apart in one lesson are tied well enough by the steps between them.
_RECENT = 12
_LEAST_MATCHED, _MOST_GONE, _CONTRADICTING_GONE = 0.35, 0.2, 0.35
_USUALLY_MATCHED, _USUALLY_GONE = 0.95, 0.05
_MOST_SIGMAS = 4.0
_CLOSURE_NOISE = np.diag([0.004, 0.004, 0.0015]) ** 2
_SEED_SPREAD = np.diag([0.05, 0.05, 0.02]) ** 2
# A keyframe this near an earlier one, in metres and radians, shows nothing new.
_SAME_VIEW = (0.35, 0.5)


@dataclass
class Walk:
    """A lesson laid on the site from one of its keyframes outwards, and drawn to it where the scans match.

    Attributes:
        poses: (K, 3) its keyframes in the site's frame.
        closures: The matches, with keyframes numbered as they would be once the lesson is added.
        repeats: For each keyframe that shows nothing new, the earlier one that stands for it.
        matched: How many keyframes matched those of other lessons.
        shared: The same, with one that fits poorly counting for less.
        contradicted: How many stood among those of other lessons, but saw something else.
        votes: How many of its scans were recognised where it has them, weighted by the `likeness`.
    """

    lesson: Lesson
    poses: Array
    closures: list[Edge] = field(default_factory=list)
    repeats: dict[int, int] = field(default_factory=dict)
    matched: int = 0
    shared: float = 0.0
    contradicted: int = 0
    votes: float = 0.0

    @property
    def support(self) -> float:
        """How strongly the scans say that the lesson lies here."""
        return self.shared - 3 * self.contradicted

    @property
    def likeness(self) -> float:
        """The support for each match, from 0 to 1."""
        return max(self.support, 0.0) / max(self.matched, 1)


class Site:
    """A pose graph that grows by a lesson at a time. The `existing` keyframes of a model never move."""

    def __init__(self, existing: Keyframes | None) -> None:
        self._sources = [(existing, index) for index in range(len(existing))] if existing else []
        self.poses = existing.poses if existing else np.empty((0, 3))
        self._fixed, self._links = max(len(self.poses), 1), existing.links.tolist() if existing else []
        self._edges: list[Edge] = []
        self._repeats: dict[int, int] = {}

    def add(self, walk: Walk) -> slice:
        """Take in a lesson, spread the errors that its closures show, and give its rows of `poses`."""
        own, first = walk.lesson.keyframes, len(self.poses)
        steps = relative(own.poses[:-1], own.poses[1:])
        information = np.linalg.inv(turned(walk.lesson.covariances[1:], own.poses[:-1, 2]))
        edges = [
            Edge(first + i, first + i + 1, *each)
            for i, each in enumerate(zip(steps, information, strict=True))
        ]
        self._edges += edges + walk.closures
        self._links += [each[:2] for each in edges + walk.closures]
        self._sources += [(own, index) for index in range(len(own))]
        self._repeats |= walk.repeats
        self.poses = np.vstack([self.poses, walk.poses])
        if walk.closures:
            self.poses = optimise(self.poses, self._edges, self._fixed)
        return slice(first, len(self.poses))

    def keyframes(self) -> Keyframes:
        """Give the keyframes of the whole site, without those that repeat another."""
        stand_ins = np.array([self._repeats.get(index, index) for index in range(len(self.poses))])
        kept, numbers = np.unique(stand_ins, return_inverse=True)
        links = np.unique(np.sort(numbers[np.array(self._links, int).reshape(-1, 2)], axis=1), axis=0)
        scans = [part.scan(index) for part, index in (self._sources[each] for each in kept)]
        return Keyframes.of(self.poses[kept], scans, links[links[:, 0] != links[:, 1]])

    def walk(self, lesson: Lesson, seed: int, pose: Pose) -> Walk:
        """Lay a lesson down with keyframe `seed` at `pose`, closing its loops and its joins on the way."""
        first, own = len(self.poses), [as_pose(each) for each in lesson.keyframes.poses]
        poses = np.vstack([self.poses, np.zeros((len(own), 3))])
        walk, usable = Walk(lesson, poses[first:]), np.arange(len(poses)) < first
        usable[list(self._repeats)] = False
        for order in (range(seed, len(own)), range(seed, -1, -1)):
            tied = before = seed
            for index in order:
                if index == seed and order.step < 0:
                    pose = as_pose(walk.poses[seed])
                    continue
                pose = compose_pose(pose, relative_pose(own[before], own[index]))
                walk.poses[index], before = pose, index
                candidates = usable.copy()
                candidates[first + max(index - _RECENT, 0) : first + index + _RECENT] = False
                if self._close(walk, poses, np.flatnonzero(candidates), index, tied):
                    tied = index
                pose, usable[first + index] = as_pose(walk.poses[index]), first + index not in walk.repeats
        return walk

    def _close(self, walk: Walk, poses: Array, candidates: Array, index: int, tied: int) -> bool:
        """Match a keyframe to the nearest earlier pass. Tell whether that fixed it in every direction."""
        if not len(candidates):
            return False
        first, lesson, pose = len(self.poses), walk.lesson, as_pose(walk.poses[index])
        offsets = poses[candidates] - pose
        distances = np.hypot(offsets[:, 0], offsets[:, 1])
        nearest = np.argmin(distances + 0.1 * np.abs(wrap(offsets[:, 2])))
        target = int(candidates[nearest])
        if distances[nearest] > 3 * _SHARED_M:
            return False
        part, member = self._sources[target] if target < first else (lesson.keyframes, target - first)
        since = member if part is lesson.keyframes and abs(member - index) < abs(tied - index) else tied
        drift = _drift(lesson, since, index)
        spread = math.sqrt(drift[0, 0] + drift[1, 1])
        if distances[nearest] > _SHARED_M + 2 * spread:
            return False

        members = part.neighbourhood(member)
        if part is lesson.keyframes:
            members = members[np.abs(members - index) >= _RECENT // 2]
        local, sight, anchor = LocalMap.of(part, members), lesson.sight(index), as_pose(part.poses[member])
        guess = compose_pose(anchor, relative_pose(as_pose(poses[target]), pose))
        drift = turned(drift, lesson.keyframes.poses[index, 2] - guess[2])
        match = (match_widely if spread > 0.12 else match_scan)(local, sight.points, guess, drift)
        evidence, move = weigh(local, sight, match), np.subtract(match.pose, guess)
        step = relative_pose(anchor, match.pose)
        if (apart := math.hypot(*step[:2])) > _SHARED_M:
            return False
        if (
            match.matched < FEWEST_MATCHED
            or evidence.matched < _LEAST_MATCHED
            or evidence.gone > _MOST_GONE
            or move @ np.linalg.solve(drift, move) > _MOST_SIGMAS**2
        ):
            walk.contradicted += target < first and apart < 0.7 and evidence.gone > _CONTRADICTING_GONE
            return False

        information = turned(match.information, np.array(anchor[2]))
        information = np.linalg.solve(np.eye(3) + information @ _CLOSURE_NOISE, information)
        walk.closures.append(Edge(target, first + index, np.array(step), information, True))
        walk.poses[index] = compose_pose(as_pose(poses[target]), step)
        walk.poses[index, 2] = pose[2] + math.remainder(walk.poses[index, 2] - pose[2], math.tau)
        walk.matched += target < first
        walk.shared += (target < first) * _likeness(evidence)
        if apart < _SAME_VIEW[0] and abs(wrap(step[2])) < _SAME_VIEW[1] and 0 < index < len(walk.poses) - 1:
            walk.repeats[first + index] = target
        return match.facing > 0


def _likeness(evidence: Evidence) -> float:
    """Give 1 for a match as good as is usual between two days, and far less for a worse one."""
    kept = min((_MOST_GONE - evidence.gone) / (_MOST_GONE - _USUALLY_GONE), 1.0)
    # What the earlier pass never saw, as when a narrow lidar faced the other way, is no difference.
    matched = evidence.matched / (evidence.matched + evidence.added)
    return kept * min(matched / _USUALLY_MATCHED, 1.0) ** 6


def _drift(lesson: Lesson, since: int, index: int) -> Array:
    """Give the covariance of keyframe `index` if keyframe `since` is known, along the lesson's own axes."""
    steps, poses = slice(min(since, index) + 1, max(since, index) + 1), lesson.keyframes.poses
    levers = np.tile(np.eye(3), (steps.stop - steps.start, 1, 1))
    levers[:, 0, 2], levers[:, 1, 2] = poses[steps, 1] - poses[index, 1], poses[index, 0] - poses[steps, 0]
    # Doubled, since the earlier pass has drifted as well.
    return _SEED_SPREAD + 2 * (levers @ lesson.covariances[steps] @ levers.transpose(0, 2, 1)).sum(axis=0)
