"""Bags of scripted drives with known poses, for the benchmarks and the tests of reading."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype

from dmpl_ros.geometry import Array
from dmpl_ros.recordings.bag import typestore

EPOCH = 1_700_000_000.0
ODOMETRY, SCAN, TWIST = "nav_msgs/msg/Odometry", "sensor_msgs/msg/LaserScan", "geometry_msgs/msg/Twist"
ROOM_RADIUS = 8.0
BENDS = ((1.0, 0.0, 0.0), (4.0, 0.4, 0.0), (3.0, 0.3, 0.5), (3.0, 0.4, -0.4), (1.0, 0.0, 0.0))
_TICK = 0.01


class Entry(NamedTuple):
    """A message to be written. `fields` is nested as the type is; what it leaves out is zero."""

    received: float
    topic: str
    type: str
    fields: dict[str, Any]


@dataclass
class Drive:
    """A robot that does exactly as told, for each (seconds, v, w) of `legs`, in a round room."""

    legs: Sequence[tuple[float, float, float]] = BENDS
    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    began: float = EPOCH

    def __post_init__(self) -> None:
        seconds, v, w = np.array(self.legs).T
        ticks = np.round(seconds / _TICK).astype(int)
        v, w = np.repeat(v, ticks), np.repeat(w, ticks)
        yaw = self.start[2] + np.append(0, w.cumsum()) * _TICK
        steps = v * _TICK * np.exp(1j * (yaw[:-1] + w * _TICK / 2))
        place = complex(*self.start[:2]) + np.append(0, steps.cumsum())
        self._poses, self._twists = np.column_stack([place.real, place.imag, yaw]), np.column_stack([v, w])
        self.duration, self.length = float(seconds.sum()), float(np.abs(steps).sum())

    def pose(self, time: Any) -> Array:
        """Give the true pose, `time` seconds after the start."""
        return self._poses[np.round(np.asarray(time) / _TICK).astype(int)]

    def times(self, rate: float) -> Iterator[float]:
        """Give the instants at which a topic of this rate speaks."""
        return (round(n / rate, 2) for n in range(int(self.duration * rate + 1e-9) + 1))

    def odometry(
        self, topic: str = "/odom", rate: float = 20.0, frame: str = "odom", noise: float = 0.0
    ) -> Iterator[Entry]:
        """Give the true poses as Odometry, with `noise` in metres and radians."""
        rng = np.random.default_rng(0)
        for time in self.times(rate):
            fields = {
                "child_frame_id": "base_link",
                "pose": {"pose": pose_fields(rng.normal(self.pose(time), noise))},
            }
            yield stamped(self.began + time, topic, ODOMETRY, frame, fields)

    def commands(self, topic: str = "/cmd_vel", rate: float = 10.0) -> Iterator[Entry]:
        """Give the commands as Twist."""
        for time in self.times(rate):
            v, w = self._twists[min(round(time / _TICK), len(self._twists) - 1)]
            yield Entry(self.began + time, topic, TWIST, twist_fields(v, w))

    def scans(
        self, rate: float = 10.0, beams: int = 360, ahead: float = 0.0, yaw: float = 0.0
    ) -> Iterator[Entry]:
        """Give scans of the room's wall, from a lidar that sits `ahead` of the base, turned by `yaw`."""
        angles = np.linspace(-np.pi, np.pi, beams, endpoint=False)
        for time in self.times(rate):
            x, y, heading = self.pose(time)
            x, y = x + ahead * math.cos(heading), y + ahead * math.sin(heading)
            ranges = _wall_ranges(x, y, angles + heading + yaw)
            fields = {
                "angle_min": -np.pi,
                "angle_increment": 2 * np.pi / beams,
                "range_min": 0.1,
                "range_max": 20.0,
            }
            yield stamped(self.began + time, "/scan", SCAN, "laser", fields | {"ranges": ranges})

    def mount(self, ahead: float = 0.0, yaw: float = 0.0, frame: str = "laser") -> list[Entry]:
        """Give the static transform that goes with `scans`."""
        return [transform(self.began, "base_link", frame, (ahead, 0.0, yaw), "/tf_static")]


