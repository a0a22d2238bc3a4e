"""Taking out of the keyframes whatever moved during the lesson, such as the teacher."""

import math

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array
from dmpl_ros.localisation.evidence import PASSED_BY, bearing_bin, fill_ranges
from dmpl_ros.localisation.keyframes import Keyframes

_BINS = 180
# This many keyframes before and after are witnesses, and this many of them must have seen through a point.
_WITNESSES = 4
_VOTES = 2
# From further off than this, in metres, beams can pass on both sides of a table's leg.
_WITNESS_RANGE = 3.0


def without_passers_by(keyframes: Keyframes) -> Keyframes:
    """Drop the points of one lesson's keyframes where the scans just before or after saw free space."""
    kept = _stayed(keyframes.poses, keyframes.starts, keyframes.surfaces)
    starts = np.r_[0, np.cumsum(kept)][keyframes.starts]
    return Keyframes(keyframes.poses, starts, keyframes.surfaces[kept], keyframes.links)


@compiled
def _stayed(poses: Array, starts: Array, surfaces: Array) -> Array:
    votes, ranges = np.zeros(len(surfaces), np.int8), np.empty(_BINS)
    for witness in range(len(poses)):
        fill_ranges(ranges, surfaces[starts[witness] : starts[witness + 1]], 0.0, 0.0)
        back_cos, back_sin = math.cos(poses[witness, 2]), math.sin(poses[witness, 2])
        for k in range(max(witness - _WITNESSES, 0), min(witness + _WITNESSES + 1, len(poses))):
            dx, dy, turn = (
                poses[k, 0] - poses[witness, 0],
                poses[k, 1] - poses[witness, 1],
                poses[k, 2] - poses[witness, 2],
            )
            ahead, left = back_cos * dx + back_sin * dy, back_cos * dy - back_sin * dx
            cos, sin = math.cos(turn), math.sin(turn)
            for i in range(starts[k], starts[k + 1]):
                x = ahead + cos * surfaces[i, 0] - sin * surfaces[i, 1]
                y = left + sin * surfaces[i, 0] + cos * surfaces[i, 1]
                if x * x + y * y < _WITNESS_RANGE**2:
                    slot, passed = bearing_bin(x, y, _BINS), math.sqrt(x * x + y * y) + PASSED_BY
                    beside = ranges[slot - 1], ranges[slot], ranges[(slot + 1) % _BINS]
                    # Nearby surfaces are thinned, so a bearing with no point is no proof of free space.
                    votes[i] += passed < min(beside) and max(beside) < math.inf
    return votes < _VOTES
