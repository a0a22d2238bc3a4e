"""One recording, bag or CSV, as demonstrations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dmpl_ros.demonstration import Demonstration, Scan
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array, relative, wrap
from dmpl_ros.lidar import Band, Lidar, Mount
from dmpl_ros.recordings.bag import ODOMETRY, Bag, is_bag
from dmpl_ros.recordings.breaks import across_breaks
from dmpl_ros.recordings.frames import START_FRAME
from dmpl_ros.recordings.problems import Note, NothingToLearn, counted
from dmpl_ros.recordings.rows import Rows, apply_commands, apply_status, localised, resample, spans
from dmpl_ros.recordings.sources import Source
from dmpl_ros.recordings.streams import TAKEOVER, Stream, survey
from dmpl_ros.recordings.surroundings import PlacedLidar, Surroundings, read_surroundings
from dmpl_ros.recordings.table import read_table
from dmpl_ros.recordings.topics import Topics, has_moved, why_no_drive
from dmpl_ros.recordings.track import Track, clean_track
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.recordings.vehicles import read_vehicles
from dmpl_ros.settings.reading import ReadSettings

_LEAST_ROWS = 5
_NOTHING_SEEN = Surroundings()


@dataclass
class Recording:
    """Reads one source.

    Attributes:
        topics: For each use (pose, command, scan, ...) the topic's name, type, count and rate.
    """

    source: Source
    settings: ReadSettings
    note: Note
    with_points: bool = False
    with_vehicles: bool = False
    topics: dict[str, dict[str, Any]] = field(default_factory=dict)

    def demonstrations(self) -> list[Demonstration]:
        """Read the source. Errors do not name it yet."""
        found = self._from_bag() if is_bag(self.source) else self._from_table()
        if not found:
            raise NothingToLearn("no drive to learn: a person never drives the robot for half a second")
        return found

    def _from_table(self) -> list[Demonstration]:
        episodes = read_table(self.source.files[0], self.note)
        if self.with_points or self.with_vehicles:
            raise RecordingError("a CSV file holds no scans or other cars; these features need a bag")
        found = []
        for number, (poses, commands) in enumerate(episodes, 1):
            if reason := why_no_drive(poses):
                reason += "; t must be in seconds" if "every" in reason else ""
                if len(episodes) == 1:
                    raise NothingToLearn(f"no drive to learn: the table {reason}")
                self.note(f"the table's episode {number} {reason}", "left out")
                continue
            track, rows = self._rows(poses)
            self._used("command", apply_commands(rows, track, commands, self.note))
            found += self._episodes(rows, *across_breaks(rows, track, rows.pose, self.note))
        return found

    def _from_bag(self) -> list[Demonstration]:
        with Bag(self.source) as bag:
            contents = survey(bag, self.source.name)
            for loss in bag.losses:
                self.note(loss, "read the rest")
            for topic, count in contents.undecodable.items():
                self.note(f"{counted(count, 'message')} on {topic} cannot be decoded", "left out")
            try:
                topics = Topics(contents, self.settings, self.note)
            except NothingToLearn as error:
                causes = [*bag.losses, *([str(error)] if contents.channels or not bag.losses else [])]
                raise NothingToLearn("; ".join(causes)) from None
            track, rows = self._rows(topics.pose)
            for status in topics.statuses():
                apply_status(rows, track, self._used("status", status), self.note)
            if not rows.learnable.any():
                raise NothingToLearn("the controller drove all of it, and its own driving is never learned")
            self._used("command", apply_commands(rows, track, topics.commands(), self.note))

            frame, pose = topics.pose.frame, rows.pose
            if localiser := self._used("localiser", topics.localiser()):
                frame, pose = localiser.frame, localised(rows, track, localiser, self.note)
            on_odometry = not localiser and topics.pose.channel.type == ODOMETRY and "odom" in frame
            pose, drives = across_breaks(rows, track, pose, self.note, on_odometry and not self.with_vehicles)

            seen, vehicles = self._surroundings(bag, topics, contents.transforms, rows, track), None
            if self.with_vehicles:
                markers = self._used("vehicles", topics.vehicles())
                vehicles = read_vehicles(bag, markers, frame, rows, track, self.note)
        return self._episodes(rows, pose, drives, frame, seen, vehicles)

    def _surroundings(
        self, bag: Bag, topics: Topics, transforms: TransformTree, rows: Rows, track: Track
    ) -> Surroundings:
        streams, lidars = topics.lidars(), []
        if self.with_points and not streams:
            raise RecordingError("has no LaserScan or PointCloud2 messages, which these features need")
        band = Band(self.settings.min_height, self.settings.max_height)
        for number, stream in enumerate(streams, 1):
            self._used(f"scan {number}" if number > 1 else "scan", stream)
            mount = transforms.mount(topics.pose.child_frame or "base_link", stream.frame)
            if self.settings.lidar_mount and number == 1:
                mount = Mount(*self.settings.lidar_mount)
            unplaced = (
                f"no transform says where the lidar on {stream.topic} ({stream.frame}) sits on the robot"
            )
            remedy = "record /tf_static, or give --lidar-mount X Y Z ROLL PITCH YAW"
            if mount:
                lidars.append(PlacedLidar(stream, mount, band, rows, track))
            elif self.with_points:
                several = ", with --scan-topic to choose one lidar" * (len(streams) > 1)
                raise RecordingError(f"{unplaced}; {remedy}{several}")
            else:
                self.note(unplaced, f"its scans are not used. To use them, {remedy}")
        if lidars:
            return read_surroundings(bag, lidars, rows, self.with_points, self.note)
        return Surroundings(Lidar(streams[0].frame, None) if streams else None)

    def _used(self, use: str, stream: Any) -> Any:
        """Enter a stream, if there is one, in `topics`, and give it back."""
        if stream is not None:
            count = len(stream.received) + stream.skipped + self.topics.get(use, {}).get("messages", 0)
            rate = round(stream.rate, 2)
            self.topics[use] = {
                "topic": stream.topic,
                "type": stream.channel.type,
                "messages": count,
                "rate_hz": rate,
            }
        return stream

    def _rows(self, poses: Stream) -> tuple[Track, Rows]:
        track = clean_track(self._used("pose", poses), self.note)
        if track is None:
            raise NothingToLearn(f"time does not advance on {poses.topic}")
        rows = resample(track, self.note)
        if len(rows.time) < _LEAST_ROWS:
            raise NothingToLearn(f"{poses.topic} has less than half a second of unbroken poses")
        return track, rows

    def _episodes(
        self,
        rows: Rows,
        pose: Array,
        drives: Array,
        frame: str = "",
        seen: Surroundings = _NOTHING_SEEN,
        vehicles: Array | None = None,
    ) -> list[Demonstration]:
        """Cut the rows at breaks and changes of driver. The rows of one drive share an anchor."""
        found = []
        for span in spans(rows.episode):
            # A slice shares the points' memory, which a list of rows cannot.
            kept = span if rows.learnable[span].all() else span.start + rows.learnable[span].nonzero()[0]
            poses, cars = pose[kept], None if vehicles is None else vehicles[kept]
            if len(poses) < _LEAST_ROWS or not has_moved(poses):
                continue
            correction = bool(rows.driver[span.start] == TAKEOVER)
            anchored = self.settings.anchor == "start" and not correction
            if anchored:
                start = pose[np.searchsorted(drives, drives[span.start])]
                poses = relative(start, poses)
                if cars is not None:
                    cars = np.concatenate([relative(start, cars[..., :3]), cars[..., 3:]], axis=-1)
            time = rows.time[kept]
            found.append(
                Demonstration(
                    time=time - time[0],
                    pose=np.column_stack([poses[:, :2], wrap(poses[:, 2])]),
                    action=rows.action[kept],
                    points=None if seen.points is None else seen.points[kept],
                    vehicles=cars,
                    source=self.source.name,
                    frame=START_FRAME if anchored else frame,
                    lidar=seen.lidar,
                    scans=tuple(
                        Scan(float(rows.time[row] - time[0]), points)
                        for row, points in seen.scans.items()
                        if span.start <= row < span.stop and rows.learnable[row]
                    ),
                    takeover=correction,
                )
            )
        return found
