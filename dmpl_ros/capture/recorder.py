"""When episodes begin and end, and what goes into them."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from dmpl_ros.capture.mounts import Mounts
from dmpl_ros.control.decision import Status
from dmpl_ros.errors import DmplError, RecordingError
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.bag import typestore
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.writer import TRANSFORMS, EpisodeFolder, EpisodeWriter
from dmpl_ros.settings.recording import RecorderSettings

STRING = "std_msgs/msg/String"
STATUS, PLACE = "dmpl/status", "dmpl/place"
_STATUS_LIFE = 3.0


class Audience(Protocol):
    """Whoever a `Recorder` tells what it does."""

    def say(self, text: str) -> None: ...
    def complain(self, text: str) -> None: ...
    def correction_began(self, path: Path) -> None: ...
    def episode_saved(self, path: Path) -> None: ...


class Recorder:
    """Writes serialised messages as they arrive, under the recorder's own topic names.

    Attributes:
        heard: When each topic last had a message, on the steady clock.
    """

    def __init__(self, settings: RecorderSettings, audience: Audience, namespace: str = "/") -> None:
        self._settings, self._audience, self._namespace = settings, audience, namespace.rstrip("/")
        self.folder, self._mounts = EpisodeFolder(Path(settings.directory)), Mounts(settings)
        self.episode: EpisodeWriter | None = None
        self.heard: dict[str, float] = {}
        self._correcting, self._marks = False, 0
        self._last: Path | None = None
        self._opened = time.monotonic()
        # Times of receipt are wall time that never jumps, and need no simulator's clock.
        self._epoch = time.time_ns() - time.monotonic_ns()
        self._stamp = math.nan
        self._status: tuple[str, bytes] = ("", b"")

    @property
    def duration(self) -> float:
        """The seconds since the latest episode began."""
        return time.monotonic() - self._opened

    def start(self) -> str:
        """Begin an episode."""
        if self.episode and not self._correcting:
            raise RecordingError(f"already recording {self.episode.path}")
        if self.episode:
            self.stop()
        return self._begin(correction=False)

    def stop(self) -> str:
        """End the open episode."""
        if not self.episode:
            raise RecordingError("not recording")
        episode = self._release(self.episode)
        episode.close()
        self._audience.episode_saved(episode.path)
        empty = "" if self._has_heard("odom") or self._has_heard("/tf") else ", but with no odometry"
        return self._say(f"saved {episode.path}, {self.duration:.1f} s{empty}")

    def discard(self) -> str:
        """Set the open episode aside, or else the last one."""
        if self.episode:
            self.stop()
        if not self._last:
            raise RecordingError("no episode to discard")
        place, self._last = self.folder.discard(self._last), None
        return self._say(f"moved to {place}; the restore service brings it back")

    def restore(self) -> str:
        """Bring back the latest discarded episode."""
        self._last = self.folder.restore()
        return self._say(f"restored {self._last}")

    def mark(self, name: str | None = None) -> str:
        """Note that the robot is at a place now. Without a name, the episode's number makes one."""
        if not self.episode:
            raise RecordingError(
                "No episode is being recorded, so the place was not marked. Start one first."
            )
        path = self.episode.path
        if name is None:
            self._marks += 1
            name = f"place_{int(path.name.rpartition('_')[2])}_{self._marks}"
        if not name.strip():
            raise RecordingError("A place needs a name.")
        self._write(PLACE, STRING, bytes(typestore().serialize_cdr(typestore().types[STRING](name), STRING)))
        self.flush()
        if not self.episode:
            raise RecordingError(f"The place was not marked, because {path} cannot be written.")
        return self._say(f"Marked {name!r} in {path}.")

    def hear(self, topic: str, data: bytes, type_name: str) -> None:
        """Take in a message from the odometry, a lidar, a teleop, a localiser or the list of cars."""
        now = time.monotonic()
        if topic == "odom":
            self._watch_clock(messages.raw_stamp(data), now - self.heard.get(topic, now))
        if topic == "odom" or topic.startswith("scan"):
            self._write_static(self._mounts.hear_sensor(topic, type_name, data))
        self.heard[topic] = now
        # `cmd_vel` matters only for a teleop that publishes it itself. Otherwise it is an echo.
        is_echo = topic == "cmd_vel" and any(map(self._has_heard, ("cmd_vel_teleop", "multiplexed_teleop")))
        if self.episode and not is_echo:
            self._write(topic, type_name, self._mounts.reduce(topic, data) if type_name == CLOUD else data)

    def hear_transforms(self, data: bytes, static: bool) -> None:
        """Take in a TFMessage."""
        if static:
            self._write_static(self._mounts.hear_static(data))
        else:
            self.hear("/tf", data, TRANSFORMS)

    def hear_status(self, data: bytes) -> None:
        """Take in the controller's status. A takeover is recorded as a correction."""
        message: Any = typestore().deserialize_cdr(data, STRING)
        before, self._status = self._status[0], (message.data, data)
        self.hear(STATUS, data, STRING)
        if message.data != Status.TAKEOVER:
            if self.episode and self._correcting:
                self.attempt(self.stop)
        elif before != Status.TAKEOVER and self._settings.corrections and not self.episode:
            self.attempt(partial(self._begin, correction=True))

    def press(self, buttons: set[int]) -> None:
        """Act on the joystick's buttons that have just gone down."""
        if self._settings.discard_button in buttons:
            self.attempt(self.discard)
        elif self._settings.stop_button in buttons and self.episode:
            self.attempt(self.stop)
        elif self._settings.start_button in buttons:
            self.attempt(self.start)
        elif self._settings.mark_button in buttons:
            self.attempt(self.mark)

    def flush(self) -> None:
        """Put what has been written on the disk."""
        if self.episode:
            self._store(self.episode, self.episode.flush)

    def attempt(self, action: Callable[[], str]) -> None:
        """Do what no caller waits for, so that a refusal can only be logged."""
        try:
            action()
        except (DmplError, OSError) as error:
            self._audience.complain(str(error))

    def _begin(self, correction: bool) -> str:
        episode = self.episode = self.folder.begin("correction" if correction else "episode")
        self._correcting, self._opened, self._marks = correction, time.monotonic(), 0
        self._write_static(self._mounts.transforms)
        # A controller that has died drives nothing, whatever it said last.
        if self._opened - self.heard.get(STATUS, -math.inf) < _STATUS_LIFE:
            self._write(STATUS, STRING, self._status[1])
        if correction:
            self._audience.correction_began(episode.path)
        return self._say(f"recording {episode.path}")

    def _has_heard(self, topic: str) -> bool:
        return self.heard.get(topic, -math.inf) > self._opened

    def _watch_clock(self, stamp: float, waited: float) -> None:
        """End the episode at a jump, and open the next: the person has not asked to stop."""
        step, self._stamp = stamp - self._stamp, stamp
        # A clock that keeps jumping would fill the folder with scraps; reading copes with it.
        if self.episode and (step < -0.5 or step > 2.0 + 20 * waited) and self.duration > 1.0:
            self._audience.complain(f"the odometry's clock jumped by {step:+.1f} s")
            self.attempt(self.stop)
            self.attempt(partial(self._begin, self._correcting))

    def _write_static(self, transforms: Iterable[bytes]) -> None:
        for data in transforms:
            self._write("/tf_static", TRANSFORMS, data)

    def _write(self, topic: str, type_name: str, data: bytes) -> None:
        if self.episode:
            name = topic if topic.startswith("/") else f"{self._namespace}/{topic}"
            self._store(
                self.episode, self.episode.write, name, type_name, self._epoch + time.monotonic_ns(), data
            )

    def _store(self, episode: EpisodeWriter, action: Callable[..., None], *arguments: Any) -> None:
        try:
            action(*arguments)
        except RecordingError as error:
            self._release(episode)
            self._audience.complain(f"RECORDING HAS STOPPED: {error}. What came before is kept.")

    def _release(self, episode: EpisodeWriter) -> EpisodeWriter:
        self.episode, self._last = None, episode.path
        return episode

    def _say(self, text: str) -> str:
        self._audience.say(text)
        return text
