"""Choosing a bag's topics by type and content."""

from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from dmpl_ros.errors import RecordingError, unknown_name
from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.bag import ODOMETRY
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.problems import Note, NothingToLearn, counted
from dmpl_ros.recordings.streams import TRANSFORMS, Contents, Kind, Stream
from dmpl_ros.recordings.sweeps import is_dead
from dmpl_ros.recordings.track import valid_poses
from dmpl_ros.recordings.transforms import is_world_frame
from dmpl_ros.settings.reading import UNUSED, ReadSettings

LEAST_TRAVEL = 0.05
SLOWEST_POSES = 2.0
_SAME_MOTION = 0.35


class Topics:
    """The topics of one robot in a bag.

    Args:
        in_episode: Whether the recorder wrote the bag, which then holds only what the controller hears too.

    Attributes:
        pose: Its odometry, or failing that another pose that moves.
    """

    def __init__(self, contents: Contents, settings: ReadSettings, note: Note, in_episode: bool) -> None:
        self._in_episode = in_episode
        self._contents, self._settings, self._note = contents, settings, note
        moving = [
            each for each in contents.of_kind(Kind.POSE) if _may_be_base(each) and not why_no_drive(each)
        ]
        moving = moving or [
            each for each in contents.of_kind(Kind.POSE) if each.is_odometry and not why_no_drive(each)
        ]
        # Some drivers fill in the odometry's heading and leave its position at zero.
        moving = [
            each for each in moving if np.ptp(each.values[valid_poses(each), :2], axis=0).any()
        ] or moving
        odometry = [stream for stream in moving if stream.channel.type == ODOMETRY]
        odometry = odometry or [stream for stream in moving if stream.is_odometry]
        candidates = sorted(odometry or moving, key=_preference)
        if settings.pose_topic:
            self.pose = self._named(settings.pose_topic, Kind.POSE)[0]
            if reason := why_no_drive(self.pose):
                raise NothingToLearn(f"{self.pose.topic} {reason}")
        elif candidates:
            self.pose = candidates[0]
        else:
            raise NothingToLearn(_why_no_poses(contents))
        self._others = [each for each in candidates if each is not self.pose and _is_another(each, self.pose)]
        if self._others and not settings.pose_topic:
            raise _ambiguous("more than one thing moves", [self.pose, *self._others], "--pose-topic")

    def commands(self) -> list[Stream]:
        """List the topics that may hold the teacher's commands. The motion decides between them."""
        if self._settings.command_topic:
            return self._named(self._settings.command_topic, Kind.COMMAND)
        return self._own(Kind.COMMAND)

    def lidars(self) -> list[Stream]:
        """List one topic for each lidar, the main one first."""
        if named := self._settings.scan_topic:
            return [each for name in named.split(",") for each in self._named(name.strip(), Kind.SCAN)]
        scans = [each for each in self._own(Kind.SCAN) if not is_world_frame(each.frame)]
        scans = [each for each in scans if not all(map(is_dead, each.samples.values()))] or scans[:1]
        # Beside a scan, a cloud is more often a camera's or a map than a lidar that the controller hears.
        scans = [each for each in scans if each.channel.type != CLOUD or "scan" in each.leaf] or scans
        scans.sort(key=lambda each: (each.leaf != "scan", len(each.topic)))
        by_frame: dict[str, Stream] = {}
        for each in scans:
            by_frame.setdefault(each.frame, each)
        return list(by_frame.values())

    def localiser(self) -> Stream | None:
        """Give the poses that correct the odometry.

        A model in a map's frame drives only while the controller hears that localiser. So the default
        is what the controller listens to, and any other is only pointed out.
        """
        origins = [each for each in self._own(Kind.ORIGIN) if each.child_frame == self.pose.frame]
        if named := self._settings.localiser_topic:
            on_tf = [each for each in origins if named.strip("/") in ("tf", each.topic.strip("/"))]
            return next(iter(on_tf or self._named(named, Kind.POSE)), None)
        if not self.pose.is_odometry:
            return None
        elsewhere = [
            each
            for each in self._own(Kind.POSE)
            if each.frame not in ("", self.pose.frame) and each.channel.type != TRANSFORMS
        ]
        if heard := [stream for stream in elsewhere if stream.leaf == "pose"]:
            return min(heard, key=_preference)
        if origins and self._in_episode:
            return origins[0]
        # A pose topic may as well be a planner's goal, but only a localiser moves the odometry's frame.
        for stream in origins or elsewhere:
            if len(stream.received) >= 10 and valid_poses(stream).any():
                self._note(
                    f"{stream.topic} gives poses in the frame {stream.frame}",
                    f"not used; --localiser-topic {stream.topic} corrects the odometry with it",
                )
        return None

    def vehicles(self) -> Stream:
        """Give the topic of the other cars."""
        if self._settings.vehicles_topic:
            found = self._named(self._settings.vehicles_topic, Kind.VEHICLES)
        else:
            found = [stream for stream in self._own(Kind.VEHICLES) if stream.leaf == "vehicles"]
        if not found:
            raise RecordingError("no MarkerArray named `vehicles` shows the other cars; see --vehicles-topic")
        return found[0]

    def places(self) -> list[Stream]:
        """List the topics on which the teacher named places."""
        return self._own(Kind.PLACE)

    def statuses(self) -> list[Stream]:
        """List the topics on which a controller said whether it was driving this robot."""
        return self._own(Kind.STATUS)

    def _own(self, kind: Kind) -> list[Stream]:
        """List the streams that are not in another robot's namespace."""
        return [
            stream
            for stream in self._contents.of_kind(kind)
            if all(_kinship(stream, self.pose) >= _kinship(stream, other) for other in self._others)
        ]

    def _named(self, name: str, kind: Kind) -> list[Stream]:
        if name == UNUSED and kind is not Kind.POSE:
            return []
        streams = self._contents.of_kind(kind)
        if found := [stream for stream in streams if stream.topic.strip("/") == name.strip("/")]:
            return found
        if not streams:
            raise NothingToLearn(f"has no {kind.value} messages, on {name} or any other topic")
        raise NothingToLearn(unknown_name(f"{kind.value} topic", name, {each.topic for each in streams}))


