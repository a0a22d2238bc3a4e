"""`simulator_node`: the built-in simulator as a ROS robot, with a scripted person at the teleop."""

import math
import time
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.client import Client
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from dmpl_ros.errors import DmplError
from dmpl_ros.lidar import Mount
from dmpl_ros.nodes import conversions, topics
from dmpl_ros.nodes.base import DmplNode, run
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.nodes.simulator_scenes import make_stage
from dmpl_ros.recordings import messages
from dmpl_ros.settings.nodes import NODE_SETTINGS, SimulatorSettings

RECORDER_PATIENCE = 60.0
SETTLING = 0.5
SCAN_RATE = 10.0


class SimulatorNode(DmplNode):
    """With `use_sim_time` it is the source of `/clock`; otherwise it runs on the wall clock."""

    def __init__(self) -> None:
        super().__init__("simulator_node", *NODE_SETTINGS["simulator_node"])
        settings = self._settings = SimulatorSettings.pick(self.values)
        self._stage = make_stage(self.values)
        # Compile now, so that no sensor falls silent later.
        rehearsal = make_stage(self.values)
        rehearsal.command(rehearsal.teach(rehearsal) or (0.0, 0.0))
        rehearsal.advance(0.01)
        self._outcome = rehearsal.outcome

        simulated = self.get_parameter("use_sim_time").value
        self._clock_out = self.create_publisher(Clock, "/clock", 10) if simulated else None
        self._time, self._ticks, self._advanced = 1.0, 0, time.monotonic()
        self._odometry = self.create_publisher(Odometry, "odom", 10)
        self._truth = self.create_publisher(Odometry, "ground_truth", 10)
        self._state = self.create_publisher(String, "~/state", topics.LATCHED_QOS)
        self._state.publish(String(data=self._outcome))
        self._surroundings = (
            self.create_publisher(MarkerArray, "vehicles", 10)
            if self._stage.track
            else self.create_publisher(LaserScan, "scan", topics.SENSOR_QOS)
        )
        self._scan_frame = "scanner" if any(self._stage.robot.mount) else conversions.BASE_FRAME
        self._transforms = self._advertise_transforms()
        self._command_type = TwistStamped if settings.stamped else Twist
        self.create_subscription(self._command_type, "cmd_vel", self._hear_command, 10)
        self._script = self._lessons() if settings.lessons else None
        self.offer("reset", self._reset)
        self.every(1 / settings.odom_rate / (settings.real_time_factor if simulated else 1), self._tick)

    def _advertise_transforms(self) -> Any:
        """Publish the lidar's mount, and give a publisher for the robot's pose, if tf2_msgs is there."""
        kind = topics.message_class("tf2_msgs/msg/TFMessage")
        if kind is None:
            return None
        if self._scan_frame != conversions.BASE_FRAME:
            header = Header(frame_id=conversions.BASE_FRAME)
            mount = conversions.transform_message(self._scan_frame, self._stage.robot.mount, header)
            self.create_publisher(kind, "tf_static", topics.LATCHED_QOS).publish(kind(transforms=[mount]))
        return self.create_publisher(kind, "tf", 10)

    def _reset(self) -> str:
        if self._script:
            raise DmplError("a scripted lesson is under way")
        self._stage = make_stage(self.values)
        return "The robot is back at the start."

    def _hear_command(self, message: Any) -> None:
        command = messages.velocity(message)
        if self._script is None and math.isfinite(sum(command)):
            self._catch_up()
            self._stage.command(command)

    def _catch_up(self) -> None:
        if not self._clock_out:
            before, self._advanced = self._advanced, time.monotonic()
            self._stage.advance(self._advanced - before)

    def _tick(self) -> None:
        self._catch_up()
        stamp = self.get_clock().now().to_msg()
        if self._clock_out:
            self._stage.advance(1 / self._settings.odom_rate)
            self._time += 1 / self._settings.odom_rate
            stamp = Time(nanoseconds=round(1e9 * self._time)).to_msg()
            self._clock_out.publish(Clock(clock=stamp))
        self._publish_sensors(Header(stamp=stamp, frame_id="odom"))
        if self._stage.outcome not in (self._outcome, "running") or self._stage.set_off is None:
            self._report(self._stage.outcome)
        if self._script:
            next(self._script)

    def _report(self, outcome: str) -> None:
        if outcome != self._outcome:
            self._outcome = outcome
            self._state.publish(String(data=outcome))
            self.get_logger().info(f"State: {outcome}.")

    def _publish_sensors(self, header: Header) -> None:
        stage, robot, settings = self._stage, self._stage.robot, self._settings
        self._ticks += 1
        if stage.track:
            cars = stage.track.vehicles(stage.traffic_time)
            self._surroundings.publish(conversions.vehicle_markers(cars, header))
        elif self._ticks % math.ceil(settings.odom_rate / (robot.settings.scan_rate or SCAN_RATE)) == 0:
            scan_header = Header(stamp=header.stamp, frame_id=self._scan_frame)
            self._surroundings.publish(conversions.scan_message(robot, scan_header))
        self._odometry.publish(conversions.odometry_message(robot, header))
        if self._truth.get_subscription_count():
            truth = conversions.odometry_message(robot, Header(stamp=header.stamp, frame_id="world"))
            truth.pose.pose = conversions.pose_message(robot.pose)
            self._truth.publish(truth)
        if self._transforms and self._transforms.get_subscription_count():
            placed = Mount(*robot.odometry[:2], yaw=robot.odometry[2])
            transform = conversions.transform_message(conversions.BASE_FRAME, placed, header)
            self._transforms.publish(self._transforms.msg_type(transforms=[transform]))

    def _lessons(self) -> Iterator[None]:
        """Act as a person who works the recorder and the teleop, one tick for each yield, and then end."""
        teleop = self.create_publisher(self._command_type, "cmd_vel_teleop", 10)
        start, stop, discard = (
            self.create_client(Trigger, f"recorder_node/{each}") for each in ("start", "stop", "discard")
        )
        inputs = (teleop, self._odometry, self._surroundings)
        deadline = time.monotonic() + RECORDER_PATIENCE
        while not (
            all(client.service_is_ready() for client in (start, stop, discard))
            and all(self._is_recorded(each.topic_name) for each in inputs)
        ):
            if time.monotonic() > deadline:
                raise DmplError("lessons need a recorder_node that hears this simulator")
            yield
        for lesson in range(self._settings.lessons):
            stage = self._stage = make_stage(self.values, lesson)
            yield from self._pause()
            yield from self._press(start)
            yield from self._pause()
            while (command := stage.teach(stage)) is not None:
                stage.command(command)
                teleop.publish(command_message(self._command_type, command, self))
                yield
            yield from self._press(discard if stage.robot.collided else stop)
            self.get_logger().info(f"Scripted lesson {lesson + 1} of {self._settings.lessons} is over.")
        raise SystemExit(0)

    def _is_recorded(self, topic: str) -> bool:
        return any(each.node_name == "recorder_node" for each in self.get_subscriptions_info_by_topic(topic))

    def _pause(self) -> Iterator[None]:
        for _ in range(math.ceil(SETTLING * self._settings.odom_rate)):
            yield

    def _press(self, button: Client) -> Iterator[None]:
        call = button.call_async(Trigger.Request())
        while not call.done():
            yield
        if not call.result().success:
            raise DmplError(f"{button.srv_name}: {call.result().message}")


def main() -> int:
    """Run the node."""
    return run(SimulatorNode)
