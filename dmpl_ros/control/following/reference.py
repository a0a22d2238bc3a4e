"""The reference path: stretches of taught ground, in either direction, joined into legs."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dmpl_ros.features.network import Network
from dmpl_ros.features.spine import SPACING, travel
from dmpl_ros.geometry import Array, Pose, relative, wrap

# Stretches whose headings differ by more than this are joined by a turn on the spot.
SHARPEST_JOINT = 0.6
# Metres of path for each metre by which its end has to be moved aside.
_BLEND = 5.0
_JOINT_STATIONS = 12
# The pace through a joint, in m/s, times its angle.
_CORNERING = 0.2


class Stretch(NamedTuple):
    """N stations of a reference path.

    Attributes:
        poses: (N, 3) where to be, with unwrapped yaw.
        taught: (N, 7) the taught pose, progress and velocity that each stands for. The reward is asked there.
        room: (N, 2) how far to the right (negative) and left the demonstrations went.
        pace: (N, PACES) as in `Branch`.
        rest: The seconds to stand at its end; None if the robot drives on.
        place, pose: The name and the exact pose of the place at its end, if it is one.
    """

    poses: Array
    taught: Array
    room: Array
    pace: Array
    rest: float | None = None
    place: str = ""
    pose: Pose | None = None

    @property
    def length(self) -> float:
        """The progress at its end."""
        return SPACING * (len(self.poses) - 1)

    def from_station(self, first: int) -> "Stretch":
        """Give what is left from one station on."""
        return Stretch(
            self.poses[first:], self.taught[first:], self.room[first:], self.pace[first:], *self[4:]
        )

    def bent(self, pose: Pose, end: int) -> "Stretch":
        """Give the stretch with its first (`end` 0) or last (-1) position moved smoothly to `pose`."""
        shift = np.subtract(pose[:2], self.poses[end, :2])
        if (distance := math.hypot(*shift)) < 1e-6:
            return self
        along = np.append(0.0, np.hypot(*np.diff(self.poses[:, :2], axis=0).T).cumsum())
        blend = min(max(_BLEND * distance, 0.3), along[-1])
        if blend < distance:
            return self
        share = (1 - np.abs(along - along[end]) / blend).clip(0)
        poses = self.poses + np.outer(share * share * (3 - 2 * share), [*shift, 0.0])
        before, after = (np.gradient(each[:, 0] + 1j * each[:, 1]) for each in (self.poses, poses))
        turn = np.angle(after * before.conj()) * (np.abs(before) > SPACING / 4)
        poses[1:-1, 2] += turn[1:-1].clip(-1.0, 1.0)
        return self._replace(poses=poses)

    def ending_at(self, pose: Pose, place: str, wait: float) -> "Stretch":
        """Give the stretch bent to end at a place, where the robot stands for `wait` seconds."""
        return self.bent(pose, -1)._replace(rest=wait, place=place, pose=pose)

    def joined(self, other: "Stretch") -> "Stretch":
        """Give this stretch and then `other`, which begins where this ends, with no stop between them."""
        corner = float(wrap(other.poses[0, 2] - self.poses[-1, 2]))
        turned = other._replace(
            poses=other.poses + np.array([0.0, 0.0, self.poses[-1, 2] + corner - other.poses[0, 2]])
        )
        poses, taught, room, pace = (
            np.concatenate([a[:-1], b]) for a, b in zip(self[:4], turned[:4], strict=True)
        )
        # Lessons begin and end at rest, which is no reason to slow down where they meet.
        joint = len(self.poses) - 1
        near = pace[max(joint - _JOINT_STATIONS, 0) : joint + _JOINT_STATIONS]
        np.maximum(near, min(near[0, 0], near[-1, -1]), out=near)
        np.minimum(near, _CORNERING / max(abs(corner), 1e-3), out=near)
        return Stretch(poses, taught, room, pace, *other[4:])


def stretches(network: Network, branch: int, first: int, last: int) -> Iterator[Stretch]:
    """Give the way from one station of a branch to another, cut where the teacher reversed.

    If `last` comes before `first`, the robot drives against the taught direction, facing forwards.
    """
    taught = network.branches[branch]
    low, high = sorted((first, last))
    cuts = [low, *taught.cusps[(taught.cusps > low) & (taught.cusps < high)].tolist(), high]
    for start, end in pairwise(cuts if first < last else cuts[::-1]):
        stations = np.linspace(start, end, abs(end - start) + 1).round().astype(int)
        poses, room, pace = taught.spine.poses[stations], taught.room[stations], taught.pace[stations]
        source = np.column_stack(
            [poses, network.starts[branch] + SPACING * stations, taught.velocities[stations]]
        )
        if start > end:
            pace = taught.pace[np.maximum(stations - 1, end), ::-1]
            if relative(poses[1:], poses[:-1])[:, 0].sum() > travel(poses * (1, 1, 0))[-1] / 2:
                poses[:, 2], room = poses[:, 2] + math.pi, -room[:, ::-1]
        if start != end:
            yield Stretch(
                poses,
                source,
                np.ascontiguousarray(room),
                np.ascontiguousarray(pace),
                None if end == last else 0.0,
            )


def straight_to(pose: Pose, target: Pose, like: Stretch, pace: float) -> Stretch:
    """Give a short straight line to `target`, which stands for the last station of another stretch."""
    count = max(round(math.dist(pose[:2], target[:2]) / SPACING), 1) + 1
    heading = math.atan2(target[1] - pose[1], target[0] - pose[0])
    poses = np.linspace((*pose[:2], heading), (*target[:2], heading), count)
    taught, room, paces = (np.repeat(each[-1:], count, axis=0) for each in like[1:4])
    return Stretch(poses, taught, 0 * room, np.full_like(paces, pace), *like[4:])
