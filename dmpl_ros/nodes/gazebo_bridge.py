"""`gazebo_bridge_node`: a stand-in for ros_gz_bridge on machines that have Gazebo's Python bindings only."""

from array import array
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from dmpl_ros.errors import DmplError, SettingsError
from dmpl_ros.nodes.base import DmplNode, run
from dmpl_ros.nodes.topics import ODOMETRY, SCAN, TWIST, TWIST_STAMPED, message_class
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.settings.gazebo import BridgeSettings
from dmpl_ros.settings.parameter_file import load_yaml

# The versions of gz-transport and gz-msgs in Ionic and in Harmonic.
_RELEASES = (("transport14", "msgs11"), ("transport13", "msgs10"))
_QUEUE = 10


def _copy(source: Any, target: Any, names: Iterable[str] = "xyz") -> None:
    for name in names:
        setattr(target, name, getattr(source, name))


def _labels(message: Any) -> dict[str, str]:
    return {each.key: each.value[0].replace("::", "/") for each in message.header.data if each.value}


def _header(message: Any) -> Header:
    stamp = Time(sec=message.header.stamp.sec, nanosec=message.header.stamp.nsec)
    return Header(stamp=stamp, frame_id=_labels(message).get("frame_id", ""))


def _clock(gz: Any, ros: Any) -> None:
    ros.clock.sec, ros.clock.nanosec = gz.sim.sec, gz.sim.nsec


def _twist(source: Any, target: Any) -> None:
    source = getattr(source, "twist", source)
    _copy(source.linear, target.linear)
    _copy(source.angular, target.angular)


def _odometry(gz: Any, ros: Any) -> None:
    ros.header, ros.child_frame_id = _header(gz), _labels(gz).get("child_frame_id", "")
    _copy(gz.pose.position, ros.pose.pose.position)
    _copy(gz.pose.orientation, ros.pose.pose.orientation, "xyzw")
    _twist(gz.twist, ros.twist.twist)


def _scan(gz: Any, ros: Any) -> None:
    ros.header = _header(gz)
    ros.header.frame_id = gz.frame.replace("::", "/")
    ros.angle_min, ros.angle_max, ros.angle_increment = gz.angle_min, gz.angle_max, gz.angle_step
    ros.range_min, ros.range_max = gz.range_min, gz.range_max
    middle_row = gz.vertical_count // 2 * gz.count
    ros.ranges = array("f", gz.ranges[middle_row : middle_row + gz.count])


def _cloud(gz: Any, ros: Any) -> None:
    ros.header, ros.data = _header(gz), array("B", gz.data)
    _copy(gz, ros, ("height", "width", "point_step", "row_step", "is_bigendian", "is_dense"))
    # Both list the same data types in the same order, but ROS counts them from 1.
    ros.fields = [
        PointField(name=each.name, offset=each.offset, datatype=each.datatype + 1, count=each.count)
        for each in gz.field
    ]


def _transforms(gz: Any, ros: Any) -> None:
    for pose in gz.pose:
        link = TransformStamped(header=_header(pose), child_frame_id=_labels(pose).get("child_frame_id", ""))
        _copy(pose.position, link.transform.translation)
        _copy(pose.orientation, link.transform.rotation, "xyzw")
        ros.transforms.append(link)


# For each direction and pair of types, what fills the new message from the one received.
_CONVERSIONS: dict[tuple[str, str, str], Callable[[Any, Any], None]] = {
    ("GZ_TO_ROS", "gz.msgs.Clock", "rosgraph_msgs/msg/Clock"): _clock,
    ("GZ_TO_ROS", "gz.msgs.Odometry", ODOMETRY): _odometry,
    ("GZ_TO_ROS", "gz.msgs.LaserScan", SCAN): _scan,
    ("GZ_TO_ROS", "gz.msgs.PointCloudPacked", CLOUD): _cloud,
    ("GZ_TO_ROS", "gz.msgs.Pose_V", "tf2_msgs/msg/TFMessage"): _transforms,
    ("ROS_TO_GZ", "gz.msgs.Twist", TWIST): _twist,
    ("ROS_TO_GZ", "gz.msgs.Twist", TWIST_STAMPED): _twist,
}
_MODULES = {
    "Clock": "clock",
    "Odometry": "odometry",
    "LaserScan": "laserscan",
    "PointCloudPacked": "pointcloud_packed",
    "Pose_V": "pose_v",
    "Twist": "twist",
}


class GazeboBridgeNode(DmplNode):
    """Bridges the entries of a ros_gz_bridge YAML file that a wheeled robot with a lidar needs."""

    def __init__(self) -> None:
        super().__init__("gazebo_bridge_node", BridgeSettings)
        path = BridgeSettings.pick(self.values).config_file
        entries = load_yaml(path)
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            raise SettingsError(f"{path}: expected a list of topics, as ros_gz_bridge takes")
        installed = [each for each in _RELEASES if find_spec("gz") and find_spec(f"gz.{each[0]}")]
        if not installed:
            raise DmplError("found neither ros_gz_bridge nor the Python bindings of gz-transport 13 or 14")
        transport, self._messages = installed[0]
        self._gazebo = import_module(f"gz.{transport}").Node()
        for number, entry in enumerate(entries, 1):
            self._bridge(entry, f"{path}, entry {number}")

    def _bridge(self, entry: dict[str, Any], place: str) -> None:
        names = [entry.get(key) for key in ("topic_name", "ros_topic_name", "gz_topic_name")]
        ros_topic, gz_topic = names[1] or names[0] or names[2], names[2] or names[0] or names[1]
        direction, gz_type, ros_type = (
            str(entry.get(key)) for key in ("direction", "gz_type_name", "ros_type_name")
        )
        convert = _CONVERSIONS.get((direction, gz_type, ros_type))
        if not (convert and isinstance(ros_topic, str) and isinstance(gz_topic, str)):
            known = "; ".join(" ".join(each) for each in _CONVERSIONS)
            raise SettingsError(f"{place}: needs a topic's name, and one of these: {known}")
        if not (ros_class := message_class(ros_type)):
            self.get_logger().info(f"{ros_topic} is not bridged, because {ros_type} is not installed")
            return
        name = gz_type.rpartition(".")[2]
        gz_class = getattr(import_module(f"gz.{self._messages}.{_MODULES[name]}_pb2"), name)
        if direction == "GZ_TO_ROS":
            publisher = self.create_publisher(ros_class, ros_topic, _QUEUE)
            self._gazebo.subscribe(gz_class, gz_topic, _relay(convert, ros_class, publisher))
        else:
            publisher = self._gazebo.advertise(gz_topic, gz_class)
            self.create_subscription(ros_class, ros_topic, _relay(convert, gz_class, publisher), _QUEUE)

    def close(self) -> None:
        """Stop Gazebo's thread from publishing on a node that is about to go."""
        for topic in self._gazebo.subscribed_topics():
            self._gazebo.unsubscribe(topic)


def _relay(convert: Callable[[Any, Any], None], kind: Any, publisher: Any) -> Callable[[Any], None]:
    def relay(received: Any) -> None:
        convert(received, message := kind())
        publisher.publish(message)

    return relay


def main() -> int:
    """Run the node."""
    return run(GazeboBridgeNode)
