"""One pass over a bag, which keeps a few numbers of each message that a demonstration may need."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from dmpl_ros.geometry import Array
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.bag import ODOMETRY, UNDECODABLE, Bag, decoder
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.containers.base import Channel
from dmpl_ros.recordings.problems import MAX_MESSAGES, MAX_TOPICS, enforce
from dmpl_ros.recordings.transforms import TransformTree

STATUS_TOPIC = "dmpl/status"
DRIVING, TAKEOVER, OTHER_STATUS = 1.0, 2.0, 0.0
_SCAN_SAMPLES = 256
_SAMPLED_BYTES = 2**28
_FINEST_POSES = 0.03
_MOST_SKIPPED = 32


class Kind(Enum):
    """What a topic can be used for."""

    POSE = "pose"
    COMMAND = "command"
    SCAN = "scan"
    VEHICLES = "vehicles"
    STATUS = "status"
    TRANSFORMS = "transforms"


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
    "std_msgs/msg/String": Kind.STATUS,
    "tf2_msgs/msg/TFMessage": Kind.TRANSFORMS,
}
_REQUIRED_ENDING = {Kind.STATUS: STATUS_TOPIC, Kind.TRANSFORMS: "tf_static"}


@dataclass(eq=False)
class Stream:
    """One topic's messages, as numbers.

    Attributes:
        received: (N,) seconds on the recorder's clock, with its jumps backwards taken out.
        stamps: (N,) the headers' stamps; NaN where there is none.
        values: (N, D) poses, commands or statuses; NaN for a message that could not be decoded.
        frame: The frame in the first header.
        child_frame: The robot's frame, if the topic is odometry.
        samples: Some whole scans, evenly spread, by their index.
        skipped: How many more messages there were, between these.
    """

    channel: Channel
    kind: Kind
    received: Array
    stamps: Array
    values: Array
    frame: str = ""
    child_frame: str = ""
    samples: dict[int, Any] = field(default_factory=dict)
    skipped: int = 0

    @property
    def topic(self) -> str:
        """The topic's name."""
        return self.channel.topic

    @property
    def leaf(self) -> str:
        """The topic's name without its namespace."""
        return self.topic.rpartition("/")[2]

    @property
    def rate(self) -> float:
        """Messages a second, by the recorder's clock."""
        span = float(np.ptp(self.received)) if len(self.received) else 0.0
        return (len(self.received) + self.skipped - 1) / span if span else 0.0


@dataclass
class Contents:
    """What one pass over a bag found."""

    streams: list[Stream]
    transforms: TransformTree
    channels: list[Channel]
    undecodable: dict[str, int]

    def of_kind(self, kind: Kind) -> list[Stream]:
        """List the streams of one kind that hold any message."""
        return [stream for stream in self.streams if stream.kind is kind and len(stream.received)]


class _Collector:
    """Gathers one channel's numbers in a flat array, which takes a tenth of the memory of lists."""

    def __init__(self, channel: Channel, kind: Kind, transforms: TransformTree) -> None:
        self.channel, self.kind, self.last_received, self.undecodable = channel, kind, -math.inf, 0
        self._decode, self._numbers, self._first = decoder(channel), array("d"), None
        self._transforms, self._stride = transforms, 1
        self._kept_stamp, self._skipped, self._skipped_before = math.nan, 0, 0
        self._samples: dict[int, Any] = {}
        converters: dict[Kind, tuple[int, Callable[[Any], tuple[float, ...]]]] = {
            Kind.POSE: (3, messages.pose),
            Kind.COMMAND: (2, messages.command),
            Kind.STATUS: (
                1,
                lambda status: ({"driving": DRIVING, "takeover": TAKEOVER}.get(status.data, OTHER_STATUS),),
            ),
            Kind.SCAN: (0, lambda _: ()),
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
        self._transforms.add(message)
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

    def stream(self) -> Stream:
        table = np.frombuffer(self._numbers).reshape(-1, 2 + self._width)
        frame = getattr(getattr(self._first, "header", None), "frame_id", "")
        frames = map(messages.frame_name, (frame, getattr(self._first, "child_frame_id", "")))
        return Stream(
            self.channel,
            self.kind,
            table[:, 0],
            table[:, 1],
            table[:, 2:],
            next(frames),
            next(frames),
            self._samples,
            self._skipped,
        )


def _is_usable(channel: Channel) -> bool:
    return channel.type in _KINDS and channel.topic.endswith(_REQUIRED_ENDING.get(_KINDS[channel.type], ""))


def survey(bag: Bag, label: str) -> Contents:
    """Read every topic of a usable type. Others are only listed."""
    transforms = TransformTree()
    channels: dict[Channel, None] = {}
    collectors: dict[Channel, _Collector] = {}

    def wanted(channel: Channel) -> bool:
        channels[channel] = None
        if channel not in collectors and _is_usable(channel):
            enforce(len(collectors) + 1, MAX_TOPICS, "topics of usable types")
            collectors[channel] = _Collector(channel, _KINDS[channel.type], transforms)
        return channel in collectors

    listed = sum(count for channel, count in bag.listed.items() if _is_usable(channel))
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
    return Contents([each.stream() for each in collectors.values()], transforms, list(channels), undecodable)
