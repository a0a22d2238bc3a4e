"""Real node processes around a simulated robot that can be made to fail. Benchmarks and tests share it."""

import math
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist
from nav_msgs.msg import Odometry
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, String

from dmpl_ros import Status, fit
from dmpl_ros.lidar import Lidar, Mount
from dmpl_ros.nodes import conversions
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.nodes.topics import LATCHED_QOS, SENSOR_QOS, STATUS
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from dmpl_ros.supervision.command import Command

TICK = 0.05
RADIUS = 1.5
LOOP = ((2 * math.pi * RADIUS, 2 * math.pi),)
ROOM = World(walls=np.array([(-6, -6, 9, -6), (9, -6, 9, 9), (9, 9, -6, 9), (-6, 9, -6, -6)], float))
# Out to 1 m on the left, and back.
DETOUR = ((0.96, 1.2), (1.92, -2.4), (0.96, 1.2), (0.3, 0.0))
STOP = (0.0, 0.0)
FIRST_COMPILATION = 300.0


def save_model(path, route=LOOP, frame="odom", lidar=Lidar("base_link", Mount())):  # noqa: B008
    """Fit one scripted drive of `route`, by default as if a lidar had been recorded too."""
    fit([replace(each, frame=frame, lidar=lidar) for each in teach_route(route, speed=0.5)]).save(path)
    return path


def log_compilation(sandbox):
    """Make the sandbox's next processes print a line whenever numba compiles or loads a function."""
    sandbox.environment |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}


def compiled_while_driving(sandbox, controller):
    """Give the lines of that kind that a controller has printed since it first drove."""
    before, driving, after = sandbox.output(controller).partition("controller_node]: driving")
    assert driving and "[cache]" in before
    return [line for line in after.splitlines() if "[cache]" in line]


def share_checkout(sandbox):
    """Let the sandbox's processes import `benchmarks`, and the tests' `support`."""
    root = Path(__file__).parents[1]
    paths = [str(root), str(root / "test"), sandbox.environment.get("PYTHONPATH")]
    sandbox.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def _speed_and_turn(message):
    command = Command.from_message(message)
    return command.vx, command.w


class LiveRobot:
    """A base that holds its last command for ever, with best-effort sensors. It runs in the sandbox's thread.

    Attributes:
        commands: The (steady time, message) of each command that it was sent.
        trail: Its true pose at each tick since it was put down.
        tamper: For `odom`, `scan`, `pose` or `cmd_vel`, what alters each message on its way. False drops it.
        clock: Simulated time, or None to use the wall clock.
        clock_rate: How fast simulated time runs.
    """

    def __init__(
        self,
        sandbox,
        command_type=Twist,
        simulated_time=False,
        odom_every=1,
        speed_up=1,
        scan_topic="scan",
        **settings,
    ):
        self._node, self._odom_every, self._settings = (
            sandbox.node,
            odom_every,
            RobotSettings(**{"random_drift": 0} | settings),
        )
        self._lock = RLock()
        self.commands, self.tamper = [], {}
        self.clock, self.clock_rate = (100.0 if simulated_time else None), 1.0
        self.scan_frame, self.localiser_frame = "base_link", ""
        self.stuck = False
        self.place((0.0, 0.0, 0.0))
        self.body.advance(TICK)
        self.body.ranges()
        self._ticks, self._ticked = 0, time.monotonic()
        self._publishers = {
            "odom": self._node.create_publisher(Odometry, "odom", SENSOR_QOS),
            "pose": self._node.create_publisher(PoseWithCovarianceStamped, "pose", LATCHED_QOS),
            "/clock": self._node.create_publisher(Clock, "/clock", 10),
        }
        if scan_topic:
            self._publishers["scan"] = self._node.create_publisher(LaserScan, scan_topic, SENSOR_QOS)
        self.listen(command_type)
        self._node.create_timer(TICK / speed_up, self._tick)

    def listen(self, command_type):
        """Subscribe to `cmd_vel`."""
        self.subscription = self._node.create_subscription(command_type, "cmd_vel", self._obey, 50)

    def place(self, pose, world=ROOM):
        """Put the robot down at rest."""
        with self._lock:
            self.body, self.travelled, self.trail = SimulatedRobot(pose, world, self._settings), 0.0, []

    def shift_odometry(self, dx, dy):
        """Make the odometry wrong by this much more."""
        with self._lock:
            x, y, yaw = self.body.odometry
            self.body.odometry = (x + dx, y + dy, yaw)

    @property
    def command(self):
        """The command that the base is holding."""
        return _speed_and_turn(self.commands[-1][1]) if self.commands else STOP

    def _obey(self, message):
        if self.tamper.get("cmd_vel", bool)(message) is False:
            return
        self.commands.append((time.monotonic(), message))
        command = Command() if self.stuck else Command.from_message(message)
        self.body.command(command[:3], command.steering)

    def _tick(self):
        with self._lock:
            before, self._ticked, self._ticks = self._ticked, time.monotonic(), self._ticks + 1
            stamp, duration = self._node.get_clock().now().to_msg(), self._ticked - before
            if self.clock is not None:
                self.clock, duration = self.clock + TICK * self.clock_rate, TICK
                stamp = Time(nanoseconds=round(1e9 * self.clock)).to_msg()
                self._publishers["/clock"].publish(Clock(clock=stamp))
            self.body.advance(duration)
            self.travelled += abs(self.body.twist[0]) * duration
            self.trail.append(self.body.pose)
            if self._ticks % 2 == 0:
                self._publish(
                    "scan", conversions.scan_message(self.body, Header(frame_id=self.scan_frame)), stamp
                )
            if self._ticks % self._odom_every == 0:
                self._publish("odom", conversions.odometry_message(self.body, Header(frame_id="odom")), stamp)
            if self._ticks % 10 == 0 and self.localiser_frame:
                fix = PoseWithCovarianceStamped(header=Header(frame_id=self.localiser_frame))
                fix.pose.pose = conversions.pose_message(self.body.pose)
                self._publish("pose", fix, stamp)

    def _publish(self, topic, message, stamp):
        message.header.stamp.sec, message.header.stamp.nanosec = stamp.sec, stamp.nanosec
        if self.tamper.get(topic, lambda _: True)(message) is not False and topic in self._publishers:
            self._publishers[topic].publish(message)


