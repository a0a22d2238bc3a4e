"""One recording, bag or CSV, as demonstrations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dmpl_ros.demonstration import Demonstration, Response
from dmpl_ros.errors import RecordingError
from dmpl_ros.lidar import Band, Lidar, Mount
from dmpl_ros.recordings.bag import Bag, is_bag
from dmpl_ros.recordings.bases import facing_forwards, is_omni
from dmpl_ros.recordings.breaks import across_breaks
from dmpl_ros.recordings.commands import choose_commands
from dmpl_ros.recordings.cutting import LEAST_ROWS, Base, Cutting
from dmpl_ros.recordings.noise import sideways_noise
from dmpl_ros.recordings.placing import localised
from dmpl_ros.recordings.plausibility import require_ground_speeds
from dmpl_ros.recordings.problems import Note, NothingToLearn, counted
from dmpl_ros.recordings.rows import Rows, apply_status, follow_track, resample
from dmpl_ros.recordings.sources import Source
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.surroundings import PlacedLidar, Surroundings, read_surroundings
from dmpl_ros.recordings.survey import survey
from dmpl_ros.recordings.table import read_table
from dmpl_ros.recordings.topics import Topics, why_no_drive
from dmpl_ros.recordings.track import Track, clean_track
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.recordings.vehicles import read_vehicles
from dmpl_ros.settings.reading import ReadSettings

_TRUSTED_SHARE = 0.7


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
        tables = read_table(self.source.files[0], self.note, self.settings.motion == "omni")
        if self.with_points or self.with_vehicles:
            raise RecordingError("a CSV file holds no scans or other cars; these features need a bag")
        found = []
        for number, table in enumerate(tables, 1):
            if reason := why_no_drive(table.poses):
                reason += "; t must be in seconds" if "every" in reason else ""
                if len(tables) == 1:
                    raise NothingToLearn(f"no drive to learn: the table {reason}")
                self.note(f"the table's episode {number} {reason}", "left out")
                continue
            track, rows = self._rows(table.poses, join=True)
            base = self._base(rows, track, table.commands, table.units_assumed)
            pose, drives = across_breaks(rows, track, rows.pose, self.note)
            found += self._episodes(Cutting(rows, track, pose, drives, base), table.places)
        return found

    def _from_bag(self) -> list[Demonstration]:
        with Bag(self.source) as bag:
            contents = survey(bag, self.source.name)
            for loss in bag.losses:
                self.note(loss, "read the rest")
            for topic, count in contents.undecodable.items():
                self.note(f"{counted(count, 'message')} on {topic} cannot be decoded", "left out")
            try:
                topics = Topics(contents, self.settings, self.note, self.source.is_episode)
            except NothingToLearn as error:
                causes = [*bag.losses, *([str(error)] if contents.channels or not bag.losses else [])]
                raise NothingToLearn("; ".join(causes)) from None
            # Odometry's origin means nothing, but a map's does, and other cars are placed in either.
            movable = topics.pose.is_odometry and "odom" in topics.pose.frame and not self.with_vehicles
            track, rows = self._rows(topics.pose, join=movable or self.settings.anchor == "start")
            for status in topics.statuses():
                apply_status(rows, track, self._used("status", status), self.note)
            if not rows.learnable.any():
                raise NothingToLearn("the controller drove all of it, and its own driving is never learned")
            base = self._base(rows, track, topics.commands())

            frame, pose = topics.pose.frame, rows.pose
            if localiser := self._used("localiser", topics.localiser()):
                frame, pose = localiser.frame, localised(rows, track, localiser, self.note)
            pose, drives = across_breaks(rows, track, pose, self.note, movable and not localiser)

            seen, vehicles = self._surroundings(bag, topics, contents.transforms, rows, track), None
            if self.with_vehicles:
                markers = self._used("vehicles", topics.vehicles())
                vehicles = read_vehicles(bag, markers, frame, rows, track, self.note)
        return self._episodes(
            Cutting(rows, track, pose, drives, base, frame, seen, vehicles), topics.places()
        )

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

    def _rows(self, poses: Stream, join: bool) -> tuple[Track, Rows]:
        track = clean_track(self._used("pose", poses), self.note, join)
        if track is None:
            raise NothingToLearn(f"time does not advance on {poses.topic}")
        rows = resample(track, self.note)
        if len(rows.time) < LEAST_ROWS:
            raise NothingToLearn(f"{poses.topic} has less than half a second of unbroken poses")
        return track, rows

    def _base(self, rows: Rows, track: Track, candidates: list[Stream], units_assumed: bool = False) -> Base:
        """Work out what kind of base drove and how it follows commands, and settle the rows' motion."""
        commands = choose_commands(rows, track, candidates, self.note)
        require_ground_speeds(rows.velocity, units_assumed, commands.velocity if commands else None)
        if commands:
            self._used("command", commands.stream)
        trusted = commands if commands and commands.share > _TRUSTED_SHARE else None
        asked = trusted.velocity if trusted else None
        if trusted and rows.smoothed:
            follow_track(rows, track, np.where(rows.learnable[:, None], trusted.velocity, np.nan))
        steering = commands.steering if commands else None
        steered = steering is not None and self.settings.motion in ("auto", "ackermann")
        noise = sideways_noise(track.time[track.measured], track.pose[track.measured])
        omni = not steered and is_omni(rows.velocity, noise, self.settings.motion, self.note, asked)
        if not omni:
            rows.pose, rows.velocity = facing_forwards(rows.pose, rows.velocity, noise, self.note)
        response = trusted.response if trusted else None
        if commands and steered and not trusted:
            response = Response(wheelbase=commands.response.wheelbase)
        return Base(omni, steering if steered else None, response)

    def _episodes(self, cutting: Cutting, places: list[Stream]) -> list[Demonstration]:
        named = [
            (time, name)
            for stream in places
            for time, name in zip(
                cutting.track.time_of(self._used("place", stream)).tolist(), stream.texts, strict=False
            )
            if name.strip()
        ]
        return cutting.episodes(self.source.name, self.settings.anchor == "start", sorted(named), self.note)
