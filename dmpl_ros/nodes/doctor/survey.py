"""What the doctor hears, and what it can look up in the graph."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rclpy.validate_topic_name import validate_topic_name
from rosgraph_msgs.msg import Clock

from dmpl_ros.installation import Finding
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.subscriptions import GraphSubscription, TransformFeed
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.settings.nodes import CommandSettings, SupervisorSettings

CONTROLLER = "controller_node"
TYPES = {"odom": (topics.ODOMETRY,), "scan": topics.LIDAR_TYPES, "cmd_vel": topics.COMMAND_TYPES}


class Arrival(NamedTuple):
    """The wall time and the simulated time at which a message came."""

    wall: float
    simulated: float


class Survey:
    """Topics that the user has not named are those of the running controller, or else the usual ones.

    Attributes:
        latest: Each sensor topic's last message.
        clock: The simulated times that were heard.
        report: The controller's last diagnostics.
    """

    def __init__(self, node: Node, names: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        self.node, self.named = node, names
        self.settings, self.command_settings = (
            SupervisorSettings.pick(parameters),
            CommandSettings.pick(parameters),
        )
        for name in names.values():
            validate_topic_name(name)
        self.latest: dict[str, Any] = {}
        self.arrivals: dict[str, list[Arrival]] = defaultdict(list)
        self.subscriptions: dict[str, GraphSubscription] = {}
        self.clock: list[float] = []
        self.report: DiagnosticStatus | None = None
        self.transforms = TransformTree()
        self.transform_feed = TransformFeed(node, self.transforms.add)
        node.create_subscription(Clock, "/clock", self._hear_clock, topics.SENSOR_QOS)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._hear_diagnostics, 50)

    def refresh(self) -> None:
        """Subscribe to the sensors as they are discovered."""
        self.transform_feed.poll()
        for role, topic in self.sensors():
            if topic not in self.subscriptions:
                hear = partial(self._hear, topic)
                self.subscriptions[topic] = GraphSubscription(
                    self.node, topic, TYPES[role], hear, depth=20, lossless=True
                )
            self.subscriptions[topic].refresh()

    def sensors(self) -> list[tuple[str, str]]:
        """List the role and the topic of the odometry, and then of each lidar."""
        others = map(self.node.resolve_topic_name, self.settings.scan_topics[1:])
        lidars = dict.fromkeys([self.topic("scan"), *others, *self._used_by_controller("scan")])
        return [("odom", self.topic("odom")), *(("scan", topic) for topic in lidars)]

    def topic(self, role: str) -> str:
        """Give the full name of `odom`, `scan` or `cmd_vel`."""
        usual, used = self.node.resolve_topic_name(role), self._used_by_controller(role)
        return self.node.resolve_topic_name(
            self.named.get(role) or (used[0] if used and usual not in used else role)
        )

    def is_running(self, name: str) -> bool:
        """Tell whether a node of this name runs in the robot's namespace."""
        return (name, self.node.get_namespace()) in self.node.get_node_names_and_namespaces()

    def controller_topics(self, published: bool = False) -> list[tuple[str, list[str]]]:
        """List the names and types that a running controller subscribes to, or publishes."""
        node = self.node
        look_up = (
            node.get_publisher_names_and_types_by_node
            if published
            else node.get_subscriber_names_and_types_by_node
        )
        return look_up(CONTROLLER, node.get_namespace()) if self.is_running(CONTROLLER) else []

    def alternatives(self, role: str, topic: str, is_live: Callable[[str], Any]) -> str:
        """Suggest other topics of the right type, as a sentence to append."""
        graph = self.node.get_topic_names_and_types()
        others = [
            name for name, kinds in graph if name != topic and set(kinds) & set(TYPES[role]) and is_live(name)
        ]
        return f" Try {' or '.join(f'{role}:={name}' for name in others[:5])}." if others else ""

    def mismatches(self, role: str, topic: str, receivers: Sequence[Any]) -> Iterator[Finding]:
        """Name each publisher of `topic` that cannot reach one of its `receivers`."""
        for sender, receiver in product(self.node.get_publishers_info_by_topic(topic), receivers):
            ends = f"{sender.node_name} does not reach {receiver.node_name} on {topic}"
            compatibility, reason = qos_check_compatible(sender.qos_profile, receiver.qos_profile)
            if sender.topic_type != receiver.topic_type:
                types = f"it sends {sender.topic_type}, not {receiver.topic_type}"
                yield Finding("fault", role, f"{ends}: {types}. Give both one type.")
            elif compatibility == QoSCompatibility.ERROR:
                yield Finding(
                    "fault", role, f"{ends} because of QoS ({reason.strip('; ')}). Relax the subscriber's."
                )

    def _used_by_controller(self, role: str) -> list[str]:
        return [name for name, kinds in self.controller_topics(role == "cmd_vel") if kinds[0] in TYPES[role]]

    def _hear(self, topic: str, message: Any, _: str) -> None:
        self.latest[topic] = message
        self.arrivals[topic].append(Arrival(time.time(), self.clock[-1] if self.clock else math.nan))

    def _hear_clock(self, message: Clock) -> None:
        self.clock.append(message.clock.sec + 1e-9 * message.clock.nanosec)

    def _hear_diagnostics(self, message: DiagnosticArray) -> None:
        name = self.node.resolve_topic_name(CONTROLLER)
        self.report = next((each for each in message.status if each.name == name), self.report)