class Rig:
    """A reward server, a controller and a watchdog that drive `robot`."""

    def __init__(self, sandbox, robot, model=None, executable="testbed.faulty_controller", **parameters):
        self.sandbox, self.robot, self.wait_for = sandbox, robot, sandbox.wait_for
        share_checkout(sandbox)
        self._executable, self.parameters = (
            executable,
            {"use_sim_time": robot.clock is not None, "require_watchdog": True} | parameters,
        )
        self.statuses = sandbox.listen(String, STATUS, LATCHED_QOS)
        self.reports = sandbox.listen(DiagnosticArray, "/diagnostics")
        self._teleop = sandbox.node.create_publisher(Twist, "cmd_vel_teleop", 10)
        self.server = model and sandbox.start("reward_server", model=model)
        self._start_watchdog()
        self.controller = sandbox.start(executable, **self.parameters)

    def _start_watchdog(self):
        shared = {
            key: self.parameters[key] for key in ("use_sim_time", "params_file") if key in self.parameters
        }
        self.watchdog = self.sandbox.start("watchdog", **shared)

    @property
    def status(self):
        """The controller's latest status."""
        return Status(self.statuses[-1].data) if self.statuses else None

    def report(self):
        """Wait for the next diagnostics, and give their values with the `message`."""
        count = len(self.reports)
        self.wait_for(lambda: len(self.reports) > count, "diagnostics")
        (status,) = self.reports[-1].status
        return {"message": status.message} | {each.key: each.value for each in status.values}

    def expect(self, status):
        """Wait for a status."""
        self.wait_until_loaded(lambda: self.status is status)
        self.wait_for(lambda: self.status is status, f"the status {status}")

    def wait_until_loaded(self, already=bool):
        """Wait for the controller's first model, which may need compiling, or for `already` to be true."""

        def is_loaded():
            return already() or "Loaded" in self.sandbox.output(self.controller)

        self.wait_for(is_loaded, "the model", FIRST_COMPILATION)

    def start(self):
        """Call the start service, and give its reply."""
        return self.sandbox.call("controller_node/start")

    def teleop(self, command):
        """Publish one command as a person would."""
        self.wait_for(self._teleop.get_subscription_count, "a listener to the teleop")
        self._teleop.publish(command_message(Twist, command, self.sandbox.node))

    def drive(self):
        """Bring the robot up to speed, with a new controller process if the last has ended."""
        if self.controller.poll() is not None:
            # The graph lists a killed process's services for a while, so a call might go there.
            self.controller = self.sandbox.start(self._executable, **self.parameters, autostart=True)
            self.wait_for(
                lambda: self.status is Status.DRIVING and self.robot.command != STOP,
                "a new run",
                FIRST_COMPILATION,
            )

        def is_moving():
            if self.status and self.status.holds:
                self.start()
            return self.status is Status.DRIVING and self.robot.command[0] > 0.1

        self.wait_until_loaded(is_moving)
        self.wait_for(is_moving, "the robot to move")

    def drive_on(self, distance):
        """Wait until the robot has gone this much further."""
        goal = self.robot.travelled + distance
        self.wait_for(lambda: self.robot.travelled > goal, f"the robot to drive {distance} m")

    def take_over(self, route, start=None):
        """Let a scripted person drive `route` by teleop from `start`, or from here; give the poses."""
        body, first = self.robot.body, len(self.robot.trail)
        driver = RouteDriver(route, start or body.odometry, speed=0.45)
        self.teleop(self.robot.command)
        self.expect(Status.TAKEOVER)

        def steer(_):
            self._teleop.publish(command_message(Twist, driver.command(body.observe()), self.sandbox.node))

        self.robot.tamper["odom"] = steer
        self.wait_for(lambda: driver.done, "the scripted person")
        del self.robot.tamper["odom"]
        return np.array(self.robot.trail[first:])

    def repeat_from(self, pose):
        """Put the robot down, drive to the end of the route, and give the poses driven."""
        self.robot.place(pose)
        self.wait_for(lambda: self.robot.body.time > 5 * TICK, "odometry from the new place")
        self.drive()
        self.expect(Status.FINISHED)
        return np.array(self.robot.trail)

    def wait_for_silence(self, seconds=0.4):
        """Wait until the base holds zero and has been sent nothing for a while; give when it was stopped."""
        commands = self.robot.commands
        self.wait_for(
            lambda: self.robot.command == STOP and time.monotonic() - commands[-1][0] > seconds, "silence"
        )
        moving = max(index for index, (_, each) in enumerate(commands) if _speed_and_turn(each) != STOP)
        return commands[moving + 1][0]

    def heal(self):
        """Undo any fault, and put the robot back on its route."""
        if self.controller.poll() is None:
            self.controller.send_signal(signal.SIGCONT)
        if self.watchdog.poll() is not None:
            self._start_watchdog()
        self.robot.tamper.clear()
        self.robot.clock_rate, self.robot.stuck = 1.0, False
        if self.status and self.status.holds:
            self.robot.place((0.0, 0.0, 0.0))
            placed = self.robot.body
            self.wait_for(lambda: placed.time > 5 * TICK, "odometry from the new place")


