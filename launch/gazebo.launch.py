"""A lidar robot in Gazebo. Without `model` it records your teleop drives; with one, it drives that model."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory, get_packages_with_prefixes
from launch.actions import ExecuteProcess, Shutdown
from launch_ros.actions import Node

from dmpl_ros.nodes.gazebo import ROBOTS, gazebo_command
from dmpl_ros.nodes.launching import Launch, describe

NODES = ["recorder_node", "reward_server_node", "controller_node", "watchdog_node"]


def bridge(launch: Launch, config_file: Path):
    usual = "ros_gz_bridge" in get_packages_with_prefixes()
    return Node(
        package="ros_gz_bridge" if usual else "dmpl_ros",
        executable="parameter_bridge" if usual else "gazebo_bridge_node",
        namespace=launch.arguments.get("namespace"),
        remappings=list(launch.topics.items()),
        parameters=[{"config_file": str(config_file)}],
        output="screen",
        on_exit=Shutdown(reason="the bridge ended"),
    )


def nodes(launch: Launch):
    share, driving = Path(get_package_share_directory("dmpl_ros")), "model" in launch.arguments
    name = launch.arguments["gazebo_robot"]
    command = gazebo_command(share / "worlds", launch.arguments["world"], name, launch.enabled("gui"))
    robot = ROBOTS[name]
    return [
        ExecuteProcess(cmd=command, name="gazebo", output="screen", on_exit=Shutdown(reason="Gazebo ended")),
        bridge(launch, share / "config" / robot.bridge),
        launch.node("recorder_node", **robot.sensing),
        # With no model the controller only passes the teleop's commands on.
        launch.node(
            "controller_node", autostart=driving, require_watchdog=True, **robot.sensing, **robot.body
        ),
        launch.node("watchdog_node"),
        *([launch.node("reward_server_node")] if driving else []),
    ]


def generate_launch_description():
    return describe(
        __file__,
        NODES,
        nodes,
        world=("workshop", "workshop, warehouse, or an SDF file that includes robot.sdf."),
        gazebo_robot=("differential", f"The simulated robot: {', '.join(ROBOTS)}."),
        gui=("true", "Open Gazebo's window."),
        use_sim_time=("true", "Take the time from Gazebo."),
    )
