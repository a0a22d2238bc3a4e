"""Looks at the live graph, sends nothing, and names what would keep the robot from driving."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rclpy.validate_topic_name import validate_topic_name
from rosgraph_msgs.msg import Clock

from dmpl_ros.errors import SettingsError
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.commands import listeners, rivals
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.senses import clock_mismatch, unknown_mount

CONTROLLER = "controller_node"
SENSORS = {"odom": topics.ODOMETRY, "scan": topics.SCAN}


class Finding(NamedTuple):
    """One result. `level` is `ok`, `note`, or `fault` if the robot will not drive, or not safely."""

    level: str
    subject: str
    text: str


class Heard(NamedTuple):
    """A message, with the wall time and the simulated time of its arrival."""

    message: Any
    wall: float
    simulated: float


def examine(
    namespace: str,
    names: Mapping[str, str],
    settings: SupervisorSettings,
    seconds: float,
    ros_arguments: Sequence[str],
) -> list[Finding]:
    """Listen for `seconds` and give the findings. `names` holds the topics that the user has named."""
    rclpy.init(args=["--ros-args", *ros_arguments])
    try:
        node = rclpy.create_node("dmpl_doctor", namespace=namespace)
        doctor, deadline = Doctor(node, names, settings), time.monotonic() + seconds
        while time.monotonic() < deadline:
            doctor.refresh()
            rclpy.spin_once(node, timeout_sec=0.1)
        return list(doctor.findings())
    except NameValidationException as error:
        raise SettingsError(str(error)) from error
    finally:
        rclpy.try_shutdown()


class Doctor:
    """Topics that the user has not named are those of the running controller, or else the usual ones."""

    def __init__(self, node: Node, names: Mapping[str, str], settings: SupervisorSettings) -> None:
        self._node, self._named, self._settings = node, names, settings
        for name in names.values():
            validate_topic_name(name)
        self._heard: dict[str, list[Heard]] = defaultdict(list)
        self._subscriptions: dict[str, topics.GraphSubscription] = {}
        self._clock: list[float] = []
        self._report: DiagnosticStatus | None = None
        self._transforms = TransformTree()
        self._sees_transforms = topics.subscribe_static_transforms(node, self._transforms.add)
        node.create_subscription(Clock, "/clock", self._hear_clock, topics.SENSOR_QOS)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._hear_diagnostics, 50)

    def refresh(self) -> None:
        """Subscribe to the sensors as they are discovered."""
        for role, type_name in SENSORS.items():
            topic = self._topic(role, [type_name])
            if topic not in self._subscriptions:
                self._subscriptions[topic] = topics.GraphSubscription(
                    self._node,
                    topic,
                    [type_name],
                    partial(self._hear, topic),
                    depth=50,
                )
            self._subscriptions[topic].refresh()

    def findings(self) -> Iterator[Finding]:
        """Go through the inputs, the commands and the nodes."""
        for role in SENSORS:
            yield from self._sensor(role)
        yield from self._clocks()
        yield from self._mount()
        yield from self._commands()
        yield from self._nodes()

    def _hear(self, topic: str, message: Any, _: str) -> None:
        self._heard[topic].append(Heard(message, time.time(), self._clock[-1] if self._clock else math.nan))

    def _hear_clock(self, message: Clock) -> None:
        self._clock.append(message.clock.sec + 1e-9 * message.clock.nanosec)

    def _hear_diagnostics(self, message: DiagnosticArray) -> None:
        name = self._node.resolve_topic_name(CONTROLLER)
        self._report = next((each for each in message.status if each.name == name), self._report)

    def _is_running(self, name: str) -> bool:
        return (name, self._node.get_namespace()) in self._node.get_node_names_and_namespaces()

    def _controller_topics(self, published: bool) -> list[tuple[str, list[str]]]:
        node = self._node
        look_up = (
            node.get_publisher_names_and_types_by_node
            if published
            else node.get_subscriber_names_and_types_by_node
        )
        return look_up(CONTROLLER, node.get_namespace()) if self._is_running(CONTROLLER) else []

    def _topic(self, role: str, types: Sequence[str]) -> str:
        used = [name for name, kinds in self._controller_topics(role == "cmd_vel") if kinds[0] in types]
        return self._node.resolve_topic_name(self._named.get(role) or (used[0] if used else role))

    def _latest(self, role: str) -> Heard | None:
        heard = self._heard[self._topic(role, [SENSORS[role]])]
        return heard[-1] if heard else None

    def _instead(self, role: str, types: Sequence[str], count: Any) -> str:
        topic = self._topic(role, types)
        graph = self._node.get_topic_names_and_types()
        others = [name for name, kinds in graph if name != topic and set(kinds) & set(types) and count(name)]
        return f" Try {' or '.join(f'{role}:={name}' for name in others[:5])}." if others else ""

    def _sensor(self, role: str) -> Iterator[Finding]:
        types = [SENSORS[role]]
        topic = self._topic(role, types)
        heard = self._heard[topic]
        yield from self._mismatches(role, topic)
        if not heard:
            optional = (
                role == "scan" and not self._settings.require_scan and not self._node.count_publishers(topic)
            )
            advice = (
                self._instead(role, types, self._node.count_publishers)
                or " Start its driver, and check ROS_DOMAIN_ID."
            )
            cost = " Without a scan, nothing checks for obstacles." if optional else ""
            text = topics.why_silent(self._node, topic, types)
            yield Finding("note" if optional else "fault", role, f"{text}.{advice}{cost}")
            return
        timeout = getattr(self._settings, f"{role}_timeout")
        times = [each.wall if math.isnan(heard[0].simulated) else each.simulated for each in heard]
        period = (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else math.inf
        if role == "scan" and messages.scan_is_dead(heard[-1].message):
            yield Finding("fault", role, f"{topic} holds no measurement. Check the lidar's power and window.")
        elif role == "odom" and not math.isfinite(sum(messages.pose(heard[-1].message))):
            yield Finding(
                "fault", role, f"The pose on {topic} is not finite, or has no rotation. Check its driver."
            )
        elif period > timeout:
            yield Finding(
                "fault", role, f"{topic} comes less often than every {timeout:g} s. Raise its rate."
            )
        else:
            yield Finding(
                "ok", role, f"{topic} arrives at {1 / period:.0f} Hz." if period else f"{topic} arrives."
            )

    def _mismatches(self, role: str, topic: str) -> Iterator[Finding]:
        pairs = product(
            self._node.get_publishers_info_by_topic(topic), self._node.get_subscriptions_info_by_topic(topic)
        )
        for sender, receiver in pairs:
            ends = f"{sender.node_name} does not reach {receiver.node_name} on {topic}"
            compatibility, reason = qos_check_compatible(sender.qos_profile, receiver.qos_profile)
            if sender.topic_type != receiver.topic_type:
                yield Finding(
                    "fault",
                    role,
                    f"{ends}: it sends {sender.topic_type}, not {receiver.topic_type}. Give both one type.",
                )
            elif compatibility == QoSCompatibility.ERROR:
                yield Finding(
                    "fault", role, f"{ends} because of QoS ({reason.strip('; ')}). Relax the subscriber's."
                )

    def _clocks(self) -> Iterator[Finding]:
        clock = self._node.resolve_topic_name("/clock")
        ticking = len(set(self._clock)) > 1
        running = self._is_running(CONTROLLER)
        simulated = any(name == clock for name, _ in self._controller_topics(False)) if running else ticking
        if simulated and not ticking:
            yield Finding(
                "fault",
                "clock",
                f"{clock} does not advance. Unpause the simulator, or set use_sim_time:=false.",
            )
            return
        if simulated and not running:
            yield Finding("note", "clock", f"{clock} is running, so launch with use_sim_time:=true.")
        for role, name in (("odom", "odometry"), ("scan", "scan")):
            heard = self._latest(role)
            if heard and self._settings.trust_stamps and (stamp := messages.stamp(heard.message)):
                lag = (heard.simulated if simulated else heard.wall) - stamp
                if abs(lag) > self._settings.max_delay:
                    yield Finding("fault", "clock", clock_mismatch(name, lag))

    def _mount(self) -> Iterator[Finding]:
        odometry, scan = self._latest("odom"), self._latest("scan")
        if not (odometry and scan) or self._settings.lidar_mount:
            return
        frames = odometry.message.child_frame_id or "base_link", scan.message.header.frame_id
        if mount := self._transforms.mount(*frames):
            yield Finding(
                "ok", "mount", f"The lidar is at {[round(each, 3) + 0.0 for each in mount]} on {frames[0]}."
            )
        else:
            blind = (
                "" if self._sees_transforms else " tf2_msgs is not installed, so tf_static cannot be read."
            )
            yield Finding("fault", "mount", unknown_mount(*frames) + blind)

    def _commands(self) -> Iterator[Finding]:
        node, topic = self._node, self._topic("cmd_vel", topics.TWIST_TYPES)
        teleop = node.resolve_topic_name(self._named.get("cmd_vel_teleop", "cmd_vel_teleop"))
        bases = listeners(node, topic)
        if not bases:
            advice = self._instead("cmd_vel", topics.TWIST_TYPES, lambda name: listeners(node, name))
            yield Finding("fault", "cmd_vel", f"Nobody listens to {topic}.{advice or ' Start the base.'}")
        for base in bases:
            level = "ok" if base.topic_type in topics.TWIST_TYPES else "fault"
            advice = "" if level == "ok" else " Put a converter from Twist in front of it."
            yield Finding(level, "cmd_vel", f"{base.node_name} reads {topic} as {base.topic_type}.{advice}")
        yield from self._mismatches("cmd_vel", topic)
        if others := rivals(node, topic):
            text = f"{topic} is also published by {', '.join(others)}."
            if teleop == topic:
                yield Finding(
                    "note",
                    "cmd_vel",
                    f"{text} A command from there takes over, but idle zeros would fight the controller.",
                )
            else:
                yield Finding(
                    "fault",
                    "cmd_vel",
                    f"{text} Stop this rival, move it to {teleop}, or put twist_mux between.",
                )
        if not node.count_publishers(teleop):
            yield Finding("note", "teleop", f"Nobody publishes {teleop}, so no person can take over.")

    def _nodes(self) -> Iterator[Finding]:
        if not self._is_running(CONTROLLER):
            yield Finding(
                "note", "nodes", f"No {CONTROLLER} runs in the namespace {self._node.get_namespace()}."
            )
            return
        if not self._is_running("watchdog_node"):
            yield Finding(
                "fault", "nodes", "Nothing stops the base if the controller is killed. Start watchdog_node."
            )
        if self._report is None:
            yield Finding("fault", "nodes", f"{CONTROLLER} sends no diagnostics, so it may hang. Restart it.")
        else:
            yield Finding(
                "ok" if self._report.level == DiagnosticStatus.OK else "fault",
                "nodes",
                f"{CONTROLLER}: {self._report.message}",
            )
