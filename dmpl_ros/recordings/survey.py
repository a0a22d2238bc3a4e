"""One pass over a bag, which keeps a few numbers of each message that a demonstration may need."""

import math
from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dmpl_ros.progress_bar import with_progress
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.bag import ODOMETRY, UNDECODABLE, Bag, decoder
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.containers.base import Channel
from dmpl_ros.recordings.problems import MAX_MESSAGES, MAX_TOPICS, enforce
from dmpl_ros.recordings.streams import (
    DRIVING,
    OTHER_STATUS,
    PLACE_TOPIC,
    STATUS_TOPIC,
    TAKEOVER,
    TRANSFORMS,
    Contents,
    Kind,
    Stream,
)
from dmpl_ros.recordings.transforms import TransformTree, is_world_frame

_SCAN_SAMPLES = 256
_SAMPLED_BYTES = 2**28
_FINEST_POSES = 0.03
_MOST_SKIPPED = 32


_KINDS = {
    ODOMETRY: Kind.POSE,
    "geometry_msgs/msg/PoseStamped": Kind.POSE,
    "geometry_msgs/msg/PoseWithCovarianceStamped": Kind.POSE,
    "geometry_msgs/msg/Twist": Kind.COMMAND,
    "geometry_msgs/msg/TwistStamped": Kind.COMMAND,
    "ackermann_msgs/msg/AckermannDrive": Kind.COMMAND,
    "ackermann_msgs/msg/AckermannDriveStamped": Kind.COMMAND,
    "sensor_msgs/msg/LaserScan": Kind.SCAN,
    CLOUD: Kind.SCAN,
    "visualization_msgs/msg/MarkerArray": Kind.VEHICLES,
    TRANSFORMS: Kind.TRANSFORMS,
}
_TEXTS = {STATUS_TOPIC: Kind.STATUS, PLACE_TOPIC: Kind.PLACE}


