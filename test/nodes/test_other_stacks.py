"""Set-ups that other people's nodes bring. Each stand-in behaves as the upstream source does."""

import os
import shutil
import socket
import subprocess
import sys
import time
from array import array
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import LaserScan, PointCloud2, PointField, Range
from std_msgs.msg import Header
from support.recordings import read

from dmpl_ros import Status, fit
from dmpl_ros.geometry import relative_pose
from dmpl_ros.lidar import Mount
from dmpl_ros.nodes import conversions
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import LATCHED_QOS, SENSOR_QOS
from dmpl_ros.recordings import messages
from dmpl_ros.sim.world import World
from testbed.rig import RADIUS, ROOM, STOP, LiveRobot, Rig, save_model

POST_ON_THE_LOOP = World(walls=ROOM.walls, posts=np.array([[1.5, 1.39, 0.2]]))
LIDAR_HEIGHT = 0.4
DISCOVERY_SERVER = shutil.which("fast-discovery-server", path=Path(sys.executable).parent)
BACKWARDS = (-0.3, 0.0)
BEARINGS = np.linspace(-np.pi, np.pi, 2048, endpoint=False)
SLOPES = np.tan(np.linspace(-0.39, 0.39, 64))[:, None]
# x, y and z of each beam for a metre along the floor, and twelve bytes of other fields.
BEAMS = np.stack(np.broadcast_arrays(np.cos(BEARINGS), np.sin(BEARINGS), SLOPES, 0, 0, 0), -1).astype("f4")


def cloud_of(scan):
    """Give 64 rings of 2,048 points, as an Ouster does: the obstacles as walls, and the floor."""
    beams = np.rint((BEARINGS - scan.angle_min) / scan.angle_increment).astype(int) % len(scan.ranges)
    floor = np.where(SLOPES < 0, -LIDAR_HEIGHT / SLOPES, 30).astype("f4")
    points = BEAMS * np.minimum(np.asarray(scan.ranges)[beams], floor)[..., None]
    fields = [
        PointField(name=name, offset=4 * place, datatype=7, count=1) for place, name in enumerate("xyz")
    ]
    shape = {"height": 64, "width": 2048, "point_step": 24, "row_step": 24 * 2048}
    return PointCloud2(header=scan.header, fields=fields, data=array("B", points.tobytes()), **shape)


def stops_for_the_post(rig):
    """With a 3-D lidar it stops early, so that the post stays out of the range where the beams are blind."""
    rig.expect(Status.BLOCKED)
    rig.wait_for_silence()
    assert (rig.robot.body.collided, rig.robot.travelled > 0.4) == (False, True)


def record_by_hand(sandbox, rig, twist, folder):
    sandbox.call("controller_node/stop")
    assert sandbox.call("recorder_node/start").success
    rig.teleop(twist)
    rig.drive_on(0.7)
    sandbox.call("recorder_node/stop")
    (drive,) = read(folder, with_points=True).demonstrations
    return drive


def test_an_unreadable_lidar_stops_it_and_a_64_beam_cloud_serves_and_is_recorded_small(sandbox, tmp_path):
    robot, mount = (
        LiveRobot(sandbox, simulated_time=True, scan_topic=None),
        [0.0, 0.0, LIDAR_HEIGHT, 0.0, 0.0, 0.0],
    )
    robot.place((0.0, 0.0, 0.0), POST_ON_THE_LOOP)
    robot.scan_frame = "os_lidar"
    sonar = sandbox.node.create_publisher(Range, "scan", 1)
    sandbox.start("recorder", directory=tmp_path / "demos", lidar_mount=mount)
    rig = Rig(
        sandbox, robot, save_model(tmp_path / "loop.npz", lidar=None), autostart=True, lidar_mount=mount
    )
    rig.expect(Status.UNSUITABLE_SENSOR)
    assert "carries sensor_msgs/msg/Range" in rig.report()["message"]
    assert not robot.commands

    sandbox.call("controller_node/stop")
    sandbox.node.destroy_publisher(sonar)
    sandbox.wait_for(lambda: not sandbox.node.count_publishers("scan"), "the sonar to go")
    clouds = sandbox.node.create_publisher(PointCloud2, "scan", SENSOR_QOS)
    robot.tamper["scan"] = lambda scan: clouds.publish(cloud_of(scan))
    rig.wait_for(lambda: "scan_age_s" in rig.report(), "a cloud")
    rig.drive()
    stops_for_the_post(rig)

    drive = record_by_hand(sandbox, rig, BACKWARDS, tmp_path / "demos")
    assert np.isfinite(drive.points[..., 0]).any(axis=1).mean() > 0.8
    size = sum(each.stat().st_size for each in (tmp_path / "demos").rglob("*.db3"))
    assert size / drive.duration < 0.01 * 10 * 24 * 64 * 2048


