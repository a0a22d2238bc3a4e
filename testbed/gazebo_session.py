"""One run of headless Gazebo with the real nodes, in which a scripted person teaches or a model drives."""

import secrets
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String

from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.geometry import Pose, as_pose, transform_points
from dmpl_ros.lidar import Mount
from dmpl_ros.nodes.gazebo import gazebo_command
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import LATCHED_QOS, STATUS
from dmpl_ros.observation import Observation
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.smoothing import sampled_rows
from dmpl_ros.sim.drivers import Driver
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.world import World

ROOT = Path(__file__).parents[1]
BODY_RADIUS = 0.18
# Physics stops the body at the surface, and the true pose is only heard every 40 ms.
TOUCHING = BODY_RADIUS + 0.01
LONGEST_DRIVE = 120.0
PATIENCE = 400.0


def plan_of(name: str) -> World:
    """Read the obstacles and the finish line out of one of the worlds."""
    tree = ElementTree.parse(ROOT / "worlds" / f"{name}.sdf")

    def pose_of(element: ElementTree.Element) -> Pose:
        return as_pose(np.array(element.findtext("pose", "").split(), float)[[0, 1, 5]])

    walls, posts = [], []
    for link in tree.iterfind("world/model[@name='obstacles']/link"):
        if size := link.findtext("collision/geometry/box/size"):
            half = np.array(size.split()[:2], float) / 2
            corners = transform_points(pose_of(link), half * [(1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1)])
            walls.append(np.hstack([corners[:-1], corners[1:]]))
        else:
            posts.append((*pose_of(link)[:2], float(link.findtext("collision/geometry/cylinder/radius", ""))))
    (finish,) = tree.iterfind("world/frame[@name='finish']")
    return World(np.vstack(walls), np.array(posts), finish=pose_of(finish))


class Session(Sandbox):
    """Gazebo and its bridge, on this machine alone. Use it in a `with` block, for one drive."""

    def __init__(self, world: str) -> None:
        super().__init__()
        self.environment |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": secrets.token_hex(8)}
        self._name, self._world = world, plan_of(world)
        self._truth: list[tuple[float, float, float, float]] = []
        self._needed: list[subprocess.Popen[bytes]] = []

    def _begin(self, start: Pose, **remap: str) -> None:
        """Start Gazebo, and set the robot down at `start`."""
        self.node.create_subscription(
            Odometry,
            "ground_truth",
            lambda true: self._truth.append((messages.stamp(true), *messages.pose(true))),
            100,
        )
        self._scans = self.listen(LaserScan, "scan")
        self._needed += [
            self.execute(gazebo_command(ROOT / "worlds", self._name, window=False)),
            self.start("gazebo_bridge", remap=remap, config_file=ROOT / "config" / "gazebo_bridge.yaml"),
        ]
        self._wait(lambda: self._truth and self._scans, "Gazebo to start")
        if any(start):
            x, y, yaw = start
            turn = f"z: {np.sin(yaw / 2)} w: {np.cos(yaw / 2)}"
            request = f'name: "robot" position {{x: {x} y: {y}}} orientation {{{turn}}}'
            types = ["--reqtype", "gz.msgs.Pose", "--reptype", "gz.msgs.Boolean", "--timeout", "30000"]
            self.execute(
                ["gz", "service", "-s", f"/world/{self._name}/set_pose", *types, "--req", request]
            ).wait()
            self._wait(lambda: np.allclose(self._truth[-1][1:], start, atol=0.01), "the robot to be set down")
        self._let_pass(0.3)
        del self._truth[:-1]

    def teach(self, driver: Driver, directory: Path, start: Pose = (0.0, 0.0, 0.0)) -> Run:
        """Record `driver` until it is done or across the finish line."""
        self._needed.append(self.start("recorder", directory=directory))
        self._begin(start, cmd_vel="cmd_vel_teleop")
        teleop = self.node.create_publisher(Twist, "cmd_vel_teleop", 10)
        self._wait(lambda: teleop.get_subscription_count() == 2, "the bridge and the recorder to listen")
        self.call("recorder_node/start")

        def steer(odometry: Odometry) -> None:
            points = messages.scan_points(self._scans[-1], Mount())
            seen = Observation(
                messages.stamp(odometry), messages.pose(odometry), messages.twist(odometry), points
            )
            command = Twist()
            command.linear.x, command.angular.z = driver.command(seen)
            teleop.publish(command)

        self.node.create_subscription(Odometry, "odom", steer, 1)
        self._wait(lambda: driver.done or self._is_over(), "the scripted drive")
        self.call("recorder_node/stop")
        return self._run(None)

    def drive(self, model: Path, start: Pose = (0.0, 0.0, 0.0)) -> Run:
        """Let `controller_node` drive until it stops for good or crosses the finish line."""
        statuses = self.listen(String, STATUS, LATCHED_QOS)
        controller = self.start("controller", use_sim_time=True)
        self._needed += [controller, self.start("reward_server", model=model)]
        self._wait(lambda: "Loaded a" in self.output(controller), "the controller to take the model")
        self._begin(start)
        self._wait(lambda: self.call("controller_node/start").success, "the controller to start")
        self._wait(lambda: any(each.data != Status.IDLE for each in statuses), "the controller to answer")
        del self._truth[:-1]
        self._wait(lambda: Status(statuses[-1].data).holds or self._is_over(), "the end of the drive")
        if not self._is_over():
            self._let_pass(0.5)
        return self._run(Status(statuses[-1].data))

    def _wait(self, condition, what: str) -> None:
        self.wait_for(condition, what, PATIENCE, *self._needed)

    def _let_pass(self, seconds: float) -> None:
        then = self._truth[-1][0] + seconds
        self._wait(lambda: self._truth[-1][0] > then, "simulated time to pass")

    def _is_over(self) -> bool:
        return (
            self._world.crossed(self._truth[-1][1:]) or self._truth[-1][0] - self._truth[0][0] > LONGEST_DRIVE
        )

    def _run(self, status: Status | None) -> Run:
        truth = np.array(self._truth)
        known, poses = truth[:, 0], truth[:, 1:]
        time = np.arange(known[0], known[-1], SAMPLE_PERIOD)
        motion = sampled_rows(time, known, poses)[1][:, ::2]
        drive = Demonstration(time, poses_at(time, known, poses), motion, source=self._name, frame="world")
        touched = any(self._world.clearance(x, y) < TOUCHING for x, y, _ in poses)
        return Run(drive, touched, any(self._world.crossed(as_pose(each)) for each in poses), status)
