import math
import sys

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from dmpl_ros.nodes.sandbox import Sandbox
from testbed.rig import LiveRobot


def healthy(sandbox):
    LiveRobot(sandbox, TwistStamped)
    return ["OK    odom", "OK    scan", "OK    mount", "as geometry_msgs/msg/TwistStamped"]


def misnamed(sandbox):
    sandbox.node.create_publisher(Odometry, "platform/odom", 1)
    sandbox.node.create_publisher(String, "scan", 1)
    sandbox.listen(Twist, "base/cmd_vel")
    return [
        f"nobody publishes {sandbox.namespace}/odom. Try odom:={sandbox.namespace}/platform/odom",
        "scan carries std_msgs/msg/String",
        f"Nobody listens to {sandbox.namespace}/cmd_vel. Try cmd_vel:={sandbox.namespace}/base/cmd_vel",
    ]


def miswired(sandbox):
    def spoil(scan):
        scan.header.stamp.sec -= 30
        scan.header.frame_id = "laser"
        scan.ranges = [math.nan] * len(scan.ranges)

    robot = LiveRobot(sandbox)
    robot.tamper["scan"] = spoil
    robot.tamper["odom"] = lambda _: False
    sandbox.node.create_publisher(Twist, "cmd_vel", 1)
    sandbox.listen(Twist, "cmd_vel", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    return [
        "but it is silent",
        "holds no measurement",
        "s behind this computer's clock",
        "because of QoS",
        "also published by sandbox",
    ]


def simulated(sandbox):
    LiveRobot(sandbox, simulated_time=True).scan_frame = "laser"
    sandbox.start("controller")
    sandbox.call("controller_node/stop")
    return [
        "Set use_sim_time:=true",
        "joins 'base_link' and 'laser'",
        "Start watchdog_node",
        "controller_node: idle",
    ]


@pytest.mark.parametrize("arrange", [healthy, misnamed, miswired, simulated])
def test_the_doctor_names_each_fault_and_its_fix(arrange):
    with Sandbox() as sandbox:
        expected = arrange(sandbox)
        command = [
            sys.executable,
            "-c",
            "from dmpl_ros.cli.main import main; raise SystemExit(main())",
            "doctor",
        ]
        for seconds in (2, 6, 18):  # Discovery is slow on a busy machine.
            doctor = sandbox.execute([*command, "--listen", str(seconds), *sandbox.ros_arguments])
            status, text = doctor.wait(120), sandbox.output(doctor)
            missing = [each for each in expected if each not in text]
            if not missing:
                break
        assert not missing, text
        assert status == (arrange is not healthy), text
