"""`controller_node`: carries messages to the `Supervisor`, and its commands to the base."""

import gc
import os
import sys
import time
from queue import SimpleQueue
from threading import Thread
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool, UInt8MultiArray

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Status
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Twist
from dmpl_ros.model.model import Model
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import GRAPH_PERIOD, DmplNode, run
from dmpl_ros.nodes.commands import CommandOutput, is_multiplexed
from dmpl_ros.nodes.reporting import Reporter
from dmpl_ros.nodes.views import DrivingViews, warm_up_views
from dmpl_ros.recordings import messages
from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.settings.nodes import NODE_SETTINGS, CommandSettings, SupervisorSettings
from dmpl_ros.settings.schema import declarations
from dmpl_ros.supervision.pacing import Pacing
from dmpl_ros.supervision.senses import Instant
from dmpl_ros.supervision.supervisor import Supervisor

# Simulated time may crawl or stall; the node still looks at it this often.
LONGEST_SLEEP = 0.1
SHORTEST_SLEEP = 0.005
HEARTBEAT_GAP = 0.07
_HEARTBEATS = {value: Bool(data=value) for value in (False, True)}


class ControllerNode(DmplNode):
    """Steps at a fixed rate, in one thread. Another prepares each new model."""

    def __init__(self) -> None:
        super().__init__("controller_node", *NODE_SETTINGS["controller_node"])
        settings = SupervisorSettings.pick(self.values)
        ControllerSettings.pick(self.values)  # Refuse bad values now, not when a model arrives.
        self._simulated_time = self.get_parameter("use_sim_time").value
        self._supervisor = Supervisor(settings, self._simulated_time)
        self._pacing = Pacing(settings.rate)
        self._reporter = Reporter(self, self._supervisor)
        self._views = DrivingViews(self, self._supervisor)
        self._output = CommandOutput(self, CommandSettings.pick(self.values), self._hear_rival)
        self._supervisor.objection = self._output.objection
        self._heartbeat = self.create_publisher(Bool, topics.HEARTBEAT, topics.LATCHED_QOS)
        self._heartbeat.publish(_HEARTBEATS[False])
        self._was_commanding = False
        self._timer = self.every(self._pacing.period, self._step)
        # Housekeeping follows a step instead, so that it never holds one up.
        self.destroy_timer(self.graph_timer)
        self._looked = self._beaten = 0.0

        self._arrived: SimpleQueue[bytes] = SimpleQueue()
        self._prepared: SimpleQueue[Controller] = SimpleQueue()
        Thread(target=self._prepare_models, daemon=True).start()
        self._scans = topics.PolledSubscription(self, LaserScan, "scan")
        self._subscribe()
        self.offer("start", self._start)
        self.offer("stop", self._stop)

    def _subscribe(self) -> None:
        senses, listen = self._supervisor.senses, self.create_subscription
        listen(
            UInt8MultiArray,
            topics.MODEL,
            lambda each: self._arrived.put(bytes(each.data)),
            topics.LATCHED_QOS,
        )
        listen(Odometry, "odom", self._hear_odometry, topics.SENSOR_QOS)
        self.follow("vehicles", [topics.MARKERS], lambda each, _: senses.hear_vehicles(each, self._instant()))
        self.follow(
            "pose",
            topics.LOCALISER_TYPES,
            lambda each, _: senses.hear_localiser(each),
            lossless=True,
            latched=True,
        )
        # A teleop that publishes cmd_vel itself is heard as a rival.
        if self.resolve_topic_name("cmd_vel_teleop") != self.resolve_topic_name("cmd_vel"):
            self.follow("cmd_vel_teleop", topics.TWIST_TYPES, self._hear_teleop, depth=5, lossless=True)
        topics.subscribe_static_transforms(self, senses.hear_transforms)

    def watch_graph(self) -> None:
        """Follow the graph, and publish what is only for people to look at."""
        super().watch_graph()
        self._output.refresh()
        self._supervisor.objection = self._output.objection
        self._supervisor.multiplexed = is_multiplexed(self)
        # A watchdog that we have discovered may not have discovered us; an acknowledgement shows that it has.
        self._supervisor.watched = self._heartbeat.get_subscription_count() > 0 and (
            self._supervisor.watched or self._heartbeat.wait_for_all_acked(Duration(nanoseconds=1))
        )
        self._views.publish()

    def close(self) -> None:
        """Stop the base, unless it was already left to others."""
        if self._supervisor.commanding:
            self._output.stop_for_good()
            self._heartbeat.publish(_HEARTBEATS[False])
        self._supervisor.stop("The node is ending.")
        self._reporter.report()

    def _instant(self) -> Instant:
        return Instant(self.now(), time.monotonic())

    def _pace(self, now: Instant) -> float:
        return now.ros if self._simulated_time else now.steady

    def _hear_odometry(self, message: Odometry) -> None:
        now = self._instant()
        self._supervisor.senses.hear_odometry(message, now)
        if self._pacing.hear_odometry(self._pace(now)):
            self._step(forced=True)

    def _hear_teleop(self, message: Any, _: str) -> None:
        self._send(self._supervisor.hear_teleop(messages.twist(message), self._instant()))

    def _hear_rival(self, command: Twist) -> None:
        self._send(self._supervisor.hear_rival(command, self._instant()))

    def _step(self, forced: bool = False) -> None:
        now, supervisor = self._instant(), self._supervisor
        if taken := self._scans.take():
            waited = min(max(taken[1], 0.0), LONGEST_SLEEP)  # Not every middleware stamps arrivals.
            supervisor.senses.hear_scan(taken[0], Instant(now.ros - waited, now.steady - waited))
        due = forced or self._pacing.wait(self._pace(now)) < SHORTEST_SLEEP
        self._send(supervisor.step(now, due))
        if due:
            self._pacing.stepped(self._pace(now))
            duration = time.monotonic() - now.steady
            supervisor.budget(duration / self._pacing.period)
            self._reporter.count_step(now, duration)
        if not self._prepared.empty():
            supervisor.adopt(self._prepared.get())
        if now.steady - self._looked > GRAPH_PERIOD:
            self._looked = now.steady
            self.watch_graph()
        wait = self._pacing.wait(self._pace(self._instant()))
        self._timer.timer_period_ns = int(1e9 * min(max(wait, SHORTEST_SLEEP), LONGEST_SLEEP))
        self._timer.reset()

    def _send(self, command: Twist | None) -> None:
        commanding = self._supervisor.commanding
        if commanding and not self._was_commanding:  # Arm the watchdog before the base can move.
            self._heartbeat.publish(_HEARTBEATS[True])
        self._output.send(command, self._supervisor.senses.base_frame)
        if self._was_commanding and (not commanding or time.monotonic() - self._beaten > HEARTBEAT_GAP):
            self._beaten = time.monotonic()
            self._heartbeat.publish(_HEARTBEATS[commanding])
        self._was_commanding = commanding
        self._reporter.report_if_changed()

    def _start(self) -> str:
        self._supervisor.start()
        self._step(forced=True)
        decision = self._supervisor.decision
        if self._supervisor.held:
            raise DmplError(f"{decision.status}: {decision.reason}")
        if decision.status is Status.DRIVING:
            return "Driving."
        return f"Started, and will drive once this has cleared: {decision.reason}"

    def _stop(self) -> str:
        self._send(self._supervisor.stop())
        return "Stopped."

    def _prepare_models(self) -> None:
        names = {each.name for each in declarations(ControllerSettings)}
        settings = {name: value for name, value in self.values.items() if name in names}
        current = b""
        while True:
            content = self._arrived.get()
            if content == current:  # The server has restarted, or the link has come back.
                continue
            self._supervisor.model_problem = (
                "The model is being prepared. The first time, that takes a while."
            )
            try:
                controller = Controller(Model.from_bytes(content), **settings)
                controller.warm_up()
                warm_up_views(controller.model)
            except Exception as error:  # Whatever a model or its feature set does, the last one drives on.
                self._supervisor.model_problem = f"The model was refused: {error}"
                self.get_logger().error(self._supervisor.model_problem)
                continue
            gc.freeze()  # A full collection over numba's objects would take longer than a step.
            current = content
            self._prepared.put(controller)
            self.get_logger().info(f"Loaded a {controller.model.features.name} model.")


def main() -> int:
    """Run the node."""
    # A step lets go of the interpreter lock many times, and must get it back quickly from the other thread.
    sys.setswitchinterval(2e-4)
    # Frozen or killed while it holds a lock in Fast DDS's shared memory, this process would keep
    # the watchdog's zero from the base for a second.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    return run(ControllerNode)
