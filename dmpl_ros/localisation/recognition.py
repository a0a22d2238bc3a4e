"""Deciding whether one of the places that a search found is surely the robot's.

The best fit is not enough, since the robot may stand in a twin of that place which no lesson saw. Buildings
repeat their walls far more than their small things. So the best place must lead each rival in small things
and in how closely it fits, while a wall that only one of the two has counts for little.
"""

import math
from collections.abc import Sequence

import numpy as np

from dmpl_ros.geometry import Array, Pose
from dmpl_ros.localisation.evidence import Evidence, Sight
from dmpl_ros.localisation.matching import FEWEST_MATCHED, FINEST_SCALE
from dmpl_ros.localisation.search import NEAR_PATH, Candidate, same_place
from dmpl_ros.localisation.surfaces import on_walls

TOO_LITTLE = "The lidar sees too little here to tell where the robot is."
UNKNOWN = "The scan matches no place on the taught route."
AMBIGUOUS = "The scan fits more than one place, so the robot cannot tell which it is at."

_LEAST_MERIT = 0.1
_FEWEST_MATCHED_ELSEWHERE = 40
_OFF_SURFACE_M = 0.12
_WALL_WEIGHT = 0.14
# The lead that is needed on the route, and how it grows over the first metre beside it and with the root of
# the share of taught surfaces that are gone. Less is needed where the robot was expected, but a near tie
# is never enough.
_LEAD, _LEAD_ASIDE, _LEAD_IF_GONE, _LESS_IF_EXPECTED, _LEAST_LEAD = 1.0, 2.0, 4.5, 1.2, 0.5
# A fit this near the best one, in metres and radians, is the same place matched less well.
_NEARBY = (1.0, 0.3)
# A rival that matches this share of the scan, with at most this much more conflict, may be a twin of which
# the lessons saw less.
_TWIN_MATCHED, _TWIN_CONFLICT = 0.7, 0.03
_AS_EXPECTED = (0.8, 0.6)


def recognise(found: Sequence[Candidate], sight: Sight, expected: Sequence[Pose] = ()) -> Candidate | str:
    """Give the one place that the scan was taken at, or the reason why there is none.

    Args:
        expected: Poses at which the robot is likely to be, such as where lessons began.
    """
    if not found:
        return TOO_LITTLE
    best = max(found, key=lambda each: each.merit)
    if best.aside > NEAR_PATH or best.merit < _LEAST_MERIT:
        return UNKNOWN
    pose = best.match.pose
    is_expected = any(same_place(pose, each, *_AS_EXPECTED) for each in expected)
    if best.match.matched < (FEWEST_MATCHED if is_expected else _FEWEST_MATCHED_ELSEWHERE):
        return TOO_LITTLE
    needed = _LEAD + _LEAD_ASIDE * min(best.aside, 1.0) + _LEAD_IF_GONE * math.sqrt(best.evidence.gone)
    needed = max(needed - _LESS_IF_EXPECTED * is_expected, _LEAST_LEAD)
    walls, twins_conflict = on_walls(sight.points), _conflict(best.evidence) + _TWIN_CONFLICT
    for rival in (each.evidence for each in found if not same_place(each.match.pose, pose, *_NEARBY)):
        twin = rival.matched > _TWIN_MATCHED and _conflict(rival) < twins_conflict
        if twin or _lead(best.evidence, rival, walls) < needed:
            return AMBIGUOUS
    return best


def _conflict(evidence: Evidence) -> float:
    """Give how much the scan and the lessons disagree, leaving out what the lessons never saw."""
    return evidence.gone + evidence.added + evidence.matched - evidence.score


def _lead(best: Evidence, rival: Evidence, walls: Array) -> float:
    """Sum up how much closer each point fits, scaled so that chance gives the same for any number of them."""
    own, other = ((1 + (each.offsets / FINEST_SCALE) ** 2) ** -2 for each in (best, rival))
    weights = np.where(walls & (np.maximum(best.offsets, rival.offsets) > _OFF_SURFACE_M), _WALL_WEIGHT, 1.0)
    return float((own - other) @ weights) / math.sqrt(len(own)) + math.sqrt(rival.gone)
