"""How Gazebo is started, and with which robot. `ros2 launch` imports this, so it needs nothing from pip."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dmpl_ros.errors import DmplError, SettingsError, unknown_name

WORLDS = ("workshop", "warehouse")


@dataclass(frozen=True)
class GazeboRobot:
    """What the nodes need to know about one of the robots in worlds/robots.

    Attributes:
        bridge: The file in config/ that lists its topics.
        sensing: Parameters for the recorder and the controller.
        body: Parameters for the controller alone.
    """

    bridge: str = "gazebo_bridge.yaml"
    sensing: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)


ROBOTS = {
    "differential": GazeboRobot(),
    "mecanum": GazeboRobot(),
    "lidar_3d": GazeboRobot("gazebo_bridge_3d.yaml", {"lidar_mount": [0.0, 0.0, 0.45, 0.0, 0.0, 0.0]}),
    "jackal_sized": GazeboRobot(
        sensing={"lidar_mount": [0.12, 0.0, 0.3, 0.0, 0.0, 0.0]},
        body={"footprint": [0.254, 0.215, -0.254, 0.215, -0.254, -0.215, 0.254, -0.215]},
    ),
}


def with_robot(worlds: Path, robot: str) -> list[str]:
    """Give the start of a command under which a world that includes `robot.sdf` gets this robot."""
    if robot not in ROBOTS:
        raise SettingsError(unknown_name("gazebo_robot", robot, ROBOTS))
    folders = [str(worlds / "robots" / robot), str(worlds), os.environ.get("GZ_SIM_RESOURCE_PATH")]
    resources = os.pathsep.join(filter(None, folders))
    # Gazebo embeds Python, which the rclpy wheels would try to restart if they are installed.
    return ["env", f"GZ_SIM_RESOURCE_PATH={resources}", "_ROS_WHEELS_BOOTSTRAP_COMPLETE=1"]


def gazebo_command(worlds: Path, world: str, robot: str, window: bool) -> list[str]:
    """Give the command that runs one of the `WORLDS` in the folder `worlds`, or any SDF file."""
    file = worlds / f"{world}.sdf" if world in WORLDS else Path(world)
    if not file.is_file():
        raise SettingsError(unknown_name("world", world, WORLDS) + "; or an SDF file")
    environment = with_robot(worlds, robot)
    if not shutil.which("gz"):
        raise DmplError("`gz` is not on the PATH: install Gazebo Harmonic or Ionic")
    return [*environment, "gz", "sim", "-r", *([] if window else ["-s", "--headless-rendering"]), str(file)]
