"""Following the robot from one scan to the next, once it has been found."""

import math
from enum import Enum

import numpy as np

from dmpl_ros.geometry import Pose
from dmpl_ros.localisation.evidence import Sight, weigh
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import FEWEST_MATCHED, Match, match_scan, match_widely
from dmpl_ros.localisation.pose_filter import PoseFilter

# With this share of a scan matched, free space need not be checked.
_PLAIN_SHARE = 0.7
# With this share of the taught surfaces gone, the scan was taken somewhere else.
_MOST_GONE = 0.45
# Fewer matched points than this, in an unexpected place, are more likely a new box laid on an old pillar.
_ENOUGH_FOR_A_SLIP = 30
_SURE_M = 0.12
_SURE_RAD = 0.03
# The travel, in metres and radians, after which the local map is moved and a doubtful match is tried again.
# Each update counts for a little, so that a bump at rest is noticed too.
_RECENTRE_M, _RETRY_M = 0.3, 0.75
_TRAVEL_AT_REST = 0.04
_OFF_THE_LINKS_M = 2.0
_DOUBT = np.diag([0.1, 0.1, 0.08]) ** 2
# With fewer points than this facing along a corridor, a match can catch on the wrong bump of its walls and
# seem sure. So it is tried again over about this many metres along the corridor, for a clearly better fit.
_FIRMLY_FACING, _DOUBT_ALONG, _CLEARLY_BETTER = 12.0, 0.25, 1.1


class Verdict(Enum):
    """What a scan says about an estimated pose."""

    AGREES = "agrees"
    SILENT = "silent"
    CONTRADICTS = "contradicts"


def judge(local: LocalMap, sight: Sight, match: Match) -> Verdict:
    """Tell whether a match can be trusted. New things in the way make a scan silent, not contradictory."""
    enough = match.matched >= FEWEST_MATCHED
    if enough and match.matched >= _PLAIN_SHARE * len(sight.points):
        return Verdict.AGREES
    if weigh(local, sight, match).gone > _MOST_GONE:
        return Verdict.CONTRADICTS
    return Verdict.AGREES if enough else Verdict.SILENT


def observe(estimate: PoseFilter, local: LocalMap, sight: Sight, widely: bool) -> Verdict:
    """Correct `estimate` by a scan. If `widely`, a doubtful match is tried again from other starts."""
    guess, covariance = estimate.pose, estimate.covariance
    match = match_scan(local, sight.points, guess, covariance)
    if widely:
        unsure = estimate.uncertainty > _SURE_M or covariance[2, 2] > _SURE_RAD**2
        if match.matched < _PLAIN_SHARE * len(sight.points):
            match = match_widely(local, sight.points, guess, covariance[:3, :3] + _DOUBT)
        elif unsure:
            match = match_widely(local, sight.points, guess, covariance)
        elif 0 < match.facing < _FIRMLY_FACING:
            along = np.append(np.linalg.eigh(match.information[:2, :2])[1][:, 0], 0.0)
            doubt = _DOUBT_ALONG**2 * np.outer(along, along)
            other = match_widely(local, sight.points, guess, covariance[:3, :3] + doubt)
            match = other if other.score > _CLEARLY_BETTER * match.score else match
    verdict = judge(local, sight, match)
    if verdict is not Verdict.AGREES:
        return verdict
    if match.matched < _ENOUGH_FOR_A_SLIP and estimate.is_surprised(match):
        return Verdict.SILENT
    estimate.correct(match)
    return verdict


class Tracker:
    """Matches scans against the keyframes round the robot. Its cost does not depend on how many there are.

    Attributes:
        estimate: The pose in the keyframes' frame.
    """

    def __init__(self, keyframes: Keyframes, estimate: PoseFilter, index: int) -> None:
        self._keyframes, self.estimate = keyframes, estimate
        self._local = LocalMap.around(keyframes, index)
        self._since_recentring = self._since_retry = math.inf

    @property
    def expects_a_match(self) -> bool:
        """Whether the lesson saw enough here. In the middle of a large hall it did not."""
        return len(self._keyframes.scan(self._local.members[0])) >= 2 * FEWEST_POINTS

    def update(self, step: Pose, sight: Sight | None) -> Verdict:
        """Move by a `step` of odometry, and correct by the scan that was seen after it."""
        self.estimate.move(step)
        travel = math.hypot(*step) + _TRAVEL_AT_REST
        self._since_recentring += travel
        self._since_retry += travel
        if self._since_recentring >= _RECENTRE_M:
            self._since_recentring = 0.0
            self._recentre()
        if retry := self._since_retry >= _RETRY_M:
            self._since_retry = 0.0
        return observe(self.estimate, self._local, sight, retry) if sight else Verdict.SILENT

    def _recentre(self) -> None:
        """Move the local map along the links, so that another stretch that merely lies near is not used."""
        x, y, yaw = pose = self.estimate.pose
        for _ in range(4):
            members = self._local.members
            distances = [
                math.hypot(x - each[0], y - each[1]) + 0.15 * abs(math.remainder(yaw - each[2], math.tau))
                for each in self._keyframes.poses[members].tolist()
            ]
            least = min(distances)
            index = members[distances.index(least)]
            if least > _OFF_THE_LINKS_M and index == members[0]:
                nearest, distance = self._keyframes.nearest(pose)
                index = nearest if distance < least - 1 else index
            if index == members[0]:
                return
            self._local = LocalMap.around(self._keyframes, index)
