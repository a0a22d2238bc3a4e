import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dmpl_ros.geometry import transform_points
from dmpl_ros.lidar import Band, Mount
from dmpl_ros.recordings.bag import typestore
from dmpl_ros.recordings.clouds import CLOUD
from dmpl_ros.recordings.sweeps import SweepReader, is_dead
from dmpl_ros.recordings.transforms import TransformTree
from dmpl_ros.recordings.writer import reduced_cloud
from testbed.scripted_bags import (
    ROOM_RADIUS,
    SCAN,
    cloud_fields,
    message,
    room_cloud,
    transform,
)

BAND = Band(0.05, 1.5)
HIGH = Mount(z=0.5)
TF = "tf2_msgs/msg/TFMessage"


def cloud(points, delays=None):
    return message(CLOUD, cloud_fields(np.asarray(points, float), delays))


def scan(first, last, ranges=(2.0,) * 200, **more):
    layout = {"angle_min": first, "angle_increment": (last - first) / (len(ranges) - 1), "range_max": 20.0}
    return message(SCAN, layout | {"ranges": ranges} | more)


def test_a_scan_is_corrected_for_motion_during_its_sweep():
    (vx, vy, w), delays = (1.5, 0.4, 1.2), np.arange(360) / 1800
    place = complex(vx, vy) * (np.exp(1j * w * delays) - 1) / (1j * w)
    beams = np.exp(1j * (np.radians(np.arange(360)) + w * delays))
    along = (place * beams.conj()).real
    ranges = np.sqrt(along**2 + 25 - np.abs(place) ** 2) - along
    swept = scan(0.0, np.radians(359), ranges, time_increment=1 / 1800)
    points, _ = SweepReader(BAND).read(swept, Mount(), (vx, vy, w))
    assert points.view(complex)[:, 0] == pytest.approx(place + ranges * beams, abs=1e-3)


def test_a_sweep_that_changes_goes_all_round_and_a_cropped_one_does_not():
    changing, cropped = SweepReader(BAND), SweepReader(BAND)
    for first, last in ((0.02, 6.26), (0.5, 5.5), (0.1, 5.9)):
        views = changing.read(scan(first, last), Mount())[1], cropped.read(scan(0.5, 5.5), Mount())[1]
    assert [each.width for each in views] == pytest.approx([2 * math.pi, 5.05], abs=0.01)


@pytest.mark.parametrize("pitch", [0.0, 0.02, -0.02])
def test_a_cloud_gives_the_wall_and_a_low_box_but_no_floor_or_ceiling(pitch):
    extra = [(2.0, 0.0, -0.3), (0.0, 3.0, 1.2), (np.nan,) * 3, (0.0,) * 3]
    seen = Rotation.from_euler("y", pitch).apply(np.vstack([room_cloud((0, 0, 0), 0.5), extra]))
    points, view = SweepReader(BAND).read(cloud(seen), HIGH)
    off_wall = np.abs(np.hypot(*points.T) - ROOM_RADIUS) > 0.05
    assert points[off_wall] == pytest.approx(np.array([[2.0, 0.0]]), abs=0.02)
    assert len(points) > 700
    assert (view.planar, view.width) == (False, 2 * math.pi)
    assert view.nearest == pytest.approx(0.45 / math.tan(0.3 - abs(pitch)), abs=0.06)


def test_the_robots_own_body_does_not_hide_what_is_beyond_it():
    points, _ = SweepReader(BAND).read(cloud([(0.2, 0, -0.1), (3.0, 0, 0.1), (4.0, 0, 0.2)]), HIGH)
    assert points[:, 0] == pytest.approx([0.2, 3.0])


def test_a_camera_that_looks_to_the_left_has_that_view():
    seen = room_cloud((0, 0, 0), 0.5)
    _, view = SweepReader(BAND).read(
        cloud(seen[seen[:, 0] > np.abs(seen[:, 1])]), HIGH._replace(yaw=np.pi / 2)
    )
    assert view.centre == pytest.approx(np.pi / 2, abs=0.05)
    assert 1.4 < view.width <= np.pi / 2 + 1e-9


@pytest.mark.parametrize("known", [True, False])
def test_a_reduced_cloud_is_small_and_reads_the_same(known):
    seen = room_cloud((1, 2, 0), 0.5)
    whole = cloud(seen, np.arange(len(seen)) % 1024 / 10240)
    data = reduced_cloud(bytes(typestore().serialize_cdr(whole, CLOUD)), HIGH if known else None, BAND)
    (before, view), (after, same) = (
        SweepReader(BAND).read(each, HIGH, (1.0, 0.0, 0.5))
        for each in (whole, typestore().deserialize_cdr(data, CLOUD))
    )
    assert after == pytest.approx(before, abs=1e-5)
    assert view == same
    assert len(data) < (15_000 if known else 200_000)


def test_a_cloud_with_no_points_or_too_few_bytes_is_dead():
    short = cloud([(1, 1, 1)] * 2)
    assert not is_dead(short)
    short.data = short.data[:50]
    assert all(map(is_dead, (short, cloud(np.empty((0, 3))), cloud([(np.nan,) * 3, (0, 0, 0)]))))


def link(time, parent, child, pose):
    return message(TF, transform(time, parent, child, pose).fields)


def test_moving_transforms_are_interpolated_and_never_taken_for_a_mount():
    tree = TransformTree()
    tree.add(link(0, "base_link", "laser", (0.2, 0, 0)))
    tree.add(link(9, "/map", "odom", (5, 0, 1)), static=False)
    for time, pose in ((10, (0, 0, 3.1)), (11, (1, 0, -3.1))):
        tree.add(link(time, "odom", "base_link", pose), static=False)
    assert tree.pose("map", "laser", 10.5)[:2] == pytest.approx(transform_points((5, 0, 1), (0.3, 0)))
    assert tree.pose("odom", "base_link") == pytest.approx((1, 0, -3.1))
    assert (tree.latest("odom", "laser"), tree.latest("map", "laser")) == (11, 9)
    assert tree.mount("base_link", "laser") == pytest.approx(Mount(0.2))
    assert tree.mount("base_link", "odom") is None
    assert tree.pose("map", "camera") is None
