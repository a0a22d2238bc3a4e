import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from dmpl_ros.lidar import Mount
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.transforms import TransformTree
from testbed.scripted_bags import SCAN, message

INF, NAN = math.inf, math.nan
angles = st.tuples(st.floats(-3, 3), st.floats(-1.4, 1.4), st.floats(-3, 3))


def scan(*ranges, **fields):
    limits = {"angle_increment": math.pi / 2, "range_min": 0.1, "range_max": 5.0}
    return message(SCAN, limits | fields | {"ranges": ranges})


def quaternion(rpy):
    return dict(zip("xyzw", Rotation.from_euler("xyz", rpy).as_quat(), strict=True))


def tree(*links):
    found = TransformTree()
    for parent, child, x, rpy in links:
        transform = {"translation": {"x": x}, "rotation": quaternion(rpy)}
        link = {"header": {"frame_id": parent}, "child_frame_id": child, "transform": transform}
        found.add(message("tf2_msgs/msg/TFMessage", {"transforms": [link]}))
    return found


@given(angles)
def test_yaw_is_that_of_scipy_on_a_slope_too(rpy):
    assert messages.pose(message("geometry_msgs/msg/Pose", {"orientation": quaternion(rpy)}))[
        2
    ] == pytest.approx(rpy[2])


def test_only_returns_within_the_limits_become_points():
    points = messages.scan_points(scan(1.0, -INF, INF, NAN, 0.0, 0.05, 5.0, 99.0), Mount())
    assert points == pytest.approx(np.array([[1.0, 0.0], [0.0, 0.1]]))


def test_an_upside_down_lidar_mirrors_its_points():
    assert messages.scan_points(scan(NAN, 2.0), Mount(x=0.5, roll=math.pi))[0] == pytest.approx([0.5, -2.0])


@pytest.mark.parametrize(
    ("laser", "dead"),
    [
        (scan(INF, INF), False),
        (scan(99.0, 99.0), False),
        (scan(0.0, 0.0, 0.0, 1.0), False),
        (scan(0.0, NAN), True),
        (scan(), True),
        (scan(1.0, range_max=0.0), True),
        (scan(1.0, angle_increment=NAN), True),
    ],
)
def test_open_space_is_told_from_a_dead_scanner(laser, dead):
    assert messages.scan_is_dead(laser) == dead


@given(angles, angles)
def test_a_mount_is_composed_up_and_down_the_tree(base, lidar):
    mount = tree(("root", "base", 1.0, base), ("/root", "lidar", 3.0, lidar)).mount("base", "/lidar")
    to_base = Rotation.from_euler("xyz", base).inv()
    assert mount[:3] == pytest.approx(to_base.apply([2.0, 0, 0]), abs=1e-9)
    assert (to_base * Rotation.from_euler("xyz", lidar)).as_matrix() == pytest.approx(
        Rotation.from_euler("xyz", mount[3:]).as_matrix(), abs=1e-6
    )


def test_frames_that_are_not_joined_or_form_a_cycle_give_no_mount():
    level = (0.0, 0.0, 0.0)
    assert tree(("mast", "lidar", 1.0, level)).mount("base", "lidar") is None
    assert tree(("base", "lidar", 1.0, level), ("lidar", "base", 1.0, level)).mount("base", "lidar") is None
