"""The names that the nodes share, and their types and QoS."""

from importlib import import_module
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

STATUS = "dmpl/status"
MODEL = "dmpl/model"
HEARTBEAT = "dmpl/heartbeat"
WATCHDOG = "dmpl/watchdog"
LOADED = "dmpl/loaded_model"
ORIGIN = "dmpl/origin"
EPISODES = "dmpl/episodes"
CORRECTION = "dmpl/correction"
PLACE = "dmpl/place"
MARKED = "dmpl/marked"
GO = "dmpl/go"
ERRAND = "dmpl/errand"
REWARD_MAP = "dmpl/reward_map"
QUERY = "dmpl/reward_query"
ANSWER = "dmpl/reward"

TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
TWIST_TYPES = (TWIST, TWIST_STAMPED)
ACKERMANN_STAMPED = "ackermann_msgs/msg/AckermannDriveStamped"
COMMAND_TYPES = (*TWIST_TYPES, ACKERMANN_STAMPED)
TELEOP_TYPES = (*COMMAND_TYPES, "ackermann_msgs/msg/AckermannDrive")
ODOMETRY = "nav_msgs/msg/Odometry"
SCAN = "sensor_msgs/msg/LaserScan"
LIDAR_TYPES = (SCAN, "sensor_msgs/msg/PointCloud2")
TRANSFORMS = "tf2_msgs/msg/TFMessage"
MARKERS = "visualization_msgs/msg/MarkerArray"
LOCALISER_TYPES = ("geometry_msgs/msg/PoseWithCovarianceStamped", "geometry_msgs/msg/PoseStamped")

# A best-effort subscriber hears every publisher; a reliable publisher reaches every subscriber.
SENSOR_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
COMMAND_QOS = QoSProfile(depth=1)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATIC_TRANSFORM_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def message_class(type_name: str) -> Any:
    """Give the class of a type such as `nav_msgs/msg/Odometry`; None if its package is not installed."""
    package, kind, name = type_name.split("/")
    try:
        return getattr(import_module(f"{package}.{kind}"), name)
    except ImportError:
        return None
