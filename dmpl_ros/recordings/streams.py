"""A recording's topics, each as arrays of numbers."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from dmpl_ros.geometry import Array
from dmpl_ros.recordings.bag import ODOMETRY
from dmpl_ros.recordings.containers.base import Channel
from dmpl_ros.recordings.transforms import TransformTree

STATUS_TOPIC, PLACE_TOPIC = "dmpl/status", "dmpl/place"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
DRIVING, TAKEOVER, OTHER_STATUS = 1.0, 2.0, 0.0


class Kind(Enum):
    """What a topic can be used for."""

    POSE = "pose"
    COMMAND = "command"
    SCAN = "scan"
    VEHICLES = "vehicles"
    STATUS = "status"
    PLACE = "place"
    TRANSFORMS = "transforms"
    ORIGIN = "map to odom"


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
        texts: Each message's text, if the topic names places.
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
    texts: list[str] = field(default_factory=list)

    @property
    def topic(self) -> str:
        """The topic's name."""
        return self.channel.topic

    @property
    def leaf(self) -> str:
        """The topic's name without its namespace."""
        return self.topic.rpartition("/")[2]

    @property
    def is_odometry(self) -> bool:
        """Whether it is an Odometry topic, or the transform from an odometry frame."""
        return self.channel.type == ODOMETRY or (self.channel.type == TRANSFORMS and "odom" in self.frame)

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
