"""A path that says where to go, and how far along it the robot is."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array

SPACING = 0.1
# Averaging over this many points takes out the steps of a path that was planned on a grid.
_SMOOTHING = 5
# The robot joins a path at the first place that is within this many metres of being the nearest.
_AS_NEAR = 0.5
# A path turns back where it has been this many metres away, and has come nearer again by the second figure.
_AWAY, _BACK = 0.5, 0.25


class Way:
    """A path through (N, 2) `corners`, which the robot joins near `start`.

    Attributes:
        points: (M, 2) places along it, about `SPACING` apart. The last is the last of `corners`.
        index: The point that the robot has got to.
    """

    def __init__(self, corners: Array, start: tuple[float, float]) -> None:
        points = _evenly(corners)
        smooth = uniform_filter1d(points, _SMOOTHING, axis=0, mode="nearest")
        self.points = _evenly(np.vstack([points[:1], smooth, points[-1:]]))
        apart = np.hypot(*(self.points - start).T)
        self.index = int(np.argmax(apart <= apart.min() + _AS_NEAR))

    @property
    def remaining(self) -> float:
        """The metres from the robot's point to the end."""
        return (len(self.points) - 1 - self.index) * SPACING

    def advance(self, position: tuple[float, float], lookahead: float) -> Array:
        """Move on to the point nearest to the robot, and give the (K, 2) stretch to make for next.

        That ends `lookahead` metres on, or where the path turns back, so that no loop is cut off.
        """
        self.index, last = _advance(self.points, self.index, *position, round(lookahead / SPACING))
        return self.points[self.index : last + 1]


def _evenly(corners: Array) -> Array:
    along = np.append(0.0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
    stations = np.linspace(0.0, along[-1], max(round(along[-1] / SPACING), 1) + 1)
    return np.column_stack([np.interp(stations, along, each) for each in corners.T])


@compiled
def _advance(points: Array, index: int, x: float, y: float, count: int) -> tuple[int, int]:
    last = index
    for is_first_pass in (True, False):
        first, furthest, least = index, 0.0, math.inf
        for last in range(first, min(first + count + 1, len(points))):
            apart = math.sqrt((points[last, 0] - x) ** 2 + (points[last, 1] - y) ** 2)
            if is_first_pass and apart < least:
                index, least = last, apart
            away = math.sqrt(
                (points[last, 0] - points[first, 0]) ** 2 + (points[last, 1] - points[first, 1]) ** 2
            )
            furthest = max(furthest, away)
            if furthest > _AWAY and away < furthest - _BACK:
                break
    return index, last