def test_tf_alone_gives_the_odometry_the_map_and_the_mount_of_a_second_lidar(sandbox, tmp_path):
    kind = pytest.importorskip("tf2_msgs.msg", reason="the ROS wheels have no tf2_msgs").TFMessage
    robot, node, origin = LiveRobot(sandbox, simulated_time=True), sandbox.node, (4.0, -2.0, 1.0)
    robot.place((0.0, 0.0, 0.0), POST_ON_THE_LOOP)
    moving, other = node.create_publisher(kind, "tf", 100), node.create_publisher(LaserScan, "top/scan", 1)
    mount = conversions.transform_message("top", Mount(z=0.3), Header(frame_id="base_link"))
    node.create_publisher(kind, "tf_static", LATCHED_QOS).publish(kind(transforms=[mount]))

    def only_on_tf(odometry):
        poses = {("map", "odom"): origin, ("odom", "base_link"): relative_pose(origin, robot.body.pose)}
        for (parent, child), (x, y, yaw) in poses.items():
            header = Header(stamp=odometry.header.stamp, frame_id=parent)
            moving.publish(
                kind(transforms=[conversions.transform_message(child, Mount(x, y, yaw=yaw), header)])
            )
        return False

    def only_the_second_sees(scan):
        scan.header.frame_id = "top"
        other.publish(scan)
        scan.header.frame_id, scan.ranges = "base_link", [np.inf] * len(scan.ranges)

    robot.tamper |= {"odom": only_on_tf, "scan": only_the_second_sees}
    sandbox.start("recorder", directory=tmp_path / "demos", other_scans="top/scan")
    rig = Rig(
        sandbox, robot, save_model(tmp_path / "loop.npz", frame="map"), autostart=True, other_scans="top/scan"
    )
    stops_for_the_post(rig)
    x, y, _ = robot.body.pose
    assert np.hypot(x, y - RADIUS) == pytest.approx(RADIUS, abs=0.15)

    drive = record_by_hand(sandbox, rig, BACKWARDS, tmp_path / "demos")
    assert (drive.frame, len(drive.lidar.view)) == ("map", 2)
    assert drive.pose[0, :2] == pytest.approx((x, y), abs=0.1)


@pytest.fixture
def discovery_server():
    """Give the address of a real Fast DDS discovery server on loopback."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with Sandbox() as host:
        host.execute([DISCOVERY_SERVER, "-i", "0", "-l", "127.0.0.1", "-p", str(port)])
        yield f"127.0.0.1:{port}"


@pytest.mark.skipif(not DISCOVERY_SERVER, reason="fast-discovery-server is not installed beside this Python")
def test_plain_clients_of_a_discovery_server_record_and_drive_a_ros2_control_base_whose_clock_is_ahead(
    tmp_path, request
):
    # Fast DDS makes a process's later participants clients too, so this test needs a process of its own.
    if "DMPL_OWN_PROCESS" not in os.environ:
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", request.node.nodeid]
        environment = os.environ | {"DMPL_OWN_PROCESS": "1"}
        assert (
            subprocess.run(command, cwd=request.config.rootpath, env=environment, check=False).returncode == 0
        )
        return
    discovery_server = request.getfixturevalue("discovery_server")
    # Any other range makes the middleware use simple discovery as well.
    with Sandbox(
        ROS_DISCOVERY_SERVER=discovery_server, ROS_AUTOMATIC_DISCOVERY_RANGE="SYSTEM_DEFAULT"
    ) as sandbox:
        robot, ahead = LiveRobot(sandbox, TwistStamped), 30
        robot.tamper["odom"] = lambda each: setattr(each.header.stamp, "sec", each.header.stamp.sec + ahead)
        robot.tamper["scan"] = robot.tamper["odom"]
        # As diff_drive_controller does, it takes a stamp of zero for now, and drops what is 0.5 s old.
        robot.tamper["cmd_vel"] = lambda each: (
            not messages.stamp(each) or time.time() + ahead - messages.stamp(each) < 0.5
        )
        (tmp_path / "robot.yaml").write_text("/**:\n  ros__parameters: {trust_stamps: false}\n")
        sandbox.start("recorder", directory=tmp_path / "demos")
        rig = Rig(sandbox, robot, save_model(tmp_path / "loop.npz"), params_file=tmp_path / "robot.yaml")
        rig.drive()
        assert record_by_hand(sandbox, rig, (0.3, 0.2), tmp_path / "demos").path_length > 0.5
        rig.controller.kill()
        rig.wait_for(lambda: robot.command == STOP, "the watchdog's zero")


def test_a_sideways_route_is_taught_through_the_relay_and_repeated(sandbox, tmp_path):
    robot = LiveRobot(sandbox, simulated_time=True, speed_up=2, wheels="omni", scan_topic=None)
    sandbox.start("recorder", directory=tmp_path / "demos")
    rig = Rig(sandbox, robot)
    rig.expect(Status.IDLE)
    sandbox.call("recorder_node/start")
    rig.teleop((0.1, 0.4, 0.0))
    rig.wait_for(lambda: robot.body.pose[1] > 1.5, "the robot to move sideways")
    rig.teleop(STOP)
    rig.wait_for_silence()
    sandbox.call("recorder_node/stop")
    end = robot.body.pose
    fit([tmp_path / "demos"]).save(tmp_path / "sideways.npz")
    sandbox.start("reward_server", model=tmp_path / "sideways.npz")
    rig.wait_until_loaded()
    robot.place((0.0, 0.0, 0.0))
    rig.wait_for(lambda: robot.body.time > 0.5, "odometry from the new place")
    assert "Nothing checks for obstacles" in rig.start().message
    rig.expect(Status.FINISHED)
    assert robot.body.pose == pytest.approx(end, abs=0.1)


def test_a_car_like_base_is_sent_steering_angles(sandbox, tmp_path):
    kind = pytest.importorskip("ackermann_msgs.msg", reason="the ROS wheels have none").AckermannDriveStamped
    robot = LiveRobot(sandbox, kind, simulated_time=True, wheels="ackermann", axle_distance=0.5)
    rig = Rig(sandbox, robot, save_model(tmp_path / "loop.npz"), wheelbase=0.5)
    rig.drive()
    rig.drive_on(1.5)
    angles = [each.drive.steering_angle for _, each in robot.commands[-30:]]
    assert np.median(angles) == pytest.approx(np.arctan(0.5 / RADIUS), abs=0.08)
    rig.controller.kill()
    rig.wait_for(lambda: robot.command == STOP, "the watchdog's zero")
