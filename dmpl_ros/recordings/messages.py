"""From ROS messages to numbers. Live rclpy messages and those decoded from a bag look alike here."""

import math
import struct
from typing import Any

import numpy as np

from dmpl_ros.geometry import Array, Pose, Twist, Velocity
from dmpl_ros.lidar import FieldOfView, Mount, beam_directions, field_of_view
from dmpl_ros.observation import VEHICLE_COLUMNS

_MARKER_CUBE, _MARKER_DELETE, _MARKER_DELETE_ALL = 1, 2, 3


def stamp(message: Any) -> float:
    """Give the header's stamp in seconds; NaN if the message has no header."""
    if not hasattr(message, "header"):
        return math.nan
    return message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec


def raw_stamp(data: bytes, ros1: bool = False) -> float:
    """Give the stamp of a serialised message that begins with a header, without decoding the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI" if ros1 or data[1] & 1 else ">iI", data, 4)
    return float(seconds + 1e-9 * nanoseconds)


def frame_name(name: str) -> str:
    """Give a frame's name without the leading slash that ROS 1 allowed."""
    return name.lstrip("/")


def pose(message: Any) -> Pose:
    """Give (x, y, yaw) of anything that holds a Pose. An all-zero quaternion gives a yaw of NaN."""
    while hasattr(message, "pose"):
        message = message.pose
    return planar_pose(message.position, message.orientation)


def planar_pose(position: Any, q: Any) -> Pose:
    """Give (x, y, yaw) of a position and a quaternion."""
    sine, cosine = 2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z
    return position.x, position.y, math.atan2(sine, cosine) if sine or cosine else math.nan


def twist(message: Any) -> Twist:
    """Give (v, w) of a Twist, a TwistStamped or an Odometry."""
    inner = _twist_in(message)
    return inner.linear.x, inner.angular.z


def velocity(message: Any) -> Velocity:
    """Give (vx, vy, w) of a Twist, a TwistStamped or an Odometry."""
    inner = _twist_in(message)
    return inner.linear.x, inner.linear.y, inner.angular.z


def _twist_in(message: Any) -> Any:
    return _twist_in(message.twist) if hasattr(message, "twist") else message


def command(message: Any) -> tuple[float, float, float, float]:
    """Give vx, vy, w and the steering angle of a Twist or AckermannDrive; NaN for what it does not say."""
    message = getattr(message, "drive", message)
    if hasattr(message, "steering_angle"):
        return message.speed, math.nan, math.nan, message.steering_angle
    return (*velocity(message), math.nan)


def scan_is_dead(scan: Any) -> bool:
    """Tell a scanner that measures nothing from one that looks at open space.

    Infinity, or a range beyond the maximum, is a measurement of free space (REP 117). NaN and zero
    say nothing, so a scan is dead if it has nothing else, or if its angles or limits make no sense.
    """
    angles_usable = math.isfinite(scan.angle_min) and 0 < abs(scan.angle_increment) < math.inf
    if not (angles_usable and scan.range_max > scan.range_min):
        return True
    ranges = np.asarray(scan.ranges)
    return not ((ranges >= _least_range(scan)).any() or (ranges == -np.inf).any())


def scan_points(scan: Any, mount: Mount) -> Array:
    """Give the (N, 2) returns of a LaserScan in the base frame, as if the robot stood still."""
    return scan_returns(scan, mount)[0]


def scan_returns(scan: Any, mount: Mount) -> tuple[Array, Array]:
    """Give the (N, 2) returns of a LaserScan in the base frame, and the number of each one's beam.

    Minus infinity means too near to measure (REP 117), and becomes a return at the minimum range.
    """
    ranges, least = np.array(scan.ranges, float), _least_range(scan)
    ranges[ranges == -np.inf] = least
    hit = ((ranges >= least) & (ranges < scan.range_max)).nonzero()[0]
    # As complex numbers the points are one flat array, which is three times as fast as (N, 2).
    directions = beam_directions(mount, scan.angle_min, scan.angle_increment, len(ranges)).view(complex)[:, 0]
    return (directions[hit] * ranges[hit] + complex(mount.x, mount.y)).view(float).reshape(-1, 2), hit


def _least_range(scan: Any) -> float:
    """Give the shortest range that is a return. Zero never is, whatever the message says."""
    return float(max(scan.range_min, 1e-3))


def scan_view(scan: Any, mount: Mount) -> FieldOfView:
    """Give the bearings that a LaserScan sweeps, in the base frame."""
    return field_of_view(mount, scan.angle_min, scan.angle_increment, len(scan.ranges), _least_range(scan))


class VehicleTracker:
    """Other cars, from MarkerArrays in which every array lists all of them as CUBE markers."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int], tuple[float, float, float, float]] = {}

    def update(self, message: Any, time: float) -> Array:
        """Give (V, 6) `VEHICLE_COLUMNS`. `time` stands in for markers that have no stamp.

        Speed is along the car's heading, since its last marker; a car seen for the first time has none.
        """
        rows, seen = [], {}
        for marker in message.markers:
            x, y, yaw = pose(marker)
            gone = marker.action in (_MARKER_DELETE, _MARKER_DELETE_ALL)
            if gone or marker.type != _MARKER_CUBE or not math.isfinite(x + y):
                continue
            yaw = yaw if math.isfinite(yaw) else 0.0  # RViz draws an unset orientation this way.
            now, key = stamp(marker) or time, (marker.ns, marker.id)
            before, last_x, last_y, speed = self._last.get(key, (now, x, y, 0.0))
            if now > before:
                speed = ((x - last_x) * math.cos(yaw) + (y - last_y) * math.sin(yaw)) / (now - before)
            seen[key] = now, x, y, speed
            rows.append((x, y, yaw, speed, marker.scale.x, marker.scale.y))
        self._last = seen
        return np.array(rows, float).reshape(-1, len(VEHICLE_COLUMNS))