class _Collector:
    """Gathers one channel's numbers in a flat array, which takes a tenth of the memory of lists."""

    def __init__(self, channel: Channel, kind: Kind, transforms: TransformTree) -> None:
        self.channel, self.kind, self.last_received, self.undecodable = channel, kind, -math.inf, 0
        self._decode, self._numbers, self._first = decoder(channel), array("d"), None
        self._transforms, self._stride = transforms, 1
        self._kept_stamp, self._skipped, self._skipped_before = math.nan, 0, 0
        self._samples: dict[int, Any] = {}
        self._texts: dict[int, str] = {}
        self._links: dict[tuple[str, str], array[float]] = {}
        converters: dict[Kind, tuple[int, Callable[[Any], tuple[float, ...]]]] = {
            Kind.POSE: (3, messages.pose),
            Kind.COMMAND: (4, messages.command),
            Kind.STATUS: (
                1,
                lambda status: ({"driving": DRIVING, "takeover": TAKEOVER}.get(status.data, OTHER_STATUS),),
            ),
            Kind.SCAN: (0, lambda _: ()),
            Kind.PLACE: (0, self._add_text),
            Kind.TRANSFORMS: (0, self._add_transforms),
            Kind.VEHICLES: (0, lambda _: ()),
        }
        self._width, self._convert = converters[kind]

    def add(self, received: float, data: bytes) -> None:
        self.last_received = received
        try:
            if self.kind is Kind.POSE and self._is_needless(data):
                return
            if self.kind is Kind.SCAN:
                self._add_scan(received, data)
                return
            # Marker arrays can be large and are seldom needed: they are decoded when they are.
            message: Any = None if self.kind is Kind.VEHICLES else self._decode(data)
        except UNDECODABLE:
            self.undecodable += 1
            self._numbers.extend((received, *[math.nan] * (1 + self._width)))
        else:
            self._first = self._first or message
            self._numbers.extend((received, messages.stamp(message), *self._convert(message)))

    def _is_needless(self, data: bytes) -> bool:
        """Pass over poses that come far more often than rows do, before time and memory go into them."""
        stamp = messages.raw_stamp(data, self.channel.ros1)
        if (
            0 < stamp - self._kept_stamp < _FINEST_POSES
            and self._skipped - self._skipped_before < _MOST_SKIPPED
        ):
            self._skipped += 1
            return True
        self._kept_stamp, self._skipped_before = stamp, self._skipped
        return False

    def _add_transforms(self, message: Any) -> tuple[()]:
        static = self.channel.topic.endswith("static")
        self._transforms.add(message, static)
        for each in () if static else message.transforms:
            link = messages.frame_name(each.header.frame_id), messages.frame_name(each.child_frame_id)
            if link in self._links or (is_world_frame(link[0]) and len(self._links) < MAX_TOPICS):
                pose = messages.planar_pose(each.transform.translation, each.transform.rotation)
                self._links.setdefault(link, array("d")).extend(
                    (self.last_received, messages.stamp(each), *pose)
                )
        return ()

    def _add_text(self, message: Any) -> tuple[()]:
        self._texts[len(self._numbers) // 2] = message.data
        return ()

    def _add_scan(self, received: float, data: bytes) -> None:
        """Decode only an even sample. The scans that are needed are decoded once that is known."""
        index, stamp = len(self._numbers) // 2, messages.raw_stamp(data, self.channel.ros1)
        if index % self._stride == 0:
            self._samples[index] = self._decode(data)
            self._first = self._first or self._samples[index]
            if len(self._samples) > min(_SCAN_SAMPLES, _SAMPLED_BYTES / len(data)):
                self._stride *= 2
                self._samples = {i: each for i, each in self._samples.items() if i % self._stride == 0}
        self._numbers.extend((received, stamp))

    def streams(self) -> Iterator[Stream]:
        """Give the channel's stream, and one for each frame that it moves through the world."""
        table = np.frombuffer(self._numbers).reshape(-1, 2 + self._width)
        stream = Stream(self.channel, self.kind, table[:, 0], table[:, 1], table[:, 2:])
        stream.frame = messages.frame_name(getattr(getattr(self._first, "header", None), "frame_id", ""))
        stream.child_frame = messages.frame_name(getattr(self._first, "child_frame_id", ""))
        stream.samples, stream.skipped = self._samples, self._skipped
        stream.texts = [self._texts.get(index, "") for index in range(len(table))] if self._texts else []
        yield stream
        for (parent, child), numbers in self._links.items():
            table = np.frombuffer(numbers).reshape(-1, 5)
            channel = Channel(f"{self.channel.topic}:{parent}:{child}", TRANSFORMS)
            kind = Kind.ORIGIN if is_world_frame(child) else Kind.POSE
            yield Stream(channel, kind, table[:, 0], table[:, 1], table[:, 2:], parent, child)


def _kind(channel: Channel) -> Kind | None:
    if channel.type == "std_msgs/msg/String":
        return next((kind for ending, kind in _TEXTS.items() if channel.topic.endswith(ending)), None)
    return _KINDS.get(channel.type)


def survey(bag: Bag, label: str) -> Contents:
    """Read every topic of a usable type. Others are only listed."""
    transforms = TransformTree()
    channels: dict[Channel, None] = {}
    collectors: dict[Channel, _Collector] = {}

    def wanted(channel: Channel) -> bool:
        channels[channel] = None
        if channel not in collectors and (kind := _kind(channel)):
            enforce(len(collectors) + 1, MAX_TOPICS, "topics of usable types")
            collectors[channel] = _Collector(channel, kind, transforms)
        return channel in collectors

    listed = sum(count for channel, count in bag.listed.items() if _kind(channel))
    enforce(listed, MAX_MESSAGES, "messages of usable types")
    shift, latest = 0.0, -math.inf
    for count, (channel, nanoseconds, data) in enumerate(with_progress(bag.messages(wanted), label), 1):
        collector, received = collectors[channel], 1e-9 * nanoseconds + shift
        if received < collector.last_received - 1.0:
            # The recorder's own clock was set back. Carrying on from the latest time keeps topics in step.
            shift, received = shift + latest + 0.01 - received, latest + 0.01
        if received > latest:
            latest = received
        collector.add(received, data)
        if count > MAX_MESSAGES:
            enforce(count, MAX_MESSAGES, "messages of usable types")
    undecodable = {each.channel.topic: each.undecodable for each in collectors.values() if each.undecodable}
    streams = [stream for each in collectors.values() for stream in each.streams()]
    return Contents(streams, transforms, list(channels), undecodable)
