"""`recorder_node`: carries messages to the `Recorder`, which writes one bag an episode."""

import math
import time
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from dmpl_ros.capture.recorder import Recorder
from dmpl_ros.errors import DmplError
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode, run
from dmpl_ros.nodes.subscriptions import GraphSubscription, TransformFeed
from dmpl_ros.settings.recording import RecorderSettings

_FLUSH_PERIOD = 0.25
_DISCOVERY = 4.0
_SILENCE = 1.0
_QUEUE = 500
_LIDAR_QUEUE = 20  # A cloud can be megabytes.


class RecorderNode(DmplNode):
    """It is its recorder's `Audience`."""

    def __init__(self) -> None:
        super().__init__("recorder_node", RecorderSettings)
        settings = RecorderSettings.pick(self.values)
        self._recorder = recorder = Recorder(settings, self, self.get_namespace())
        self._born, self._warned, self._buttons = time.monotonic(), set[str](), set[int]()
        self._inputs: dict[str, GraphSubscription] = {}
        self._record("odom", "odom", [topics.ODOMETRY])
        for number, topic in enumerate(settings.scan_topics, 1):
            self._record(f"scan_{number}" if number > 1 else "scan", topic, topics.LIDAR_TYPES, _LIDAR_QUEUE)
        self._record("cmd_vel_teleop", "cmd_vel_teleop", topics.TELEOP_TYPES)
        self._record("multiplexed_teleop", settings.multiplexed_teleop, topics.TELEOP_TYPES)
        self._record("cmd_vel", "cmd_vel", topics.TELEOP_TYPES)
        self._record("pose", "pose", topics.LOCALISER_TYPES)
        self._record("vehicles", "vehicles", [topics.MARKERS])
        TransformFeed(self, recorder.hear_transforms, polled=False)
        self.create_subscription(String, topics.STATUS, recorder.hear_status, topics.LATCHED_QOS, raw=True)
        self.follow("joy", ["sensor_msgs/msg/Joy"], self._hear_joystick, depth=10)
        self.create_subscription(String, topics.PLACE, self._mark, 10)

        self._marked = self.create_publisher(DiagnosticStatus, topics.MARKED, topics.LATCHED_QOS)
        self._marked.publish(DiagnosticStatus(message="Nothing has been marked yet."))
        self._corrections = self.create_publisher(String, topics.CORRECTION, 100)
        self._finished = self.create_publisher(
            String, topics.EPISODES, QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        )
        self.offer("start", lambda: "; ".join([recorder.start(), *self._silences()]))
        for action in (recorder.stop, recorder.discard, recorder.restore):
            self.offer(action.__name__, action)
        self.every(_FLUSH_PERIOD, self._tend)
        if settings.record_on_start:
            recorder.start()
        else:
            self.say(
                f"ready to record in {recorder.folder.path}; call {self.resolve_service_name('~/start')}"
            )

    def say(self, text: str) -> None:
        """Log what the recorder did."""
        self.get_logger().info(text)

    def complain(self, text: str) -> None:
        """Log what went wrong."""
        self.get_logger().error(text)

    def correction_began(self, path: Path) -> None:
        """Tell the reward server at once, in case both nodes end before the correction does."""
        self._corrections.publish(String(data=str(path)))

    def episode_saved(self, path: Path) -> None:
        """Announce a finished episode."""
        self._finished.publish(String(data=str(path)))

    def close(self) -> None:
        """Finish the open episode."""
        if self._recorder.episode:
            self._recorder.stop()

    def _record(self, name: str, topic: str, types: Any, depth: int = _QUEUE) -> None:
        """Record `topic` as `name`, unless it is unset or is recorded already under another name."""
        recorded = {self.resolve_topic_name(each.topic) for each in self._inputs.values()}
        if topic and self.resolve_topic_name(topic) not in recorded:
            hear = partial(self._recorder.hear, name)
            self._inputs[name] = self.follow(topic, types, hear, depth=depth, lossless=True, raw=True)

    def _hear_joystick(self, joy: Any, _: str) -> None:
        before, self._buttons = self._buttons, {number for number, down in enumerate(joy.buttons) if down}
        self._recorder.press(self._buttons - before)

    def _mark(self, place: String) -> None:
        try:
            level, text = DiagnosticStatus.OK, self._recorder.mark(place.data)
        except DmplError as error:
            level, text = DiagnosticStatus.ERROR, str(error)
            self.complain(text)
        self._marked.publish(DiagnosticStatus(level=level, name=place.data, message=text))

    def _tend(self) -> None:
        self._recorder.flush()
        listening = self._recorder.episode and time.monotonic() - self._born > _DISCOVERY
        silences = self._silences() if listening else []
        for text in set(silences) - self._warned:
            self.get_logger().warning(text)
        self._warned = set(silences)

    def _silences(self) -> list[str]:
        """Say which sensors are silent, and what that costs."""

        def is_silent(name: str) -> bool:
            return time.monotonic() - self._recorder.heard.get(name, -math.inf) > _SILENCE

        costs = {
            name: "the robot will have no scans to localise by" for name in self._inputs if "scan" in name
        }
        if is_silent("/tf") or self._inputs["odom"].offered:
            costs["odom"] = "nothing can be learned without odometry"
        if not is_silent("vehicles"):  # A car on a road needs no lidar.
            del costs["scan"]
        return [
            f"{self._inputs[name].why_silent()}: {cost}" for name, cost in costs.items() if is_silent(name)
        ]


def main() -> int:
    """Run the node."""
    return run(RecorderNode)
