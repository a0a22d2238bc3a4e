"""Whether a run repeated the recorded drives themselves: their path, their end pose and their pace."""

import math
from typing import NamedTuple

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.features.alignment import best_match
from dmpl_ros.features.spine import Spine
from dmpl_ros.geometry import Array, wrap
from dmpl_ros.model.model import Model

OFF_ROUTE, WRONG_END, WRONG_PACE = "off_route", "wrong_end", "wrong_pace"
END_DISTANCE, END_ANGLE = 0.05, math.radians(4)
PACE_SHARE, _PACE_SLACK_S = 0.15, 0.4
_STRETCH_S = 5.0
# A teacher's hesitations are not learned, so the robot may be this much quicker besides.
_HESITATION_S = 0.6
# A careless start is given this many metres to settle.
_SETTLING_M = 1.5


class Fault(NamedTuple):
    """How a run differed from the lessons: an outcome's name, the (x, y) where, and the figure in words."""

    outcome: str
    where: Array
    detail: str


def end_fault(reached: Array, taught: Array, slack: float = 0.0) -> Fault | None:
    """Compare a final pose with (N, 3) taught ones. Anywhere among them will do."""
    distances, angles = np.hypot(*(taught - reached)[:, :2].T), np.abs(wrap(taught[:, 2] - reached[2]))
    spread, turn = np.ptp(taught[:, :2], axis=0).max(), np.ptp(wrap(taught[:, 2] - taught[0, 2]))
    if distances.min() <= END_DISTANCE + slack + spread and angles.min() <= END_ANGLE + slack + turn:
        return None
    detail = f"{distances.min():.2f} m and {math.degrees(angles.min()):.0f} degrees from the taught pose"
    return Fault(WRONG_END, reached[:2], detail)


class Fidelity:
    """Judges runs of a model's whole route.

    Attributes:
        allowed: The mean distance from the lessons that counts as repeating them.
    """

    def __init__(self, model: Model, spine: Spine, max_error: float | None) -> None:
        self._drives, self._spine = model.demonstrations, spine
        self._corrected = any(each.takeover for each in self._drives)
        lessons = sorted(
            (each for each in self._drives if not each.takeover), key=lambda each: -each.path_length
        )
        matches = [(each, match) for each in lessons if (match := best_match(spine, each.pose))]
        # The lessons that drive nearly all of the route. A fit that has lost part of it cannot hide that,
        # since a lesson that stands alone is always taken.
        self._whole = [
            (each, match.progress) for each, match in matches if np.ptp(match.progress) > 0.9 * spine.length
        ]
        if len(self._drives) == 1:
            self._whole = [(lessons[0], spine.follow(lessons[0].pose, 0.0)[0])]
        ends = np.array([each.pose[-1] for each in self._drives])
        near = np.hypot(*(ends - spine.poses[-1])[:, :2].T) < 0.5
        self._ends = ends[near] if near.any() else lessons[0].pose[-1:]
        # Faster vehicles are allowed more, and so is a route that lies between several different drives.
        self._slack = 0.02 * max(model.limits.top_speed - 2.0, 0.0)
        usual = self._slack + (0.03 if len(self._drives) == 1 else 0.1)
        self.allowed = usual if max_error is None else max_error

    def judge(self, run: Demonstration, timed: bool, laps: int = 1) -> tuple[float, Fault | None]:
        """Give a run's mean distance from the lessons, and its first fault. `timed` has its pace checked."""
        moved = run.rows(run.moving) if run.moving.sum() > 1 else run
        travel = _travel(moved.pose)
        settled = moved.pose[travel >= min(_SETTLING_M, travel[-1] / 2)]
        errors = distances_to_paths(settled, [each.pose for each in self._drives])
        error = float(errors.mean())
        if error > self.allowed:
            return error, Fault(OFF_ROUTE, settled[errors.argmax(), :2], f"{error:.3f} m off on average")
        fault = self._missed(run) or (end_fault(run.pose[-1], self._ends, self._slack) if laps == 1 else None)
        return error, fault or (self._pace(moved) if timed and laps == 1 and not self._corrected else None)

    def _missed(self, run: Demonstration) -> Fault | None:
        # A correction replaces part of a lesson on purpose, so then only the route itself can be asked for.
        paths = [each.pose for each, _ in self._whole if not self._corrected] or [self._spine.poses]
        paths = [each[_travel(each) >= min(_SETTLING_M, _travel(each)[-1] / 2)] for each in paths]
        path, gaps = min(
            ((each, distances_to_paths(each, [run.pose])) for each in paths), key=lambda pair: pair[1].max()
        )
        if gaps.max() <= 5 * self.allowed:
            return None
        return Fault(OFF_ROUTE, path[gaps.argmax(), :2], f"missing part of the lesson by {gaps.max():.2f} m")

    def _pace(self, moved: Demonstration) -> Fault | None:
        """Compare the seconds in motion over each stretch that took the teacher about `_STRETCH_S`."""
        if not self._whole:
            return None
        clocks = [(progress, _moving_clock(each)) for each, progress in self._whole]
        progress, clock = clocks[0]
        count = max(round(clock[-1] / _STRETCH_S), 1)
        marks = np.interp(np.linspace(0, clock[-1], count + 1), clock, progress)
        taught = np.array([np.diff(np.interp(marks, *each)) for each in clocks])
        took = np.diff(np.interp(marks, self._spine.follow(moved.pose, 0.0)[0], _moving_clock(moved)))
        low, high = taught.min(axis=0), taught.max(axis=0)
        excess = (
            np.maximum((1 - PACE_SHARE) * low - _HESITATION_S - took, took - (1 + PACE_SHARE) * high)
            - _PACE_SLACK_S
        )
        # The first and last stretches include putting right a careless start, and parking.
        excess[[0, -1]] -= 2.0
        if excess[worst := int(excess.argmax())] <= 0:
            return None
        where = self._spine.poses[self._spine.station(marks[worst : worst + 2].mean()), :2]
        return Fault(
            WRONG_PACE, where, f"{took[worst]:.1f} s for a stretch taught in {taught[:, worst].mean():.1f} s"
        )


def _travel(poses: Array) -> Array:
    return np.r_[0.0, np.hypot(*np.diff(poses[:, :2], axis=0).T).cumsum()]


def _moving_clock(drive: Demonstration) -> Array:
    """Give the seconds in motion up to each row. A gap between rows is a pause, unless it covers ground."""
    gaps = np.diff(drive.time)
    speeds = np.maximum(np.hypot(*drive.velocity[:-1, :2].T), 0.01)
    return np.r_[
        0.0, np.minimum(gaps, np.maximum(np.median(gaps), np.diff(_travel(drive.pose)) / speeds)).cumsum()
    ]