@dataclass(frozen=True)
class Fault:
    """Something that must stop the robot.

    Attributes:
        cause: Brings it about, and returns when it has begun.
        status: What the controller then reports; None if it cannot report.
    """

    cause: Callable[[Rig], object]
    status: Status | None


def _tamper(topic, change):
    return lambda rig: rig.robot.tamper.update({topic: change})


def _signal(number):
    return lambda rig: rig.controller.send_signal(number)


def _blind(scan):
    scan.ranges = [math.nan] * len(scan.ranges)


def _backdate(message):
    message.header.stamp.sec -= 5


def _stray(rig):
    """Push the odometry outwards, too gently for a jump, until it is a metre off the loop."""

    def outwards():
        x, y, _ = rig.robot.body.odometry
        return np.array([x, y - RADIUS])

    def push(_):
        rig.robot.shift_odometry(*0.06 * outwards() / np.hypot(*outwards()))

    rig.robot.tamper["odom"] = push
    rig.wait_for(lambda: np.hypot(*outwards()) > RADIUS + 1.0, "the robot to stray")


def _stick(rig):
    """Block the wheels, and let the controller's patience run out."""
    rig.drive_on(0.3)
    rig.robot.stuck = True
    time.sleep(rig.parameters["patience"])


def _move_clock(seconds):
    return lambda rig: setattr(rig.robot, "clock", rig.robot.clock + seconds)


FAULTS = {
    "silent odometry": Fault(_tamper("odom", lambda _: False), Status.STALE_ODOMETRY),
    "non-finite odometry": Fault(
        _tamper("odom", lambda each: setattr(each.pose.pose.position, "x", math.nan)), Status.INVALID_ODOMETRY
    ),
    "jumping odometry": Fault(lambda rig: rig.robot.shift_odometry(0.6, 0.6), Status.ODOMETRY_JUMP),
    "silent scan": Fault(_tamper("scan", lambda _: False), Status.STALE_SCAN),
    "old scans": Fault(_tamper("scan", _backdate), Status.STALE_SCAN),
    "dead scan": Fault(_tamper("scan", _blind), Status.DEAD_SCAN),
    "stalled clock": Fault(lambda rig: setattr(rig.robot, "clock_rate", 0.0), Status.CLOCK_STALLED),
    "clock jumps back": Fault(_move_clock(-3.0), Status.CLOCK_JUMP),
    "clock jumps ahead": Fault(_move_clock(60.0), Status.CLOCK_JUMP),
    "straying": Fault(_stray, Status.STRAYED),
    "no progress": Fault(_stick, Status.NO_PROGRESS),
    "exception": Fault(_signal(signal.SIGUSR1), Status.ERROR),
    "hang": Fault(_signal(signal.SIGSTOP), None),
    "SIGINT": Fault(_signal(signal.SIGINT), None),
    "SIGTERM": Fault(_signal(signal.SIGTERM), None),
    "kill -9": Fault(_signal(signal.SIGKILL), None),
}
FAULT_SETTINGS = {"laps": 1000, "patience": 2.0}


def time_to_stop(rig, name):
    """Cause a fault while the robot drives, and give the seconds until the base was sent zero for good."""
    fault = FAULTS[name]
    rig.drive()
    # Let the fault fall anywhere between two messages.
    time.sleep(np.random.default_rng().uniform(0.0, 2 * TICK))
    fault.cause(rig)
    began = time.monotonic()
    if fault.status:
        rig.expect(fault.status)
    stopped = rig.wait_for_silence()
    if name.startswith(("SIG", "kill")):
        rig.controller.wait(60)
    return stopped - began
