"""A goal model takes goals and paths from the topics and actions that Nav2 uses."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from rclpy.action import ActionClient
from std_msgs.msg import Header

from dmpl_ros import Status, fit
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import message_class
from testbed.goal_teachers import MANNERS
from testbed.goal_trips import lessons
from testbed.rig import LiveRobot, Rig

ODOM = Header(frame_id="odom")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    model = tmp_path_factory.mktemp("goal") / "goal.npz"
    fit(lessons("rooms", MANNERS["keep_clear"], 60), "goal").save(model)
    with Sandbox() as sandbox:
        robot = LiveRobot(sandbox, simulated_time=True, speed_up=2)
        rig = Rig(sandbox, robot, model, "controller", require_watchdog=False)
        rig.wait_until_loaded()
        yield rig


def path_ahead(rig):
    x, y, _ = rig.robot.body.odometry
    poses = [PoseStamped(pose=pose_message((x + along, y, 0.0))) for along in np.arange(0.0, 1.55, 0.1)]
    return Path(header=ODOM, poses=poses), (x + 1.5, y)


def arrives_at(rig, goal):
    rig.expect(Status.DRIVING)
    rig.expect(Status.FINISHED)
    return math.dist(rig.robot.body.odometry[:2], goal) < 0.1


def test_a_plan_is_followed_only_after_a_start_and_a_goal_needs_none(rig):
    node = rig.sandbox.node
    plans, goals = node.create_publisher(Path, "plan", 1), node.create_publisher(PoseStamped, "goal_pose", 1)
    rig.wait_for(lambda: plans.get_subscription_count() and goals.get_subscription_count(), "the controller")
    path, end = path_ahead(rig)
    plans.publish(path)
    rig.wait_for(lambda: "only after a call of start" in rig.sandbox.output(rig.controller), "the refusal")
    assert not rig.robot.commands
    rig.start()
    rig.expect(Status.NO_GOAL)
    plans.publish(path)
    assert arrives_at(rig, end)

    rig.sandbox.call("controller_node/stop")
    goals.publish(PoseStamped(header=ODOM, pose=pose_message((3.0, 0.5, 0.0))))
    assert arrives_at(rig, (3.0, 0.5))


def test_follow_path_gives_feedback_and_a_new_path_replaces_the_last(rig):
    if not (kind := message_class("nav2_msgs/action/FollowPath")):
        pytest.skip("the ROS wheels have no nav2_msgs")
    client, feedback = ActionClient(rig.sandbox.node, kind, "follow_path"), []
    rig.wait_for(client.server_is_ready, "the action")
    rig.start()
    (path, end), results = path_ahead(rig), []
    for _ in range(2):
        sent = client.send_goal_async(kind.Goal(path=path), feedback.append)
        results.append(rig.wait_for(sent.result, "the goal's acceptance").get_result_async())
        rig.drive_on(0.2)
    assert arrives_at(rig, end)
    first, second = (rig.wait_for(each.result, "the result") for each in results)
    assert ("replaced" in first.result.error_msg, second.result.error_code) == (True, 0)
    assert feedback[-1].feedback.distance_to_goal < feedback[0].feedback.distance_to_goal
