"""Finding where one scan was taken, with nothing known beforehand."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.localisation.correlation import Correlator
from dmpl_ros.localisation.evidence import Evidence, Sight, weigh
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import Match, match_scan, match_widely

# The robot is looked for this far from the taught path at most, in metres.
NEAR_PATH = 2.0
# Each slice of the search takes about a millisecond.
_TILES_PER_SLICE = 32
_CHECKS_PER_SLICE = 4
_MOST_CHECKS = 48
_WORTH_CHECKING = 0.7
_PEAK_SPREAD = np.diag([0.12, 0.12, 0.03]) ** 2
HINT_SPREAD = (0.35, 0.35, 0.2)

TOO_LITTLE = "The lidar sees too little here to tell where the robot is."
UNKNOWN = "The scan matches no place on the taught route."
AMBIGUOUS = "The scan fits more than one place, so the robot cannot tell which it is at."


class _Proof(NamedTuple):
    """What the best place needs: points matched and facing, and its lead in merit and in conflict."""

    matched: int
    facing: float
    lead: float
    conflict: float


_ANYWHERE = _Proof(40, 2.5, 0.18, 0.1)
_AT_A_BEGINNING = _Proof(FEWEST_POINTS, 0.0, 0.07, 0.0)
_LEAST_MERIT = 0.35
_TWIN_MATCHED = 0.4


class Candidate(NamedTuple):
    """A pose at which the scan might have been taken.

    Attributes:
        keyframe: The nearest keyframe.
        aside: The distance to it.
    """

    match: Match
    evidence: Evidence
    keyframe: int
    aside: float

    @property
    def merit(self) -> float:
        """What speaks for it less what speaks against it. Things are put down more often than walls go."""
        return self.evidence.score - self.evidence.gone - 0.3 * self.evidence.added

    @property
    def conflict(self) -> float:
        """How much the scan and the lessons disagree, leaving out what the lessons never saw."""
        return self.evidence.gone + self.evidence.added + self.evidence.matched - self.evidence.score


def same_place(one: Pose, other: Pose, metres: float = 0.3, radians: float = 0.2) -> bool:
    """Tell whether two poses are so near that tracking from either would end at the same one."""
    return (
        math.dist(one[:2], other[:2]) < metres and abs(math.remainder(one[2] - other[2], math.tau)) < radians
    )


def check(keyframes: Keyframes, sight: Sight, guess: Pose, widely: bool = False) -> Candidate:
    """Refine a guess from a coarse peak, or `widely` from a person's hint, and weigh the result."""
    index = keyframes.nearest(guess)[0]
    local = LocalMap.around(keyframes, index)
    if widely:
        match = match_widely(local, sight.points, guess, np.diag(HINT_SPREAD) ** 2)
    else:
        match = match_scan(local, sight.points, guess, _PEAK_SPREAD)
    aside = math.dist(match.pose[:2], keyframes.poses[index, :2])
    return Candidate(match, weigh(local, sight, match), index, aside)


def search(
    keyframes: Keyframes, correlator: Correlator, sight: Sight, found: list[Candidate]
) -> Iterator[None]:
    """Add the likely places to `found`, pausing after each slice of the work."""
    if len(sight.points) < FEWEST_POINTS:
        return
    turned, parts = correlator.turned(sight.points), []
    for first in range(0, len(correlator.tiles), _TILES_PER_SLICE):
        parts.append(correlator.peaks(turned, correlator.tiles[first : first + _TILES_PER_SLICE]))
        yield
    peaks = np.vstack(parts)
    peaks = peaks[peaks[:, 3] >= _WORTH_CHECKING * peaks[:, 3].max()]
    tried: list[Pose] = []
    for peak in peaks[np.argsort(-peaks[:, 3])[: 3 * _MOST_CHECKS]]:
        guess = as_pose(peak[:3])
        if len(tried) < _MOST_CHECKS and not any(same_place(guess, each) for each in tried):
            tried.append(guess)
            found.append(check(keyframes, sight, guess))
            if len(tried) % _CHECKS_PER_SLICE == 0:
                yield


def conclude(found: list[Candidate], beginnings: Sequence[Pose] = ()) -> Candidate | str:
    """Give the one place that the scan was taken at, or the reason why there is none.

    Args:
        beginnings: Where lessons began. Robots are so often put down there that less proof is needed.
    """
    if not found:
        return TOO_LITTLE
    best = max(found, key=lambda each: each.merit)
    if best.aside > NEAR_PATH or best.merit < _LEAST_MERIT:
        return UNKNOWN
    pose = best.match.pose
    proof = _AT_A_BEGINNING if any(same_place(pose, each, 0.8, 0.6) for each in beginnings) else _ANYWHERE
    if best.match.matched < proof.matched:
        return TOO_LITTLE
    # Taught surfaces that are gone may be the very sign of a twin, so they raise the lead that is needed.
    lead, conflict = proof.lead + best.evidence.gone, proof.conflict + best.evidence.gone
    for rival in (each for each in found if not same_place(each.match.pose, pose)):
        # A twin of the place that the lessons saw only in part matches less, but conflicts no more.
        twin = rival.evidence.matched > _TWIN_MATCHED and rival.conflict < best.conflict + conflict
        if twin or rival.merit > best.merit - lead:
            return AMBIGUOUS
    return best if best.match.facing > proof.facing else AMBIGUOUS
