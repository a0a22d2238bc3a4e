"""One stretch of taught ground: its line, the room beside it, and the pace along it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from dmpl_ros.demonstration import IDLE_SPEED
from dmpl_ros.features.spine import METRES_PER_RADIAN, SPACING, Spine, cusps
from dmpl_ros.geometry import Array, relative

# A creep can begin anywhere between two stations, so the pace is kept in finer steps than they are.
PACES = 5
_METRIC = np.array([1.0, 1.0, METRES_PER_RADIAN])


@dataclass(frozen=True, eq=False)
class Branch:
    """A spine of N stations, with what the demonstrations showed at each.

    Attributes:
        room: (N, 2) how far to the right (negative) and left of each station they went.
        pace: (N, PACES) their speed from each station to the next, with turning counted as travel.
        one_way: (N,) where the robot may drive only in the taught direction.
    """

    spine: Spine
    room: Array
    pace: Array
    one_way: Array

    @classmethod
    def along(cls, spine: Spine, drives: Sequence[tuple[Array, Array, Array]]) -> "Branch":
        """Make the branch that drives show, each as (M, 3) poses, (M, 3) velocities and (M,) progress."""
        poses, _, progress = map(np.concatenate, zip(*drives, strict=True))
        stations = spine.station(progress)
        left = relative(spine.poses[stations], poses)[:, 1]
        low, high = np.zeros((2, len(spine.poses)))
        np.minimum.at(low, stations, left)
        np.maximum.at(high, stations, left)
        # A fast drive leaves stations between its rows.
        window = 2 * int(np.percentile(np.abs(np.diff(stations)), 95)) + 3
        room = np.column_stack([minimum_filter1d(low, window), maximum_filter1d(high, window)])
        return cls(spine, room, pace_along(spine, [each[1:] for each in drives]), np.zeros(len(room), bool))

    @cached_property
    def cusps(self) -> Array:
        """The stations at which the teacher reversed or took a sharp corner, and so came to rest."""
        return cusps(self.spine.poses)

    @cached_property
    def velocities(self) -> Array:
        """(N, 3) the vx, vy and w from each station to the next."""
        steps = relative(self.spine.poses[:-1], self.spine.poses[1:])
        steps /= np.linalg.norm(steps * _METRIC, axis=1, keepdims=True) + 1e-9
        return np.vstack([steps, steps[-1]]) * self.pace.mean(axis=1, keepdims=True)

    def spliced(self, first: int, middle: "Branch", resumed: int) -> "Branch":
        """Give the branch with `middle` in place of the stations from `first` to before `resumed`."""

        def splice(own: Array, other: Array) -> Array:
            return np.concatenate([own[:first], other, own[resumed:]])

        poses = splice(self.spine.poses, middle.spine.poses)
        poses[:, 2] = np.unwrap(poses[:, 2])
        one_way = splice(self.one_way, np.full(len(middle.room), self.one_way[first:resumed].any()))
        return Branch(Spine(poses), splice(self.room, middle.room), splice(self.pace, middle.pace), one_way)


def pace_along(spine: Spine, drives: Sequence[tuple[Array, Array]]) -> Array:
    """Give the (N, PACES) pace that takes as long as drives of (M, 3) velocities at (M,) progress took."""
    edges = np.arange(len(spine.poses) * PACES + 1) * (SPACING / PACES)
    seconds, metres = np.zeros((2, len(edges) - 1))
    for velocities, progress in drives:
        speeds = np.linalg.norm(velocities * _METRIC, axis=1)
        speeds = (speeds[:-1] + speeds[1:]) / 2
        steps = np.diff(progress) * (speeds > IDLE_SPEED / 4)
        own = slice(max(np.searchsorted(edges, progress[0]) - 1, 0), np.searchsorted(edges, progress[-1]) + 1)
        for total, spent in ((seconds, steps / np.maximum(speeds, 1e-9)), (metres, steps)):
            amounts = np.diff(np.interp(edges[own], progress, np.append(0.0, spent.cumsum())))
            total[own.start : own.start + len(amounts)] += amounts
    known = np.flatnonzero(metres > 0.1 * SPACING / PACES)
    paces = metres[known] / seconds[known] if len(known) else np.array([IDLE_SPEED])
    return np.interp(np.arange(len(metres)), known if len(known) else [0], paces).reshape(-1, PACES)
