"""Drives the site of `test_errands` through Nav2's own Python client. The dock is the origin of `map`."""

import rclpy
from geometry_msgs.msg import PoseStamped
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from std_msgs.msg import Header

from dmpl_ros.nodes.conversions import pose_message


def main():
    rclpy.init()
    navigator = BasicNavigator()

    def go(pose, until=lambda: False):
        navigator.feedback = None
        assert navigator.goToPose(PoseStamped(header=Header(frame_id="map"), pose=pose_message(pose)))
        while not navigator.isTaskComplete():
            if until():
                navigator.cancelTask()
        return navigator.getResult()

    assert go((0.0, 5.0, 0.0)) == TaskResult.FAILED
    assert "from taught ground" in navigator.result_future.result().result.error_msg
    assert go((2.1, 0.7, 0.6), until=navigator.getFeedback) == TaskResult.CANCELED
    assert go((0.0, 0.0, 0.0)) == TaskResult.SUCCEEDED
    assert navigator.getFeedback().distance_remaining < 0.5
