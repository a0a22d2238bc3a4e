"""Robots that differ from the plain one: in message type, rate, lidar mount and frames."""

import math
import time

import numpy as np
import pytest
from geometry_msgs.msg import PolygonStamped, PoseStamped, TwistStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from dmpl_ros import Status
from dmpl_ros.lidar import Lidar, Mount
from dmpl_ros.nodes import conversions, topics
from dmpl_ros.recordings import messages
from dmpl_ros.sim.world import World
from testbed.rig import RADIUS, ROOM, LiveRobot, Rig, save_model

TURNED_OVER = Mount(0.1, 0.05, 0.2, math.pi, 0.0, math.pi / 2)


def test_a_stamped_base_with_slow_odometry_and_no_lidar_repeats_an_anchored_loop_twice(sandbox, tmp_path):
    robot = LiveRobot(sandbox, TwistStamped, odom_every=4)
    sandbox.node.destroy_subscription(robot.subscription)
    robot.tamper["scan"] = lambda _: False
    robot.place((4.0, 3.0, 1.0))
    model = save_model(tmp_path / "loop.npz", route=((math.pi, 2 * math.pi),), lidar=None)
    rig = Rig(sandbox, robot, model, anchor="start", autostart=True, odom_timeout=2.0)
    rig.expect(Status.NO_LISTENER)
    assert f"Nobody listens to {sandbox.namespace}/cmd_vel" in rig.report()["message"]

    robot.listen(TwistStamped)
    origins = sandbox.listen(PoseStamped, topics.ORIGIN, topics.LATCHED_QOS)
    for run in (1, 2):
        start = robot.body.pose
        rig.drive()
        rig.expect(Status.FINISHED)
        rig.wait_for_silence()
        assert robot.travelled == pytest.approx(run * math.pi, rel=0.15)
        assert math.dist(robot.body.pose[:2], start[:2]) < 0.3
        assert messages.pose(origins[-1])[:2] == pytest.approx(start[:2], abs=0.05)
    stamps = [messages.stamp(each) for _, each in robot.commands]
    assert len(set(stamps)) == len(stamps)
    assert abs(time.time() - stamps[-1]) < 30
    assert np.median(np.diff(stamps)) == pytest.approx(0.05, rel=0.2)


def test_it_tells_apart_silence_a_wrong_clock_and_an_unknown_mount(sandbox, tmp_path):
    robot = LiveRobot(sandbox)
    robot.scan_frame = "laser"
    robot.tamper |= {"odom": lambda _: False, "scan": lambda _: False}
    rig = Rig(sandbox, robot, save_model(tmp_path / "loop.npz"), autostart=True)

    def says(text):
        rig.wait_for(lambda: text in rig.report()["message"], text, 120.0)

    says("odom has a publisher, but it is silent")
    robot.tamper["odom"] = lambda each: setattr(each.header.stamp, "sec", 12)
    says("Set use_sim_time:=true")
    del robot.tamper["odom"]
    says("no_scan")
    del robot.tamper["scan"]
    says("unknown_mount")
    assert not robot.commands


@pytest.mark.parametrize("source", ["parameter", "model", "tf_static"])
def test_a_turned_over_lidar_sees_the_obstacle_where_it_is(sandbox, tmp_path, source):
    robot = LiveRobot(sandbox, simulated_time=True, scanner_mount=TURNED_OVER)
    robot.scan_frame = "laser"
    robot.place((0.0, 0.0, 0.0), World(walls=ROOM.walls, posts=np.array([[0.85, 0.26, 0.2]])))
    if source == "tf_static":
        kind = pytest.importorskip("tf2_msgs.msg", reason="the ROS wheels have no tf2_msgs").TFMessage
        mount = conversions.transform_message("laser", TURNED_OVER, Header(frame_id="base_link"))
        sandbox.node.create_publisher(kind, "tf_static", topics.LATCHED_QOS).publish(kind(transforms=[mount]))
    model = save_model(
        tmp_path / "loop.npz", lidar=Lidar("laser", TURNED_OVER if source == "model" else None)
    )
    rig = Rig(
        sandbox,
        robot,
        model,
        autostart=True,
        **({"lidar_mount": TURNED_OVER} if source == "parameter" else {}),
    )
    rig.expect(Status.BLOCKED)
    rig.wait_for_silence()
    assert not robot.body.collided
    assert robot.travelled > 0.1


def test_a_localiser_carries_a_route_over_an_odometry_restart_and_rviz_sees_it(sandbox, tmp_path):
    robot = LiveRobot(sandbox, simulated_time=True)
    robot.shift_odometry(20.0, -7.0)
    rig = Rig(
        sandbox, robot, save_model(tmp_path / "loop.npz", frame="map"), autostart=True, localiser_timeout=1.0
    )
    rig.expect(Status.WRONG_FRAME)
    robot.localiser_frame = "map"
    rig.drive()
    plans, rollouts = sandbox.listen(Path, "dmpl/plan"), sandbox.listen(MarkerArray, "dmpl/rollouts")
    outlines = sandbox.listen(PolygonStamped, "dmpl/footprint")
    rig.drive_on(1.0)
    x, y, _ = robot.body.pose
    assert math.hypot(x, y - RADIUS) == pytest.approx(RADIUS, abs=0.15)

    rig.wait_for(
        lambda: plans and rollouts and outlines and plans[-1].poses and rollouts[-1].markers[1:], "views"
    )
    here = robot.body.odometry[:2]
    assert plans[-1].header.frame_id == "odom"
    assert math.dist(messages.pose(plans[-1].poses[0])[:2], here) < 1.0
    greens = [each.color.g for each in rollouts[-1].markers[1:]]
    assert greens[0] == 1.0 > greens[-1]
    corners = np.array([(each.x, each.y) for each in outlines[-1].polygon.points])
    assert np.hypot(*(corners - corners.mean(axis=0)).T) == pytest.approx(0.22, abs=1e-3)

    robot.localiser_frame = ""
    rig.expect(Status.STALE_LOCALISER)
    rig.wait_for_silence()
