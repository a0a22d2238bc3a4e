"""The controller node's subscriptions to the robot's sensors."""

from collections.abc import Callable
from typing import Any

from dmpl_ros.control.decision import Status
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.subscriptions import TransformFeed
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.senses import Senses

# Not every middleware stamps arrivals, and messages are taken at least this often.
_LONGEST_WAIT = 0.1


class Sensors:
    """Only odometry wakes the node. The rest is taken just before each step."""

    def __init__(
        self, node: DmplNode, settings: SupervisorSettings, senses: Senses, on_odometry: Callable[[Any], None]
    ) -> None:
        self._senses = senses
        self._odometry = node.follow("odom", [topics.ODOMETRY], lambda message, _: on_odometry(message))
        # A cloud travels in many packets, and one that is lost can only be sent again if it is reliable.
        self._scans = [
            node.follow(topic, topics.LIDAR_TYPES, lossless=True) for topic in settings.scan_topics
        ]
        self._vehicles = node.follow("vehicles", [topics.MARKERS])
        self._pose = node.follow("pose", topics.LOCALISER_TYPES, lossless=True, latched=True)
        self._transforms = TransformFeed(node, senses.hear_transforms)

    def poll(self, now: Instant) -> None:
        """Hand the senses what has arrived."""
        self._transforms.poll()
        for lidar, subscription in zip(self._senses.lidars, self._scans, strict=True):
            for message, _, waited in subscription.take():
                waited = min(max(waited, 0.0), _LONGEST_WAIT)
                lidar.hear(message, Instant(now.ros - waited, now.steady - waited))
        for taken in self._vehicles.take():
            self._senses.hear_vehicles(taken.message, now)
        for taken in self._pose.take():
            self._senses.localiser.hear(taken.message)

    def report_publishers(self) -> None:
        """Tell the senses what the graph showed at its last refresh."""
        self._senses.localiser.has_publisher = bool(self._pose.offered)
        for lidar, scans in zip(self._senses.lidars, self._scans, strict=True):
            problem = f"The lidar cannot be read: {scans.why_silent()}. Remap {scans.topic} to such a topic."
            lidar.unreadable = problem if scans.is_unreadable else ""

    def explain(self, status: Status) -> str:
        """Give what the graph shows about an input that is missing, as a sentence to append."""
        lidars = zip(self._senses.lidars, self._scans, strict=True)
        silent = {
            Status.NO_ODOMETRY: [self._odometry],
            Status.NO_SCAN: [subscription for lidar, subscription in lidars if not lidar.heard],
            Status.STALE_VEHICLES: [self._vehicles],
        }
        return "".join(f" In the graph, {each.why_silent()}." for each in silent.get(status, ()))
