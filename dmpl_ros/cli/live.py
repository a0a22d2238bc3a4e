"""What the commands that talk to a running robot have in common."""

from argparse import REMAINDER, ArgumentParser
from importlib.util import find_spec

from dmpl_ros.errors import DmplError


def add_ros_arguments(parser: ArgumentParser) -> None:
    """Add the options that say which robot is meant."""
    parser.add_argument("--namespace", default="", help="The robot's namespace.")
    parser.add_argument(
        "--ros-args", nargs=REMAINDER, default=[], help="All that follows is passed on to ROS."
    )


def require_ros() -> None:
    """Raise `DmplError` unless rclpy can be imported."""
    if not find_spec("rclpy"):
        raise DmplError("rclpy is missing. Source your ROS installation, or install dmpl_ros[ros].")
