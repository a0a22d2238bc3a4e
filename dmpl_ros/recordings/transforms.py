"""The tree of frames that `/tf` and `/tf_static` describe."""

import math
from bisect import bisect_left
from collections import deque
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import mat2euler
from transforms3d.quaternions import quat2mat

from dmpl_ros.geometry import Array, Pose
from dmpl_ros.lidar import Mount
from dmpl_ros.recordings.messages import frame_name, stamp

_HISTORY = 500
_CLOCK_RESET = 1.0


class _Link(NamedTuple):
    """A frame's recent poses in its parent, each as its stamp, quaternion (w first) and translation."""

    parent: str
    static: bool
    history: deque[tuple[float, ...]]


def is_world_frame(frame: str) -> bool:
    """Tell by REP 105's names whether a frame stays put while the robot moves."""
    leaf = frame.rpartition("/")[2]
    return "odom" in leaf or leaf in ("map", "world", "earth")


class TransformTree:
    """As in tf2, a frame's latest parent replaces the earlier one.

    A `time` is a stamp in seconds. Moving links are interpolated at it, and held before their first stamp
    and after their last. The default takes the latest of each.
    """

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, message: Any, static: bool = True) -> None:
        """Take in a TFMessage. Transforms that are not finite, or have no rotation, are passed over."""
        for each in message.transforms:
            q, shift = each.transform.rotation, each.transform.translation
            numbers = q.w, q.x, q.y, q.z, shift.x, shift.y, shift.z
            if not (sum(map(abs, numbers)) < 1e9 and any(numbers[:4])):
                continue
            parent, child, time = (
                frame_name(each.header.frame_id),
                frame_name(each.child_frame_id),
                stamp(each),
            )
            link = self._links.get(child)
            if (
                static
                or not link
                or link[:2] != (parent, static)
                or time < link.history[-1][0] - _CLOCK_RESET
            ):
                link = self._links[child] = _Link(parent, static, deque(maxlen=_HISTORY))
            elif time <= link.history[-1][0]:
                continue
            link.history.append((time, *numbers))

    def parent(self, frame: str) -> str:
        """Give the frame above `frame`; empty if there is none."""
        link = self._links.get(frame_name(frame))
        return link.parent if link else ""

    def mount(self, base_frame: str, scan_frame: str, time: float = math.inf) -> Mount | None:
        """Give the pose of `scan_frame` in `base_frame`; None unless both are parts of one robot."""
        path = self._path(base_frame, scan_frame)
        if path is None or any(is_world_frame(link.parent) for side in path for link in side):
            return None
        matrix = _across(path, time)
        return Mount(*matrix[:3, 3].tolist(), *mat2euler(matrix[:3, :3]))

    def pose(self, parent: str, child: str, time: float = math.inf) -> Pose | None:
        """Give (x, y, yaw) of `child` in `parent`, such as `odom` in `map`; None if nothing joins them."""
        if (path := self._path(parent, child)) is None:
            return None
        matrix = _across(path, time)
        return float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0])

    def latest(self, parent: str, child: str) -> float | None:
        """Give the newest time for which every link between two frames is known; infinity if none moves."""
        if (path := self._path(parent, child)) is None:
            return None
        return min(
            (link.history[-1][0] for side in path for link in side if not link.static), default=math.inf
        )

    def _path(self, first: str, second: str) -> tuple[list[_Link], list[_Link]] | None:
        """Give the links from each frame up to the lowest frame that is above both."""
        ours, theirs = self._ancestors(first), self._ancestors(second)
        shared = next((frame for frame in ours if frame in theirs), None)
        if not shared:
            return None
        up, down = ([self._links[each] for each in side[: side.index(shared)]] for side in (ours, theirs))
        return up, down

    def _ancestors(self, frame: str) -> list[str]:
        """List the frame and all above it. A frame in a cycle has no place at all."""
        frames = [frame_name(frame)]
        while link := self._links.get(frames[-1]):
            if link.parent in frames:
                return []
            frames.append(link.parent)
        return frames


def _across(path: tuple[list[_Link], list[_Link]], time: float) -> Array:
    ends = [np.eye(4), np.eye(4)]
    for side, links in enumerate(path):
        for link in links:
            ends[side] = _matrix(link, time) @ ends[side]
    return np.linalg.solve(*ends)


def _matrix(link: _Link, time: float) -> Array:
    after = bisect_left(link.history, (time,))
    first, second = (
        np.array(link.history[i]) for i in (max(after - 1, 0), min(after, len(link.history) - 1))
    )
    if second[0] > first[0]:
        second[1:5] *= math.copysign(1.0, first[1:5] @ second[1:5])  # Both signs are the same rotation.
        first += (second - first) * (time - first[0]) / (second[0] - first[0])
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = quat2mat(first[1:5]), first[5:]
    return matrix