def pose_fields(pose: Any) -> dict[str, Any]:
    """Give the fields of a Pose."""
    x, y, yaw = pose
    return {"position": {"x": x, "y": y}, "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}


def twist_fields(v: float, w: float) -> dict[str, Any]:
    """Give the fields of a Twist."""
    return {"linear": {"x": v}, "angular": {"z": w}}


def header(time: float, frame: str) -> dict[str, Any]:
    """Give the fields of a Header."""
    return {"stamp": {"sec": int(time), "nanosec": int(time % 1 * 1e9)}, "frame_id": frame}


def stamped(time: float, topic: str, type_name: str, frame: str, fields: dict[str, Any]) -> Entry:
    """Give a message that is received at the instant of its stamp."""
    return Entry(time, topic, type_name, fields | {"header": header(time, frame)})


def message(type_name: str, fields: dict[str, Any], ros1: bool = False) -> Any:
    """Make a rosbags message."""
    store, values = typestore(ros1), []
    for name, (node, detail) in store.fielddefs[type_name][1]:
        given = fields.get(name)
        if node == Nodetype.NAME:
            values.append(message(detail, given or {}, ros1))
        elif node == Nodetype.BASE:
            values.append(given if given is not None else "" if detail[0] == "string" else 0)
        elif detail[0][0] == Nodetype.NAME:
            values.append([message(detail[0][1], each, ros1) for each in given or ()])
        else:
            values.append(
                np.zeros(detail[1], detail[0][1][0]) if given is None else np.array(given, detail[0][1][0])
            )
    return store.types[type_name](*values)


def write_bag(path: Path, *topics: Iterable[Entry], storage: str = "sqlite3", compression: str = "") -> Path:
    """Write the topics, interleaved by time of receipt.

    Args:
        storage: sqlite3, mcap or ros1.
        compression: file, message or storage for rosbag2; bz2 or lz4 for ROS 1.
    """
    ros1 = storage == "ros1"
    writer: Any
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 2**14
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    store, connections = typestore(ros1), {}
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    with writer:
        for received, topic, type_name, fields in merge(*topics, key=lambda entry: entry.received):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name, typestore=store)
            data = serialise(message(type_name, fields, ros1), type_name)
            writer.write(connections[topic], round(received * 1e9), bytes(data))
    return path


def cloud_fields(points: Array, delays: Array | None = None) -> dict[str, Any]:
    """Give the fields of a PointCloud2 of (N, 3) points, laid out as an Ouster lidar's are."""
    layout = np.dtype({"names": ["x", "y", "z", "t"], "formats": ["f4"] * 3 + ["u4"], "itemsize": 48})
    table = np.zeros(len(points), layout)
    table["x"], table["y"], table["z"] = points.T
    table["t"] = 0 if delays is None else 1e9 * delays
    fields = [
        {"name": name, "offset": 4 * place, "datatype": 6 if name == "t" else 7, "count": 1}
        for place, name in enumerate("xyzt")
    ]
    sizes = {"height": 1, "width": len(points), "point_step": 48, "row_step": table.nbytes}
    return sizes | {"fields": fields, "data": table.view(np.uint8)}


def room_cloud(pose: Any, height: float, beams: int = 64, columns: int = 1024) -> Array:
    """Give what a 3-D lidar at `pose` and `height` sees of the room's wall and floor, in its own frame."""
    angles = np.linspace(-np.pi, np.pi, columns, endpoint=False)
    slopes = np.tan(np.linspace(-0.3, 0.3, beams))[:, None]
    reach = np.minimum(_wall_ranges(*pose[:2], angles + pose[2]), height / np.maximum(-slopes, 1e-9))
    return np.stack([reach * np.cos(angles), reach * np.sin(angles), reach * slopes], axis=-1).reshape(-1, 3)


def _wall_ranges(x: Any, y: Any, bearings: Array) -> Array:
    along = x * np.cos(bearings) + y * np.sin(bearings)
    return np.sqrt(along**2 + ROOM_RADIUS**2 - x * x - y * y) - along


def transform(time: float, parent: str, child: str, pose: Any, topic: str = "/tf") -> Entry:
    """Give a TFMessage that places one frame in another."""
    place = pose_fields(pose)
    shift = {"translation": place["position"], "rotation": place["orientation"]}
    link = {"header": header(time, parent), "child_frame_id": child, "transform": shift}
    return Entry(time, topic, "tf2_msgs/msg/TFMessage", {"transforms": [link]})
