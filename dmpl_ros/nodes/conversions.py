"""From numbers to ROS messages. `recordings.messages` goes the other way."""

import math
from array import array

import numpy as np
from geometry_msgs.msg import Pose, TransformStamped
from nav_msgs.msg import Odometry
from numpy.typing import ArrayLike
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header
from transforms3d.euler import euler2quat
from visualization_msgs.msg import Marker, MarkerArray

from dmpl_ros.geometry import Array, as_pose
from dmpl_ros.lidar import Mount
from dmpl_ros.sim.robot import SimulatedRobot

BASE_FRAME = "base_link"


def pose_message(pose: ArrayLike) -> Pose:
    """Make a Pose of (x, y, yaw)."""
    x, y, yaw = as_pose(pose)
    message = Pose()
    message.position.x, message.position.y = x, y
    message.orientation.z, message.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


def odometry_message(robot: SimulatedRobot, header: Header) -> Odometry:
    """Give what a simulated robot's wheels report."""
    message = Odometry(header=header, child_frame_id=BASE_FRAME)
    message.pose.pose = pose_message(robot.odometry)
    twist = message.twist.twist
    twist.linear.x, twist.linear.y, twist.angular.z = robot.velocity
    return message


def scan_message(robot: SimulatedRobot, header: Header) -> LaserScan:
    """Give what a simulated robot's lidar sees."""
    first, increment, count = robot.beam_layout
    return LaserScan(
        header=header,
        angle_min=first,
        angle_max=first + increment * (count - 1),
        angle_increment=increment,
        range_min=max(robot.settings.range_min, 0.02),
        range_max=robot.settings.max_range,
        ranges=array("f", robot.ranges().astype(np.float32).tobytes()),
    )


def vehicle_markers(vehicles: Array, header: Header) -> MarkerArray:
    """Give (V, 6) other cars as cubes."""
    markers = []
    for number, (x, y, yaw, _, length, width) in enumerate(vehicles.tolist()):
        cube = Marker(header=header, id=number, type=Marker.CUBE, pose=pose_message((x, y, yaw)))
        cube.scale.x, cube.scale.y, cube.scale.z = length, width, 1.5
        cube.color.b = cube.color.a = 1.0
        markers.append(cube)
    return MarkerArray(markers=markers)


def transform_message(child: str, placed: Mount, header: Header) -> TransformStamped:
    """Give the transform that places the frame `child` in the header's."""
    message = TransformStamped(header=header, child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = placed[:3]
    turn.w, turn.x, turn.y, turn.z = euler2quat(*placed[3:]).tolist()
    return message
