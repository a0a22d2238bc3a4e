"""Listing the places where one scan may have been taken, with nothing known beforehand."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.localisation.correlation import Correlator
from dmpl_ros.localisation.evidence import Evidence, Sight, weigh
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import FEWEST_MATCHED, Match, match_scan, match_widely

# The robot is looked for this far from the taught path at most, in metres.
NEAR_PATH = 2.0
# Each slice of the search takes about a millisecond.
_TILES_PER_SLICE = 32
_CHECKS_PER_SLICE = 4
_SLICES_PER_WIDE_CHECK = 3
_MOST_CHECKS = 48
_PEAK_SPREAD = np.diag([0.12, 0.12, 0.03]) ** 2
HINT_SPREAD = (0.35, 0.35, 0.2)


class Candidate(NamedTuple):
    """A pose at which the scan might have been taken.

    Attributes:
        keyframe: The one whose neighbourhood the scan was laid on.
        aside: The distance to the nearest keyframe.
    """

    match: Match
    evidence: Evidence
    keyframe: int
    aside: float

    @property
    def merit(self) -> float:
        """What speaks for it less what speaks against it. Things are put down more often than walls go."""
        return self.evidence.score - self.evidence.gone - 0.3 * self.evidence.added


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
    return Candidate(match, weigh(local, sight, match), index, keyframes.nearest(match.pose)[1])


def search(
    keyframes: Keyframes,
    correlator: Correlator,
    sight: Sight,
    found: list[Candidate],
    beginnings: Sequence[Pose] = (),
) -> Iterator[None]:
    """Add the likely places to `found`, pausing after each slice of the work.

    Args:
        beginnings: Where lessons began. These are checked whatever the correlation says.
    """
    if len(sight.points) < FEWEST_MATCHED:
        return
    for each in beginnings:
        found.append(check(keyframes, sight, each, widely=True))
        yield from [None] * _SLICES_PER_WIDE_CHECK
    turned, parts = correlator.turned(sight.points), []
    for first in range(0, len(correlator.tiles), _TILES_PER_SLICE):
        parts.append(correlator.peaks(turned, correlator.tiles[first : first + _TILES_PER_SLICE]))
        yield
    peaks = np.vstack(parts)
    # Poor peaks are checked too, since a place is judged by its lead over the best of the others.
    tried: list[Pose] = []
    for peak in peaks[np.argsort(-peaks[:, 3])[: 3 * _MOST_CHECKS]]:
        guess = as_pose(peak[:3])
        if len(tried) < _MOST_CHECKS and not any(same_place(guess, each) for each in tried):
            tried.append(guess)
            found.append(check(keyframes, sight, guess))
            if len(tried) % _CHECKS_PER_SLICE == 0:
                yield
