import math

import numpy as np
import pytest
from support.recordings import problems, read, with_stamp

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import transform_points
from dmpl_ros.recordings.clouds import CLOUD
from testbed.scripted_bags import (
    EPOCH,
    ROOM_RADIUS,
    Drive,
    Entry,
    cloud_fields,
    header,
    pose_fields,
    room_cloud,
    stamped,
    write_bag,
)

DRIVE = Drive()
LIDAR = {"ahead": 0.2, "yaw": math.pi}


def off_the_wall(found):
    world = transform_points(found.pose[:, None], found.points.astype(float))
    return np.nanmax(np.abs(np.linalg.norm(world, axis=-1) - ROOM_RADIUS))


def with_ranges(scan, where, value):
    ranges = scan.fields["ranges"].copy()
    ranges[where] = value
    return scan._replace(fields=scan.fields | {"ranges": ranges})


@pytest.mark.parametrize("clock", ["late", "its own"])
def test_points_from_a_slow_turned_lidar_land_on_the_wall(tmp_path, clock):
    scans = DRIVE.scans(rate=4, **LIDAR)
    scans = [e._replace(received=e.received + 0.2) if clock == "late" else with_stamp(e, 7.0) for e in scans]
    bag = write_bag(tmp_path / "bag", DRIVE.mount(**LIDAR), DRIVE.odometry(), scans)
    (found,) = read(bag, with_points=True).demonstrations
    assert found.points.dtype == np.float16
    assert len(found.time) == 121
    assert off_the_wall(found) < 0.01
    assert read(bag).demonstrations[0].points is None


def test_a_mount_is_never_assumed(tmp_path):
    bag = write_bag(tmp_path / "bag", DRIVE.odometry(), DRIVE.scans(**LIDAR))
    assert read(bag).demonstrations[0].lidar.mount is None
    with pytest.raises(RecordingError, match="--lidar-mount"):
        read(bag, with_points=True)
    assert (
        off_the_wall(read(bag, with_points=True, lidar_mount=(0.2, 0, 0, 0, 0, math.pi)).demonstrations[0])
        < 0.01
    )


def test_rows_with_a_stale_or_dead_scan_are_left_out(tmp_path):
    scans = [
        with_ranges(e, slice(None), 0.0) if n > 90 else e
        for n, e in enumerate(DRIVE.scans())
        if not 20 < n < 50
    ]
    reading = read(write_bag(tmp_path / "bag", DRIVE.mount(), DRIVE.odometry(), scans), with_points=True)
    time = reading.demonstrations[0].time
    assert time[-1] == pytest.approx(9.0)
    assert not ((time > 2.35) & (time < 4.65)).any()
    assert "no fresh, live scan" in problems(reading)


def test_a_front_and_a_rear_lidar_are_merged(tmp_path):
    topics = []
    for name, place in (("front", {"ahead": 0.3}), ("rear", {"ahead": -0.3, "yaw": math.pi})):
        halves = (with_ranges(e, np.r_[:90, 270:360], np.inf) for e in DRIVE.scans(**place))
        topics += [[stamped(e.received, f"/{name}/scan", e.type, name, e.fields) for e in halves]]
        topics += [DRIVE.mount(frame=name, **place)]
    bag = write_bag(tmp_path / "bag", DRIVE.odometry(), *topics)
    (found,) = read(bag, with_points=True).demonstrations
    assert len(found.lidar.view) == 2
    assert np.isfinite(found.points[..., 0]).mean() > 0.95
    assert off_the_wall(found) < 0.01
    assert {len(scan.points) for scan in found.scans} == {360}
    assert len(read(bag, scan_topic="rear/scan").demonstrations[0].scans[0].points) == 180


