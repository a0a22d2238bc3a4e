"""How the controller node explains itself: the status topic, the log and standard diagnostics."""

import math
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import String

from dmpl_ros.control.decision import Status
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.commands import rivals
from dmpl_ros.supervision.senses import Instant
from dmpl_ros.supervision.supervisor import Supervisor

PERIOD = 1.0
EXPECTED = (Status.DRIVING, Status.FINISHED, Status.IDLE, Status.TAKEOVER)
SILENT_TOPICS = {
    Status.NO_ODOMETRY: ("odom", topics.ODOMETRY),
    Status.NO_SCAN: ("scan", topics.SCAN),
    Status.STALE_VEHICLES: ("vehicles", topics.MARKERS),
}


class Reporter:
    """Reports at once when the status changes, and every `PERIOD` besides."""

    def __init__(self, node: DmplNode, supervisor: Supervisor) -> None:
        self._node, self._supervisor = node, supervisor
        self._status = node.create_publisher(String, topics.STATUS, topics.LATCHED_QOS)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._reported: Status | None = None
        self._logged = ""
        self._since = self._last_step = time.monotonic()
        self._durations: list[float] = []
        self._longest_gap = 0.0

    def count_step(self, began: Instant, duration: float) -> None:
        """Note a step's timing."""
        self._durations.append(duration)
        self._longest_gap, self._last_step = (
            max(self._longest_gap, began.steady - self._last_step),
            began.steady,
        )

    def report_if_changed(self) -> None:
        """Report if the status is new or a report is due."""
        if self._supervisor.decision.status is not self._reported or time.monotonic() - self._since > PERIOD:
            self.report()

    def report(self) -> None:
        """Publish the status and the diagnostics, and log what is new in them."""
        decision, node = self._supervisor.decision, self._node
        self._status.publish(String(data=decision.status.value))
        level, reason = DiagnosticStatus.OK, decision.reason
        if decision.status not in EXPECTED:
            level = DiagnosticStatus.ERROR if decision.status.holds else DiagnosticStatus.WARN
        if decision.status in SILENT_TOPICS:
            topic, type_name = SILENT_TOPICS[decision.status]
            reason += f" In the graph, {topics.why_silent(node, topic, [type_name])}."
        summary = f"{decision.status}: {reason}" if reason else decision.status.value
        if summary != self._logged:
            # rclpy ties a severity to each line that logs.
            if level == DiagnosticStatus.OK:
                node.get_logger().info(summary)
            else:
                node.get_logger().warning(summary)
        if self._diagnostics.get_subscription_count():
            values = [KeyValue(key=key, value=value) for key, value in self._values().items()]
            name = node.get_fully_qualified_name()
            message = DiagnosticArray(
                status=[DiagnosticStatus(level=level, name=name, message=summary, values=values)]
            )
            message.header.stamp = node.get_clock().now().to_msg()
            self._diagnostics.publish(message)
        self._reported, self._logged = decision.status, summary
        self._since, self._durations, self._longest_gap = time.monotonic(), [], 0.0

    def _values(self) -> dict[str, str]:
        supervisor, now = self._supervisor, Instant(self._node.now(), time.monotonic())
        steps = len(self._durations)
        numbers = {
            "odom_age_s": now.ros - supervisor.senses.odometry.time,
            "scan_age_s": now.ros - supervisor.senses.scan.time,
            "rate_hz": steps / (now.steady - self._since) if steps > 1 else None,
            "step_time_ms": 1e3 * sum(self._durations) / steps if steps else None,
            "longest_step_ms": 1e3 * max(self._durations) if steps else None,
            "longest_gap_ms": 1e3 * self._longest_gap if steps else None,
            "rollouts": supervisor.rollouts,
            "latency_s": supervisor.controller.latency if supervisor.controller else None,
            "familiarity": supervisor.decision.familiarity,
            "progress": supervisor.decision.progress,
        }
        known = {
            key: f"{value:.5g}"
            for key, value in numbers.items()
            if value is not None and math.isfinite(value)
        }
        wiring = {
            "teleop": "multiplexed" if supervisor.multiplexed else "relayed",
            "rivals": ", ".join(rivals(self._node)),
        }
        return {"status": supervisor.decision.status.value} | known | wiring
