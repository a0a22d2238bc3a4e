"""`controller_node`: carries messages to the `Supervisor`, and its commands to the base."""

import os
import sys
import time
from functools import partial
from typing import Any

from rclpy.duration import Duration
from std_msgs.msg import Bool, Empty, UInt8MultiArray

from dmpl_ros.control.decision import Status
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import GRAPH_PERIOD, DmplNode, run
from dmpl_ros.nodes.commands import CommandOutput
from dmpl_ros.nodes.errands import Errands
from dmpl_ros.nodes.reporting import Reporter
from dmpl_ros.nodes.sensors import Sensors
from dmpl_ros.nodes.subscriptions import polled_subscription, take
from dmpl_ros.nodes.views import DrivingViews, warm_up_views
from dmpl_ros.serving.loader import ModelLoader
from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.settings.nodes import NODE_SETTINGS, CommandSettings, SupervisorSettings
from dmpl_ros.settings.schema import declarations
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.command import Command
from dmpl_ros.supervision.pacing import Pacing
from dmpl_ros.supervision.person import Wiring
from dmpl_ros.supervision.supervisor import Supervisor

# Simulated time may crawl or stall; the node still looks at it this often.
LONGEST_SLEEP = 0.1
SHORTEST_SLEEP = 0.005
HEARTBEAT_GAP = 0.07
_HEARTBEATS = {value: Bool(data=value) for value in (False, True)}


