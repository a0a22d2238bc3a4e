"""The controller node's topics for goals and paths, and its reports on each errand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.qos import DurabilityPolicy, QoSProfile

from dmpl_ros.control.decision import Status
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.reporting import key_values
from dmpl_ros.nodes.subscriptions import polled_subscription, take
from dmpl_ros.recordings import messages
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.errands import Dispatcher, Errand, Outcome
from dmpl_ros.supervision.supervisor import Supervisor


class Errands:
    """Takes requests before each step. Every errand is reported on `dmpl/errand`, whoever asked for it.

    Attributes:
        listeners: Each is called with every errand that ends.
    """

    def __init__(self, node: DmplNode, supervisor: Supervisor) -> None:
        self._node, self._supervisor = node, supervisor
        self.dispatcher = Dispatcher(supervisor, self._announce_end)
        self.listeners: list[Callable[[Errand], None]] = []
        self._places = polled_subscription(node, KeyValue, topics.GO, 10)
        self._goals = polled_subscription(node, PoseStamped, "goal_pose", topics.SENSOR_QOS)
        self._paths = polled_subscription(node, Path, "plan", 1)
        qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._reports = node.create_publisher(DiagnosticStatus, topics.ERRAND, qos)
        self._reports.publish(DiagnosticStatus(message="There has been no errand yet."))

    def poll(self, now: Instant) -> None:
        """Begin the errands that have been asked for."""
        for request, _, _ in take(self._places):
            self.dispatcher.go_to_place(Errand(request.value, request.key), now)
        for goal, _, _ in take(self._goals):
            self.go_to_pose(goal, now)
        for path, _, _ in take(self._paths):
            # Nav2's planner may run beside another kind of model, and its paths are not meant for that.
            if self._supervisor.pilot.takes_any_goal:
                self.follow(path, now)

    def go_to_pose(self, goal: Any, now: Instant) -> Errand:
        """Go to a PoseStamped."""
        pose, frame = messages.pose(goal), goal.header.frame_id
        errand = Errand(f"({pose[0]:.2f}, {pose[1]:.2f}) in {frame or 'the odometry frame'}")
        self.dispatcher.go_to_pose(errand, frame, pose, now)
        return errand

    def follow(self, path: Any, now: Instant) -> Errand:
        """Follow a Path."""
        errand, poses = Errand("the end of a path"), np.reshape(list(map(messages.pose, path.poses)), (-1, 3))
        self.dispatcher.follow(errand, path.header.frame_id, poses, now)
        return errand

    def report_progress(self) -> None:
        """Publish how the errand under way stands, once a step has been taken on it."""
        if self.dispatcher.current and self._supervisor.decision.status is not Status.NO_MODEL:
            self._report(self.dispatcher.current)

    def _announce_end(self, errand: Errand) -> None:
        self._report(errand)
        if errand.outcome is Outcome.REFUSED:
            self._node.get_logger().warning(
                f"The errand to {errand.goal} was refused: {errand.reason}", throttle_duration_sec=1.0
            )
        for listener in self.listeners:
            listener(errand)

    def _report(self, errand: Errand) -> None:
        numbers = {"remaining_m": errand.remaining, "progress": errand.progress}
        values = {"outcome": errand.outcome.value, "status": self._supervisor.decision.status.value}
        values |= {key: f"{value:.3f}" for key, value in numbers.items() if value is not None}
        went_wrong = errand.outcome in (Outcome.REFUSED, Outcome.FAILED)
        report = DiagnosticStatus(name=errand.goal, hardware_id=errand.label, message=errand.reason)
        report.level = DiagnosticStatus.ERROR if went_wrong else DiagnosticStatus.OK
        report.values = key_values(values.items())
        self._reports.publish(report)
