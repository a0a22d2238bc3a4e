"""Sending commands to the base in the type that it listens for, and hearing who else commands it."""

import math
import time
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from dmpl_ros.errors import SettingsError
from dmpl_ros.geometry import as_velocity
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.subscriptions import polled_subscription, take
from dmpl_ros.settings.nodes import CommandSettings
from dmpl_ros.settings.recording import listed
from dmpl_ros.supervision.command import STOP, Command

TOPIC = "cmd_vel"
_TYPES = {
    "auto": topics.COMMAND_TYPES,
    "twist": (topics.TWIST,),
    "twist_stamped": (topics.TWIST_STAMPED,),
    "ackermann_stamped": (topics.ACKERMANN_STAMPED,),
}
_OVERHEARING_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_ROUNDING_NS = 1000
_NO_WHEELBASE = "Set wheelbase, so that a turn rate and a steering angle can be converted into each other."


def listeners(node: Node, settings: CommandSettings, topic: str = TOPIC) -> list[Any]:
    """Give the subscriptions to `cmd_vel` that may belong to a base or a multiplexer."""
    # A new subscription has no name for a moment.
    passive = {*listed(settings.passive_listeners), node.get_name(), "_NODE_NAME_UNKNOWN_"}
    return [each for each in node.get_subscriptions_info_by_topic(topic) if each.node_name not in passive]


def command_message(kind: Any, command: Sequence[float] | Command, node: Node, frame: str = "") -> Any:
    """Make a Twist, or a TwistStamped or AckermannDriveStamped with the present time.

    `command` may also be (v, w) or (vx, vy, w).
    """
    command, message = command if isinstance(command, Command) else Command(*as_velocity(command)), kind()
    if hasattr(message, "drive"):
        # These fields travel as float32, and we know our own commands by their values when they come back.
        message.drive.speed, message.drive.steering_angle = array("f", (command.vx, command.steering or 0.0))
    else:
        twist = getattr(message, "twist", message)
        linear, angular = twist.linear, twist.angular
        linear.x, linear.y, angular.z, linear.z, angular.x, angular.y = map(float, command[:6])
    if hasattr(message, "header"):
        message.header.stamp, message.header.frame_id = node.get_clock().now().to_msg(), frame
    return message


def _unused_fields(message: Any) -> tuple[Any, tuple[str, str]]:
    if hasattr(message, "drive"):
        return message.drive, ("acceleration", "jerk")
    return getattr(message, "twist", message).angular, ("x", "y")


def _sign(message: Any) -> None:
    """Mark a watchdog's zero as no stop key. To a base, minus zero is the same as zero."""
    part, names = _unused_fields(message)
    for name in names:
        setattr(part, name, -0.0)


def _is_signed(message: Any) -> bool:
    part, names = _unused_fields(message)
    return all(getattr(part, name) == 0 > math.copysign(1.0, getattr(part, name)) for name in names)


