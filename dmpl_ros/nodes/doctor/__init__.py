"""Looks at the live graph, sends nothing, and names what would keep the robot from driving."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import rclpy
from rclpy.exceptions import NameValidationException

from dmpl_ros.errors import SettingsError
from dmpl_ros.installation import Finding
from dmpl_ros.nodes.doctor.commands import check_commands, check_nodes
from dmpl_ros.nodes.doctor.sensors import check_clocks, check_mounts, check_sensors
from dmpl_ros.nodes.doctor.survey import Survey

CHECKS = (check_sensors, check_clocks, check_mounts, check_commands, check_nodes)


def examine(
    namespace: str,
    names: Mapping[str, str],
    parameters: Mapping[str, Any],
    seconds: float,
    ros_arguments: Sequence[str],
) -> list[Finding]:
    """Listen for `seconds` and give the findings.

    Args:
        names: The topics that the user has named.
        parameters: Those that the controller is launched with.
    """
    os.environ.setdefault("ROS_SUPER_CLIENT", "true")  # A discovery server shows only these the whole graph.
    rclpy.init(args=["--ros-args", *ros_arguments])
    try:
        node = rclpy.create_node("dmpl_doctor", namespace=namespace)
        survey, deadline = Survey(node, names, parameters), time.monotonic() + seconds
        while time.monotonic() < deadline:
            survey.refresh()
            rclpy.spin_once(node, timeout_sec=0.1)
        return [finding for check in CHECKS for finding in check(survey)]
    except NameValidationException as error:
        raise SettingsError(str(error)) from error
    finally:
        rclpy.try_shutdown()
