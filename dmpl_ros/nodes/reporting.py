"""How the controller node explains itself: the status topic, the log and standard diagnostics."""

import time
from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import String

from dmpl_ros.control.decision import Status
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.health import EXPECTED, StepTimes, figures, is_trouble
from dmpl_ros.supervision.supervisor import Supervisor

PERIOD = 1.0


def key_values(pairs: Iterable[tuple[str, str]]) -> list[KeyValue]:
    """Give the values of a DiagnosticStatus."""
    return [KeyValue(key=key, value=value) for key, value in pairs]


class Reporter:
    """Reports at once when the status changes, and every `PERIOD` besides.

    Args:
        explain: Gives what the graph adds to a status's reason.
    """

    def __init__(self, node: DmplNode, supervisor: Supervisor, explain: Callable[[Status], str]) -> None:
        self._node, self._supervisor, self._explain = node, supervisor, explain
        self._status = node.create_publisher(String, topics.STATUS, topics.LATCHED_QOS)
        self._loaded = node.create_publisher(DiagnosticStatus, topics.LOADED, topics.LATCHED_QOS)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._reported: Status | None = None
        self._logged = ("", False)
        self._changed = time.monotonic()
        self._times = StepTimes(self._changed)

    def count_step(self, began: Instant, duration: float) -> None:
        """Note a step's timing."""
        self._times.count(began.steady, duration)

    def report_model(self) -> None:
        """Say which model has been loaded, or why the newest was refused."""
        pilot = self._supervisor.pilot
        if pilot.model_refusal or pilot.controller is None:
            self._node.get_logger().error(pilot.model_refusal)
            return
        kind = pilot.controller.model.features.name
        places = key_values(("place", name) for name in pilot.controller.model.places)
        self._loaded.publish(DiagnosticStatus(name=pilot.model_name, message=kind, values=places))
        self._node.get_logger().info(f"Loaded the {kind} model {pilot.model_name}.")

    def report_if_changed(self) -> None:
        """Report if the status is new or a report is due."""
        if (
            self._supervisor.decision.status is not self._reported
            or time.monotonic() - self._times.since > PERIOD
        ):
            self.report()

    def report(self) -> None:
        """Publish the status and the diagnostics, and log what is new in them."""
        status, node, now = self._supervisor.decision.status, self._node, time.monotonic()
        self._status.publish(String(data=status.value))
        if status is not self._reported:
            self._changed = now
        reason = self._supervisor.reason + self._explain(status)
        summary = f"{status}: {reason}" if reason else status.value
        trouble = is_trouble(self._supervisor, now - self._changed)
        if (summary, trouble) != self._logged:
            # rclpy ties a severity to each line that logs.
            if trouble:
                node.get_logger().warning(summary)
            else:
                node.get_logger().info(summary)
        if self._diagnostics.get_subscription_count():
            alarm = DiagnosticStatus.ERROR if status.holds else DiagnosticStatus.WARN
            entry = DiagnosticStatus(
                level=DiagnosticStatus.OK if status in EXPECTED else alarm,
                name=node.get_fully_qualified_name(),
                message=summary,
                values=key_values(figures(self._supervisor, self._times, Instant(node.now(), now)).items()),
            )
            self._diagnostics.publish(DiagnosticArray(header=node.header(""), status=[entry]))
        self._reported, self._logged = status, (summary, trouble)
        self._times.restart(now)
