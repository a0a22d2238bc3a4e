"""The robot's recent poses, from Odometry messages or else from `/tf`."""

import math
from bisect import bisect_left
from collections import deque
from operator import itemgetter
from typing import Any

from dmpl_ros.geometry import AT_REST, Pose, Velocity, relative_pose, wrap
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.inputs import Input

# Over fewer seconds than this, the difference between two poses is mostly noise.
_VELOCITY_SPAN = 0.15


class Odometry(Input):
    """Its `message` is the last pose, which need not be finite.

    Attributes:
        frame: The frame of the poses; empty until one has arrived.
        twist: The velocity that came with the last pose.
        clock_lead: The seconds by which the base's clock is ahead of this computer's, if it is.
    """

    def __init__(self, settings: SupervisorSettings) -> None:
        super().__init__("odometry", settings.odom_timeout, settings)
        self.frame, self.base_frame = "", settings.base_frame
        self.twist, self.clock_lead = AT_REST, 0.0
        self._has_topic = False
        self._transform_stamp: float | None = None

    def forget(self) -> None:
        """Drop the recent poses too."""
        super().forget()
        self._history: deque[tuple[float, Pose]] = deque(maxlen=1000)

    def hear(self, message: Any, now: Instant) -> None:
        """Take in an Odometry."""
        if not self._has_topic:  # Poses from `/tf` may come from another estimator.
            self.forget()
        self._has_topic = True
        if self._add(messages.pose(message), messages.stamp(message), now):
            self.frame = messages.frame_name(message.header.frame_id)
            self.base_frame = message.child_frame_id or self._settings.base_frame
            self.twist = messages.velocity(message)

    def read_transforms(self, transforms: TransformTree, now: Instant) -> None:
        """Take the newest pose from `/tf`, for a robot that sends no Odometry."""
        frames = self._settings.odom_frame, self.base_frame
        if self._has_topic or (stamp := transforms.latest(*frames)) in (
            None,
            math.inf,
            self._transform_stamp,
        ):
            return
        self._transform_stamp = stamp
        if stamp is not None and (pose := transforms.pose(*frames, stamp)) and self._add(pose, stamp, now):
            self.frame, self.twist = frames[0], self.velocity_until(self.time)

    @property
    def pose(self) -> Pose | None:
        """The last finite pose."""
        return self._history[-1][1] if self._history else None

    def remembers(self, time: float) -> bool:
        """Tell whether the recent poses reach back to `time`."""
        return bool(self._history) and self._history[0][0] <= time

    def pose_at(self, time: float) -> Pose:
        """Interpolate the recent poses. They are carried on for at most one interval past the last."""
        after = min(bisect_left(self._history, time, key=itemgetter(0)), len(self._history) - 1)
        (start, first), (end, second) = self._history[max(after - 1, 0)], self._history[after]
        share = min((time - start) / (end - start), 2.0) if end > start else 1.0
        return (
            first[0] + share * (second[0] - first[0]),
            first[1] + share * (second[1] - first[1]),
            first[2] + share * wrap(second[2] - first[2]),
        )

    def velocity_until(self, time: float) -> Velocity:
        """Give the velocity that the poses show just before `time`. Some bases report a wrong one."""
        time = min(time, self._history[-1][0])
        (x, y, yaw), end = self.pose_at(time - _VELOCITY_SPAN), self.pose_at(time)
        turn = wrap(end[2] - yaw)
        dx, dy, _ = relative_pose((x, y, yaw + turn / 2), end)
        return dx / _VELOCITY_SPAN, dy / _VELOCITY_SPAN, turn / _VELOCITY_SPAN

    def _add(self, pose: Pose, stamp: float, now: Instant) -> bool:
        self.clock_lead = max(stamp - now.ros, 0.0)
        if accepted := self.accept(pose, stamp, now):
            if self._history and self.time < self._history[-1][0]:  # The source has restarted.
                self._history.clear()
            if math.isfinite(sum(pose)):
                self._history.append((self.time, pose))
        return accepted