def _may_be_base(stream: Stream) -> bool:
    """Transforms also move markers and goals through the world. REP 105 names the robot's own frame."""
    return stream.channel.type != TRANSFORMS or "base" in stream.child_frame.rpartition("/")[2]


def _ambiguous(what: str, candidates: Sequence[Stream], option: str) -> RecordingError:
    return RecordingError(f"{what}: {', '.join(each.topic for each in candidates)}; pick one with {option}")


def _preference(stream: Stream) -> tuple[bool, bool, int, float]:
    """Put first what the controller will most likely be given: plain `odom`."""
    return stream.leaf != "odom", "odom" not in stream.frame, stream.topic.count("/"), -stream.rate


def _kinship(first: Stream, second: Stream) -> int:
    """Count the leading namespaces that two topics share."""
    return len({*_path(first).parents} & {*_path(second).parents}) - 1


def _path(stream: Stream) -> PurePosixPath:
    """Robots that share `/tf` tell themselves apart by a prefix on their frames."""
    topic = stream.topic.partition(":")[0]
    return PurePosixPath("/", stream.child_frame if topic == "/tf" and stream.child_frame else topic)


def why_no_drive(stream: Stream) -> str | None:
    """Say why a pose stream cannot be a drive; None if it can."""
    valid = valid_poses(stream)
    poses = stream.values[valid]
    if not len(stream.values):
        return "is empty"
    if len(poses) < 4:
        return f"has only {counted(len(poses), 'valid pose')}"
    if (period := np.median(np.diff(stream.received[valid]))) > SLOWEST_POSES:
        return f"has a pose only every {period:,.1f} s, and needs one every {SLOWEST_POSES:g} s"
    if not has_moved(np.column_stack([poses[:, :2], np.unwrap(poses[:, 2])])):
        return "never moves"
    return None


def has_moved(pose: Array) -> bool:
    """Tell whether poses with unwrapped yaw spread more than those of a standing robot."""
    return bool((np.ptp(pose, axis=0) * (1, 1, METRES_PER_RADIAN)).max() >= LEAST_TRAVEL)


def _why_no_poses(contents: Contents) -> str:
    poses = [stream for stream in contents.streams if stream.kind is Kind.POSE and _may_be_base(stream)]
    if poses:
        return "no drive to learn: " + "; ".join(f"{each.topic} {why_no_drive(each)}" for each in poses[:10])
    topics = ", ".join(f"{each.topic} ({each.type})" for each in contents.channels[:10]) or "none"
    return f"no odometry or pose topic of a type that is read, and none on /tf; its topics are {topics}"


def _is_another(stream: Stream, chosen: Stream) -> bool:
    """Tell a second robot from a second estimate of the same one."""
    start = max(stream.received.min(), chosen.received.min())
    end = min(stream.received.max(), chosen.received.max())
    if end - start < 1.0:
        return True
    times = np.linspace(start, end, int(min(end - start, 10_000)) + 2)
    first, second = (
        poses_at(times, each.received[valid_poses(each)], each.values[valid_poses(each)])
        for each in (stream, chosen)
    )
    twins = stream.leaf == chosen.leaf and stream.topic.count("/") == chosen.topic.count("/") > 1
    if twins and not _kinship(stream, chosen) and np.abs(first - second)[:, :2].max() > 0.3:
        return True  # Robots in namespaces of their own may well drive in formation.
    speeds = np.array([_steps(first), _steps(second)])
    return bool(np.abs(speeds[0] - speeds[1]).sum() > _SAME_MOTION * np.abs(speeds).max(axis=0).sum())


def _steps(pose: Array) -> Array:
    change = np.diff(pose, axis=0)
    return np.array([np.hypot(change[:, 0], change[:, 1]), METRES_PER_RADIAN * change[:, 2]])
