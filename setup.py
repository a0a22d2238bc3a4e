"""Package metadata, kept here because colcon and pip both read it."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

# colcon's --symlink-install runs this file through a link, in another folder.
REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")
NODES = ("recorder", "reward_server", "controller", "simulator", "watchdog", "gazebo_bridge")
ROS_WHEELS = (
    "rclpy>=7.1,<8",
    "rmw-fastrtps-cpp",
    "diagnostic-msgs",
    "geometry-msgs",
    "nav-msgs",
    "sensor-msgs",
    "std-srvs",
    "visualization-msgs",
)
SHARED = ("launch", "config", "worlds", "worlds/parts", *glob("worlds/robots/*"))

setup(
    name="dmpl_ros",
    version="0.3.0",
    description="Teach a mobile robot by driving it: Density Matching Policy Learning for ROS 2.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["dmpl_ros", "dmpl_ros.*"]),
    package_data={"": ["py.typed", "*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dmpl_ros"]),
        ("share/dmpl_ros", ["package.xml", "resource/path.dsv"]),
        *((f"share/dmpl_ros/{name}", glob(f"{name}/*.*")) for name in SHARED),
    ],
    install_requires=[line for line in REQUIREMENTS.read_text().splitlines() if line and line[0] != "#"],
    extras_require={
        "ros": [f"ros-jazzy-{name}" for name in ROS_WHEELS],
        "test": ["hypothesis", "pytest"],
        "dev": ["import-linter", "mypy", "pytest-xdist", "ruff"],
    },
    entry_points={
        "console_scripts": [
            "dmpl = dmpl_ros.cli.main:main",
            *(f"{name}_node = dmpl_ros.nodes.{name}:main" for name in NODES),
        ],
    },
)