def test_whole_scans_are_kept_along_the_drive_and_from_its_end(tmp_path):
    bag = write_bag(tmp_path / "bag", DRIVE.mount(**LIDAR), DRIVE.odometry(), DRIVE.scans(rate=7, **LIDAR))
    (found,) = read(bag).demonstrations
    poses = DRIVE.pose([scan.time for scan in found.scans])
    assert (np.abs(np.diff(poses, axis=0)).max(axis=0) < (0.3, 0.3, 0.26)).all()
    assert poses[[0, -1]] == pytest.approx(DRIVE.pose([0, DRIVE.duration]))
    for pose, scan in zip(poses, found.scans, strict=True):
        assert (scan.points.dtype, scan.points.shape) == (np.float32, (360, 2))
        assert np.hypot(*transform_points(pose, scan.points).T) == pytest.approx(ROOM_RADIUS, abs=0.01)


def test_a_cloud_of_128_beams_serves_as_the_lidar(tmp_path):
    drive = Drive([(1.5, 0.4, 0.3)])
    clouds = (
        stamped(EPOCH + time, "/points", CLOUD, "laser", cloud_fields(room_cloud(drive.pose(time), 0.5, 128)))
        for time in drive.times(2)
    )
    bag = write_bag(tmp_path / "bag", drive.odometry(), clouds)
    (found,) = read(bag, with_points=True, lidar_mount=(0, 0, 0.5, 0, 0, 0)).demonstrations
    assert len(found.time) == 16
    assert off_the_wall(found) < 0.01
    assert not found.lidar.view.planar


def test_the_body_is_found_and_removed(tmp_path):
    scans = [with_ranges(scan, slice(30, 40), 0.25) for scan in DRIVE.scans()]
    (found,) = read(
        write_bag(tmp_path / "bag", DRIVE.mount(), DRIVE.odometry(), scans), with_points=True
    ).demonstrations
    assert np.linalg.norm(found.lidar.body, axis=1) == pytest.approx([0.25] * 4, abs=1e-3)
    assert off_the_wall(found) < 0.01


def test_a_deck_that_a_3d_lidar_looks_down_on_is_removed(tmp_path):
    rings = np.outer([0.25, 0.35, 0.45], np.exp(1j * np.linspace(2.5, 3.1, 30))).ravel()
    deck = np.column_stack([rings.real, rings.imag, np.full(len(rings), -0.2)])
    seen = ((time, np.vstack([deck, room_cloud(DRIVE.pose(time), 0.5, 3, 90)])) for time in DRIVE.times(5))
    clouds = (stamped(EPOCH + time, "/points", CLOUD, "laser", cloud_fields(each)) for time, each in seen)
    bag = write_bag(tmp_path / "bag", DRIVE.odometry(), clouds)
    (found,) = read(bag, lidar_mount=(0, 0, 0.5, 0, 0, 0)).demonstrations
    assert {len(scan.points) for scan in found.scans} <= {89, 90}
    assert min(np.hypot(*scan.points.T).min() for scan in found.scans) > 1


def test_a_wall_that_is_followed_is_not_taken_for_the_body(tmp_path):
    radius = ROOM_RADIUS - 0.4
    drive = Drive([(15.0, 0.5, 0.5 / radius)], start=(radius, 0.0, math.pi / 2))
    bag = write_bag(tmp_path / "bag", drive.mount(), drive.odometry(), drive.scans())
    assert len(read(bag).demonstrations[0].lidar.body) == 0


def cars(frame):
    for time in DRIVE.times(4):
        car = {"header": header(EPOCH + time, frame), "type": 1, "pose": pose_fields((2 * time, 3, 0))}
        markers = [car | {"scale": {"x": 4.0, "y": 2.0}}] if time < 6 else []
        yield Entry(EPOCH + time, "/vehicles", "visualization_msgs/msg/MarkerArray", {"markers": markers})


def test_other_cars_are_placed_at_each_rows_time(tmp_path):
    (found,) = read(
        write_bag(tmp_path / "bag", DRIVE.odometry(), cars("odom")), with_vehicles=True
    ).demonstrations
    assert found.vehicles[31] == pytest.approx(np.array([[6.2, 3, 0, 2, 4, 2]]), abs=1e-3)
    assert len(found.observation(100).vehicles) == 0
    with pytest.raises(RecordingError, match="frame map, but the poses are in odom"):
        read(write_bag(tmp_path / "other", DRIVE.odometry(), cars("map")), with_vehicles=True)