class CommandOutput:
    """The publisher of `cmd_vel`. Call `refresh` as the graph changes.

    It advertises before it sees the base, since a discovery server tells a plain client only of the
    topics that the client uses.

    Args:
        watchdog: Whether this is the watchdog's. It signs its zeros, and does not listen to the topic.

    Attributes:
        objection: Why commands reach no base; empty if they do.
    """

    def __init__(self, node: Node, settings: CommandSettings, watchdog: bool = False) -> None:
        self._node, self._settings, self._watchdog = node, settings, watchdog
        self._allowed = [name for name in _TYPES[settings.cmd_vel_type] if topics.message_class(name)]
        if not self._allowed:
            raise SettingsError(
                f"cmd_vel_type is {settings.cmd_vel_type}, but ackermann_msgs is not installed"
            )
        self._subscription: Subscription | None = None
        self._own: deque[tuple[int, int, Command]] = deque(maxlen=_OVERHEARING_QOS.depth)
        self.objection = ""
        self._wheelbase, self._steering = settings.wheelbase, STOP.steering
        self._advertise(self._allowed[0])
        self.refresh()

    def refresh(self, taught_wheelbase: float | None = None) -> None:
        """Follow the type of the base's subscription."""
        self._wheelbase = self._settings.wheelbase or taught_wheelbase
        bases = listeners(self._node, self._settings)
        wanted = {each.topic_type for each in bases}
        # Commands are not latched, since a base that restarts must not get an old one.
        reached = {
            each.topic_type
            for each in bases
            if each.qos_profile.durability != DurabilityPolicy.TRANSIENT_LOCAL
        }
        usable = reached.intersection(self._allowed)
        if self._type_name not in usable and len(usable) == 1:
            # A process can hold a topic with only one type at a time.
            self._node.destroy_publisher(self._publisher)
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._advertise(*usable)
        matched = self._type_name in usable and self._publisher.get_subscription_count()
        self.objection = "" if matched else self._explain(wanted, usable)
        if matched and self._steers and not (self._wheelbase or self._watchdog):
            self.objection = _NO_WHEELBASE

    def send(self, command: Command, frame: str = "", clock_lead: float = 0.0) -> None:
        """Publish `command`, for a base whose clock is `clock_lead` seconds ahead."""
        if (converted := command.for_base(self._steers, self._wheelbase)) is None:
            self._node.get_logger().error(_NO_WHEELBASE, throttle_duration_sec=5.0)
        command = converted or STOP
        if command.steering is None and not command.vx:  # Wheels need not swing straight for a stop.
            command = command._replace(steering=self._steering)
        self._steering = command.steering
        message = command_message(self._publisher.msg_type, command, self._node, frame)
        # ros2_control drops a command whose stamp is old by its own clock, and takes zero for the present.
        if header := getattr(message, "header", None):
            stamp = header.stamp.sec * 10**9 + header.stamp.nanosec + int(1e9 * clock_lead)
            header.stamp.sec, header.stamp.nanosec = divmod(
                stamp if self._settings.trust_stamps else 0, 10**9
            )
        if self._watchdog:
            _sign(message)
        before = time.time_ns()
        self._publisher.publish(message)
        self._own.append(
            (before - _ROUNDING_NS, time.time_ns() + _ROUNDING_NS, Command.from_message(message))
        )

    def stop_for_good(self, clock_lead: float = 0.0) -> None:
        """Send zero so that it arrives although the process is about to end."""
        for _ in range(3):  # A best-effort subscriber acknowledges nothing.
            self.send(STOP, clock_lead=clock_lead)
            time.sleep(0.02)
        self._publisher.wait_for_all_acked(Duration(seconds=1))

    def commands_of_others(self) -> Iterator[Command]:
        """Give what anyone else has published on the topic since the last call.

        rclpy does not name a message's publisher, but the middleware stamps it during the call of `publish`.
        Each of our own calls accounts for one message: the one it sent, stamped while it ran.
        """
        for message, published, _ in take(self._subscription):
            command = Command.from_message(message)
            calls = (each for each in self._own if each[0] <= published <= each[1])
            if call := next((each for each in calls if each[2] == command), None):
                self._own.remove(call)
            elif not _is_signed(message):
                yield command

    def _advertise(self, type_name: str) -> None:
        self._type_name, kind = type_name, topics.message_class(type_name)
        self._steers = type_name == topics.ACKERMANN_STAMPED
        self._publisher = self._node.create_publisher(kind, TOPIC, topics.COMMAND_QOS)
        if not self._watchdog:
            self._subscription = polled_subscription(self._node, kind, TOPIC, _OVERHEARING_QOS)

    def _explain(self, wanted: set[str], usable: set[str]) -> str:
        name = self._node.resolve_topic_name(TOPIC)
        if not wanted:
            return f"Nobody listens to {name}. Start the base, or remap cmd_vel to its topic."
        if self._type_name in usable:
            return f"The base on {name} is still being connected."
        if usable:
            return f"{name} has subscribers of more than one type. Set cmd_vel_type to the base's."
        if wanted.intersection(self._allowed):
            return f"The subscriber of {name} asks for transient-local QoS. Make it volatile."
        return f"{name} is read as {', '.join(sorted(wanted))}, not as {' or '.join(self._allowed)}."
