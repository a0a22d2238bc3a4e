"""What an episode needs to know about where its lidars sit."""

from collections import deque
from typing import Any

from dmpl_ros.lidar import Band, Mount
from dmpl_ros.recordings.bag import typestore
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.recordings.writer import TRANSFORMS, mount_transform, reduced_cloud
from dmpl_ros.settings.recording import InputSettings


class Mounts:
    """Keeps the static transforms, which each episode must begin with, and cuts clouds down by them."""

    def __init__(self, settings: InputSettings) -> None:
        self._settings, self._tree = settings, TransformTree()
        self._frames: dict[str, str] = {}
        self._given: list[bytes] = []
        self._heard: deque[bytes] = deque(maxlen=100)

    @property
    def transforms(self) -> list[bytes]:
        """The serialised static TFMessages. The one for `lidar_mount` comes last, so that it wins."""
        return [*self._heard, *self._given]

    def hear_static(self, data: bytes) -> list[bytes]:
        """Take in a serialised static TFMessage, and give those that an open episode must now be sent."""
        # Some drivers repeat their static transforms for ever, which must not push out the others.
        if data in self._heard:
            self._heard.remove(data)
        self._heard.append(data)
        return self._learn([data, *self._given])

    def hear_sensor(self, topic: str, type_name: str, data: bytes) -> list[bytes]:
        """Learn the frame of the odometry or of a lidar, and give the static TFMessages that follow."""
        if topic in self._frames:
            return []
        message: Any = typestore().deserialize_cdr(data, type_name)
        self._frames[topic] = message.child_frame_id if topic == "odom" else message.header.frame_id
        if type_name == CLOUD:  # The first one may take seconds to compile for, which no episode should lose.
            self.reduce(topic, data)
        if not (self._settings.lidar_mount and "scan" in self._frames):
            return []
        self._given = [
            mount_transform(self._base_frame, self._frames["scan"], Mount(*self._settings.lidar_mount))
        ]
        return self._learn(self._given)

    def reduce(self, topic: str, cloud: bytes) -> bytes:
        """Give a serialised PointCloud2 with only the points that learning from it would use."""
        mount = self._tree.mount(self._base_frame, self._frames[topic])
        return reduced_cloud(cloud, mount, Band(self._settings.min_height, self._settings.max_height))

    @property
    def _base_frame(self) -> str:
        return self._frames.get("odom") or self._settings.base_frame

    def _learn(self, transforms: list[bytes]) -> list[bytes]:
        for data in transforms:
            self._tree.add(typestore().deserialize_cdr(data, TRANSFORMS))
        return transforms
