"""One run of headless Gazebo with the real nodes, in which a scripted person teaches or a model drives."""

import secrets
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import String

from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array, Pose, transform_points
from dmpl_ros.lidar import Mount
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.nodes.gazebo import ROBOTS, with_robot
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import LATCHED_QOS, LOADED, STATUS
from dmpl_ros.observation import Observation
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.smoothing import sampled_rows
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.drivers import Driver
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.world import World
from testbed.gazebo_worlds import ROOT, Box, plan_of, write_world

BODY_RADIUS = 0.18
# Physics stops the body at the surface, so a smaller gap than this counts as contact.
TOUCHING = 0.01
LONGEST_DRIVE = 100.0
PATIENCE = 1200.0


class Session(Sandbox):
    """Gazebo and its bridge, on this machine alone. Use it in a `with` block, for one drive.

    Each session starts Gazebo afresh, so odometry begins from zero wherever the robot is put down.

    Attributes:
        truth: The true (time, x, y, yaw) since the drive began.
        statuses: The controller's status messages.
    """

    def __init__(
        self,
        world: str | World,
        robot: str = "differential",
        start: Pose = (0.0, 0.0, 0.0),
        boxes: Sequence[Box] = (),
    ) -> None:
        super().__init__()
        self.environment |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": secrets.token_hex(8)}
        plan = plan_of(world) if isinstance(world, str) else world
        added = [box(each.x, each.y, each.side, each.side) for each in boxes]
        self._plan, self._robot = replace(plan, walls=np.vstack([plan.walls, *added])), ROBOTS[robot]
        file = write_world(Path(self._folder.name, "world.sdf"), world, start, boxes)
        stepper = [sys.executable, str(ROOT / "testbed" / "gazebo_stepper.py"), str(file)]
        self._gazebo = [*with_robot(ROOT / "worlds", robot), *stepper]
        self._needed: list[subprocess.Popen[bytes]] = []
        self._odometry = self.listen(Odometry, "odom")
        self.statuses = self.listen(String, STATUS, LATCHED_QOS)
        self.truth: list[tuple[float, float, float, float]] = []
        self._steer: Callable[[Odometry], None] = lambda _: None
        self.node.create_subscription(Odometry, "ground_truth", self._hear_truth, 100)

    def teach(self, driver: Driver, directory: Path, by_lidar: bool = False) -> Run:
        """Record `driver` until it is done or across the finish line. It steers by the true pose."""
        self._add("recorder", directory=directory, **self._robot.sensing)
        self._connect(cmd_vel="cmd_vel_teleop")
        scans = self.listen(LaserScan, "scan") if by_lidar else None
        teleop = self.node.create_publisher(Twist, "cmd_vel_teleop", 10)
        self.wait(lambda: teleop.get_subscription_count() == 2, "the bridge and the recorder to listen")
        self.wait(lambda: scans != [], "a scan")
        self.call("recorder_node/start")
        self.let_pass(0.5)

        def steer(true: Odometry) -> None:
            points = messages.scan_points(scans[-1], Mount()) if scans else None
            seen = Observation(messages.stamp(true), messages.pose(true), messages.twist(true), points)
            teleop.publish(command_message(Twist, driver.command(seen), self.node))

        del self.truth[:-1]
        self._steer = steer
        self.wait(lambda: driver.done or self._is_over(), "the scripted drive")
        self.call("recorder_node/stop")
        return self._run(None)

    def serve(self, model: Path, **parameters: Any) -> None:
        """Start the reward server and the controller, and wait until the robot is ready to be started."""
        self._add("reward_server", model=model)
        robot = self._robot.sensing | self._robot.body
        self._add("controller", use_sim_time=True, **robot, **parameters)
        loaded = self.listen(DiagnosticStatus, LOADED, LATCHED_QOS)
        self.wait(lambda: loaded, "the controller to take the model")
        # Any sooner, Gazebo would only slow a first compilation down.
        self._connect()

    def drive(self, until: Callable[[], object] = lambda: False, goal: Pose | None = None) -> Run:
        """Let the controller drive until it stops for good, crosses the finish line, or `until` holds.

        Args:
            goal: Where to go, in the odometry's frame. Without one, the controller is simply started.
        """
        self.wait(lambda: self.statuses, "the controller's status")
        if goal:
            goals = self.node.create_publisher(PoseStamped, "goal_pose", 1)
            self.wait(goals.get_subscription_count, "the controller to listen for goals")
            self.let_pass(0.5)
            goals.publish(PoseStamped(header=self._odometry[-1].header, pose=pose_message(goal)))
        elif not (reply := self.call("controller_node/start")).success:
            raise DmplError(reply.message)
        self.wait(lambda: self.status is not Status.IDLE, "the controller to set off")
        del self.truth[:-1]
        self.wait(lambda: self.status.holds or self._is_over() or until(), "the end of the drive")
        if self.status.holds:
            self.let_pass(0.5)
        return self._run(self.status)

    @property
    def status(self) -> Status:
        """The controller's latest status."""
        return Status(self.statuses[-1].data) if self.statuses else Status.IDLE

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Wait for a condition, unless Gazebo or a node ends first."""
        self.wait_for(lambda: condition() or not self._thread.is_alive(), what, PATIENCE, *self._needed)
        assert self._thread.is_alive(), "a callback has failed"

    def let_pass(self, seconds: float) -> None:
        """Wait for this much simulated time."""
        then = self.truth[-1][0] + seconds
        self.wait(lambda: self.truth[-1][0] > then, "simulated time to pass")

    def least_gap(self) -> float:
        """Give how near the body has come to anything, looking every 0.01 s along its true path."""
        truth = np.array(self.truth)
        poses = poses_at(np.arange(truth[0, 0], truth[-1, 0], 0.01), truth[:, 0], truth[:, 1:])
        middles = np.array([self._plan.clearance(x, y) for x, y, _ in poses])
        if "footprint" not in self._robot.body:
            return float(middles.min() - BODY_RADIUS)
        corners = np.reshape(self._robot.body["footprint"], (-1, 2))
        outline = World(np.hstack([corners, np.roll(corners, 1, axis=0)])).outline(TOUCHING)
        near = poses[middles < middles.min() + np.hypot(*corners.T).max()]
        return min(self._plan.clearance(x, y) for pose in near for x, y in transform_points(pose, outline))

    def _add(self, name: str, **options: Any) -> None:
        self._needed.append(self.start(name, **options))

    def _connect(self, **remap: str) -> None:
        self._needed.append(self.execute(self._gazebo))
        self._add("gazebo_bridge", remap=remap, config_file=ROOT / "config" / self._robot.bridge)
        # The first scan comes seconds after the rest, and time stands still while it is rendered.
        kind, heard = PointCloud2 if "3d" in self._robot.bridge else LaserScan, Event()
        self.node.create_subscription(kind, "scan", lambda _: heard.set(), 1, raw=True)
        self.wait(lambda: self.truth and self._odometry and heard.is_set(), "Gazebo to start")
        self.let_pass(0.3)

    def _hear_truth(self, true: Odometry) -> None:
        self.truth.append((messages.stamp(true), *messages.pose(true)))
        self._steer(true)

    def _is_over(self) -> bool:
        return self._plan.crossed(self.truth[-1][1:]) or self.truth[-1][0] - self.truth[0][0] > LONGEST_DRIVE

    def _run(self, status: Status | None) -> Run:
        truth = np.array(self.truth)
        time = np.arange(truth[0, 0], truth[-1, 0], SAMPLE_PERIOD)
        wheels = np.array([(messages.stamp(each), *messages.pose(each)) for each in self._odometry])
        crossed = any(self._plan.crossed(each[1:]) for each in self.truth)
        drive, recording = _resampled(time, truth, "world"), _resampled(time, wheels, "odom")
        return Run(drive, recording, self.least_gap() < TOUCHING, crossed, status)


def _resampled(time: Array, rows: Array, frame: str) -> Demonstration:
    known, poses = rows[:, 0], rows[:, 1:]
    motion = sampled_rows(time, known, poses)[1]
    return Demonstration(time, poses_at(time, known, poses), motion[:, ::2], vy=motion[:, 1], frame=frame)
