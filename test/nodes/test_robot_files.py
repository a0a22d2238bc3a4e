from pathlib import Path

import pytest

from dmpl_ros.control.obstacles.footprint import Footprint
from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.settings.nodes import NODE_SETTINGS, TopicSettings
from dmpl_ros.settings.parameter_file import read_parameters, read_yaml
from dmpl_ros.settings.schema import reject_unknown

CONFIG = Path(__file__).parents[2] / "config"
SIZES = {
    "turtlebot3_burger": (0.138, 0.178),
    "turtlebot3_waffle": (0.281, 0.306),
    "turtlebot4": (0.342, 0.339),
    "jackal": (0.508, 0.430),
}


@pytest.mark.parametrize("robot", SIZES)
def test_a_robot_file_is_valid_and_its_footprint_has_the_makers_size(robot):
    path = CONFIG / f"robot_{robot}.yaml"
    remapped = read_yaml(path).get("topics", {}).get("ros__parameters", {})
    assert TopicSettings.from_mapping(remapped).cmd_vel_teleop == "cmd_vel_teleop"
    parameters = read_parameters(path, "controller_node")
    reject_unknown(parameters, *NODE_SETTINGS["controller_node"])
    settings = ControllerSettings.pick(parameters)
    outline = Footprint(settings.footprint, settings.footprint_radius).outline
    assert outline.max(axis=0) - outline.min(axis=0) == pytest.approx(SIZES[robot], abs=0.004)


def test_rviz_shows_only_topics_that_the_nodes_document():
    displays = read_yaml(CONFIG / "dmpl.rviz")["Visualization Manager"]["Displays"]
    shown = {each["Topic"]["Value"] for each in displays if "Topic" in each}
    manual = (CONFIG.parent / "docs" / "nodes.md").read_text()
    assert len(shown) == 8
    assert not {topic for topic in shown if f"`{topic}`" not in manual}
