"""Package metadata, kept here because colcon and pip both read it."""

from glob import glob

from setuptools import find_packages, setup

NODES = ("recorder", "reward_server", "controller", "simulator", "watchdog", "gazebo_bridge")
ROS_WHEELS = (
    "rclpy",
    "rmw-fastrtps-cpp",
    "diagnostic-msgs",
    "geometry-msgs",
    "nav-msgs",
    "sensor-msgs",
    "std-srvs",
    "visualization-msgs",
)

setup(
    name="dmpl_ros",
    version="0.1.0",
    description="Teach a mobile robot by driving it: Density Matching Policy Learning for ROS 2.",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["dmpl_ros", "dmpl_ros.*"]),
    package_data={"": ["py.typed", "*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dmpl_ros"]),
        ("share/dmpl_ros", ["package.xml"]),
        *((f"share/dmpl_ros/{name}", glob(f"{name}/*.*")) for name in ("launch", "config", "worlds")),
    ],
    install_requires=[
        "jinja2",
        "lz4",
        "matplotlib",
        "numba>=0.59",
        "numpy>=1.26",
        "pillow",
        # recordings/ uses its ROS 1 record parser and its sqlite3 storage class, which are not public.
        "rosbags>=0.11,<0.12",
        "ruamel.yaml",
        "scipy>=1.11",
        "threadpoolctl",
        "tqdm",
        "transforms3d>=0.4.2",
        "zstandard",
    ],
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
