"""Writing episodes as standard rosbag2 folders that outlive a crash, and never writing over one."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from transforms3d.euler import euler2quat

from dmpl_ros.errors import RecordingError
from dmpl_ros.lidar import Band, Mount
from dmpl_ros.recordings.bag import typestore
from dmpl_ros.recordings.clouds import CLOUD, reduced_points
from dmpl_ros.recordings.sources import DISCARDED, EPISODE_NAME
from dmpl_ros.recordings.streams import TRANSFORMS

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    False,
)


class _Storage(Sqlite3Writer):
    """Opens the file by its path. rosbags opens it as a URI, which goes astray at a `#` or `?`."""

    def __init__(self, path: Path, _: object) -> None:
        self.path = path / f"{path.name}_0.db3"
        self.conn = sqlite3.connect(self.path)
        self.conn.executescript(f"BEGIN; {self.SQLITE_SCHEMA} COMMIT;")
        self.cursor = self.conn.cursor()


class _Writer(Writer):
    STORAGE_PLUGINS = {StoragePlugin.SQLITE3: _Storage}
    storage: _Storage


class EpisodeWriter:
    """One open bag. What was written before the last `flush` survives a kill, a power cut or a full disk.

    After a `RecordingError` the bag is closed.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._writer = _Writer(path, version=8)  # The newest that Humble can play.
        self._connections: dict[tuple[str, str], Connection] = {}
        with self._guarded():
            self._writer.open()

    def write(self, topic: str, type_name: str, nanoseconds: int, data: bytes) -> None:
        """Add one serialised message."""
        with self._guarded():
            if (topic, type_name) not in self._connections:
                self._connections[topic, type_name] = self._writer.add_connection(
                    topic,
                    type_name,
                    typestore=typestore(),
                    offered_qos_profiles=[_LATCHED] if topic.endswith("tf_static") else [],
                )
            self._writer.write(self._connections[topic, type_name], nanoseconds, data)

    def flush(self) -> None:
        """Put all that was written on the disk."""
        with self._guarded():
            self._writer.storage.conn.commit()

    def close(self) -> None:
        """Finish the bag."""
        self.flush()
        with self._guarded():
            self._writer.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            with suppress(sqlite3.Error):
                self._writer.abort()
            raise RecordingError(f"cannot write {self.path}: {error}") from error


class EpisodeFolder:
    """A folder of numbered episodes. Discarding one only moves it to `discarded/`, which no fit reads."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.path.mkdir(parents=True, exist_ok=True)

    def begin(self, kind: str) -> EpisodeWriter:
        """Open `<kind>_<number>`, with a number above all in the folder."""
        used = [number for folder in (self.path, self.path / DISCARDED) for number, _ in _numbered(folder)]
        return EpisodeWriter(self.path / f"{kind}_{max(used, default=0) + 1:03}")

    def discard(self, episode: Path) -> Path:
        """Set an episode aside, and give its new place."""
        (self.path / DISCARDED).mkdir(exist_ok=True)
        return _move(episode, self.path / DISCARDED)

    def restore(self) -> Path:
        """Bring back the discarded episode with the highest number, and give its place."""
        if not (discarded := _numbered(self.path / DISCARDED)):
            raise RecordingError(f"{self.path / DISCARDED} holds no episode")
        return _move(max(discarded)[1], self.path)


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    matches = ((EPISODE_NAME.fullmatch(each.name), each) for each in folder.glob("*_*"))
    return [(int(match[1]), path) for match, path in matches if match]


def _move(episode: Path, folder: Path) -> Path:
    target = folder / episode.name
    if target.exists():
        raise RecordingError(f"{target} exists already; {episode} stays where it is")
    return episode.rename(target)


def mount_transform(base_frame: str, scan_frame: str, mount: Mount) -> bytes:
    """Give the serialised TFMessage that places a lidar on the base."""
    w, x, y, z = euler2quat(*mount[3:])
    transform = _make(
        "geometry_msgs/Transform",
        _make("geometry_msgs/Vector3", *mount[:3]),
        _make("geometry_msgs/Quaternion", x, y, z, w),
    )
    header = _make("std_msgs/Header", _make("builtin_interfaces/Time", 0, 0), base_frame)
    message = _make(
        "tf2_msgs/TFMessage", [_make("geometry_msgs/TransformStamped", header, scan_frame, transform)]
    )
    return bytes(typestore().serialize_cdr(message, TRANSFORMS))


def reduced_cloud(data: bytes, mount: Mount | None, band: Band) -> bytes:
    """Cut a serialised PointCloud2 down to the points that reading it would use."""
    cloud: Any = typestore().deserialize_cdr(data, CLOUD)
    points = reduced_points(cloud, mount, band)
    names = enumerate(("x", "y", "z", "time"))
    fields = [_make("sensor_msgs/PointField", name, 4 * place, 7, 1) for place, name in names]
    layout = 1, len(points), fields, False, 16, points.nbytes
    message = _make("sensor_msgs/PointCloud2", cloud.header, *layout, points.ravel().view(np.uint8), True)
    return bytes(typestore().serialize_cdr(message, CLOUD))


def _make(name: str, *fields: Any) -> Any:
    return typestore().types[name.replace("/", "/msg/")](*fields)