class ControllerNode(DmplNode):
    """Steps at a fixed rate, in one thread. Another prepares each new model."""

    def __init__(self) -> None:
        super().__init__("controller_node", *NODE_SETTINGS["controller_node"], writable=("speed_limit",))
        settings = SupervisorSettings.pick(self.values)
        ControllerSettings.pick(self.values)  # Refuse bad values now, not when a model arrives.
        self._simulated_time = self.get_parameter("use_sim_time").value
        self._supervisor = Supervisor(settings, self._simulated_time)
        self._pilot, self._odometry = self._supervisor.pilot, self._supervisor.pilot.senses.odometry
        self._pacing = Pacing(settings.rate)
        self._sensors = Sensors(self, settings, self._pilot.senses, self._hear_odometry)
        self._reporter = Reporter(self, self._supervisor, self._sensors.explain)
        self._views = DrivingViews(self, self._supervisor)
        self._output = CommandOutput(self, CommandSettings.pick(self.values))
        self._listen_to_people(settings.multiplexed_teleop)

        self._heartbeat = self.create_publisher(Bool, topics.HEARTBEAT, topics.LATCHED_QOS)
        self._heartbeat.publish(_HEARTBEATS[False])
        self._watchdog = polled_subscription(self, Empty, topics.WATCHDOG, topics.SENSOR_QOS)
        self._was_commanding = self._is_watched = False
        self._timer = self.every(self._pacing.period, self._step)
        # Housekeeping follows a step instead, so that it never holds one up.
        self.destroy_timer(self.graph_timer)
        self._looked = self._beaten = 0.0

        names = {each.name for each in declarations(ControllerSettings)}.intersection(self.values)
        self._loader = ModelLoader(self._pilot, {name: self.values[name] for name in names}, warm_up_views)
        self._models = polled_subscription(self, UInt8MultiArray, topics.MODEL, topics.LATCHED_QOS)
        self._errands = Errands(self, self._supervisor)
        self._nav2 = None
        if topics.message_class("nav2_msgs/action/NavigateToPose"):
            from dmpl_ros.nodes.nav2 import Nav2Interface

            self._nav2 = Nav2Interface(self, self._supervisor, self._errands, self._catch_up)
        for action in (self.start, self.stop, self.reset, self.clear_obstacles, self.end_wait):
            self.offer(action.__name__, action)
        self.on_parameter(
            "speed_limit",
            lambda value: self._pilot.limit_speed(SupervisorSettings(speed_limit=value).speed_limit),
        )
        self.watch_graph()

    def watch_graph(self) -> None:
        """Follow the graph, and publish what is only for people to look at."""
        super().watch_graph()
        self._sensors.report_publishers()
        controller = self._pilot.controller
        self._output.refresh(controller.model.response.wheelbase if controller else None)
        self._supervisor.objection = self._output.objection
        # A watchdog that we have discovered may not have discovered us; an acknowledgement shows that it has.
        self._is_watched = self._heartbeat.get_subscription_count() > 0 and (
            self._is_watched or self._heartbeat.wait_for_all_acked(Duration(nanoseconds=1))
        )
        self._views.publish()
        self._errands.report_progress()
        if self._nav2:
            self._nav2.publish_feedback()

    def close(self) -> None:
        """Stop the base, unless it was already left to others."""
        if self._supervisor.commanding:
            self._output.stop_for_good(self._odometry.clock_lead)
            self._heartbeat.publish(_HEARTBEATS[False])
        self._supervisor.hold("The node is ending.")
        self._errands.dispatcher.review()
        self._reporter.report()

    def start(self) -> str:
        """Begin a run, or go on with one."""
        self._supervisor.start(self._catch_up())
        self._step(forced=True)
        return self._supervisor.start_reply()

    def stop(self) -> str:
        """Stand still until started again."""
        self._catch_up()  # An errand that was asked for just before must not begin just after.
        self._send(self._supervisor.stop())
        return "Stopped."

    def reset(self) -> str:
        """Stop, and drop the run's progress."""
        self.stop()
        self._pilot.reset()
        return "Stopped. The next start begins a new run, and lays an anchored route where the robot stands."

    def clear_obstacles(self) -> str:
        """Forget the obstacles that are remembered."""
        self._pilot.require_controller().clear_obstacles()
        return "The obstacles are forgotten. Those that the lidar can see come back with the next scan."

    def end_wait(self) -> str:
        """Go on from a place."""
        self._pilot.require_controller().end_wait()
        return "The wait has ended."

    def _listen_to_people(self, multiplexed: str) -> None:
        """Subscribe once to each teleop topic. `cmd_vel` itself is heard by the output."""
        heard = {self.resolve_topic_name("cmd_vel")}
        for topic, wiring in ((multiplexed, Wiring.MULTIPLEXED), ("cmd_vel_teleop", Wiring.RELAYED)):
            if topic and (name := self.resolve_topic_name(topic)) not in heard:
                heard.add(name)
                self.follow(
                    topic, topics.TELEOP_TYPES, partial(self._hear_teleop, wiring), depth=20, lossless=True
                )

    def _instant(self) -> Instant:
        return Instant(self.now(), time.monotonic())

    def _pace(self, now: Instant) -> float:
        return now.ros if self._simulated_time else now.steady

    def _hear_odometry(self, message: Any) -> None:
        now = self._instant()
        self._odometry.hear(message, now)
        if self._pacing.hear_odometry(self._pace(now)):
            self._step(forced=True)

    def _hear_teleop(self, wiring: Wiring, message: Any, _: str) -> None:
        self._send(self._supervisor.hear_person(Command.from_message(message), wiring, self._instant()))

    def _catch_up(self) -> Instant:
        """Take in all that does not wake the node, and give the present instant."""
        now = self._instant()
        for command in list(self._output.commands_of_others()):
            self._send(self._supervisor.hear_person(command, Wiring.DIRECT, now))
        if list(take(self._watchdog)) and self._is_watched:
            self._supervisor.watchdog_heard = now.steady
        for message, _, _ in take(self._models):
            self._loader.offer(bytes(message.data), message.layout.dim[0].label if message.layout.dim else "")
        if not self._pilot.on_errand and self._loader.deliver():  # An errand keeps its model.
            self._reporter.report_model()
        self._sensors.poll(now)
        self._errands.poll(now)
        if self._nav2:
            self._nav2.poll()
        return now

    def _step(self, forced: bool = False) -> None:
        now = self._catch_up()
        due = forced or self._pacing.wait(self._pace(now)) < SHORTEST_SLEEP
        self._send(self._supervisor.step(now, due))
        if due:
            self._pacing.stepped(self._pace(now))
            duration = time.monotonic() - now.steady
            if self._supervisor.decision.status is Status.DRIVING:
                self._pilot.budget(duration / self._pacing.period)
            self._reporter.count_step(now, duration)
        if now.steady - self._looked > GRAPH_PERIOD:
            self._looked = now.steady
            self.watch_graph()
        wait = self._pacing.wait(self._pace(self._instant()))
        self._timer.timer_period_ns = int(1e9 * min(max(wait, SHORTEST_SLEEP), LONGEST_SLEEP))
        self._timer.reset()

    def _send(self, command: Command | None) -> None:
        commanding = self._supervisor.commanding
        if commanding and not self._was_commanding:  # Arm the watchdog before the base can move.
            self._heartbeat.publish(_HEARTBEATS[True])
        if command is not None:
            self._output.send(command, self._odometry.base_frame, self._odometry.clock_lead)
        if self._was_commanding and (not commanding or time.monotonic() - self._beaten > HEARTBEAT_GAP):
            self._beaten = time.monotonic()
            self._heartbeat.publish(_HEARTBEATS[commanding])
        self._was_commanding = commanding
        self._errands.dispatcher.review()
        self._reporter.report_if_changed()


def main() -> int:
    """Run the node."""
    # A step lets go of the interpreter lock many times, and must get it back quickly from the other thread.
    sys.setswitchinterval(2e-4)
    # Frozen or killed while it holds a lock in Fast DDS's shared memory, this process would keep
    # the watchdog's zero from the base for a second.
    os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
    return run(ControllerNode)
