import csv

import numpy as np
import pytest
from support.recordings import assert_is_drive, problems, read, saved, scripted, with_noise

from dmpl_ros.demonstration import Mark
from dmpl_ros.errors import RecordingError
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag

ANGLES = np.linspace(0, 2.5, 26)
X, Y, ZEROS = 10 * np.sin(ANGLES), 10 * (1 - np.cos(ANGLES)), 0 * ANGLES
AUTOWARE = "x,y,z,yaw,velocity,change_flag"
ARCS = {
    "plain": ("x,y,yaw,velocity", [X, Y, ANGLES, ZEROS + 2]),
    "no yaw": ("x,y,speed", [X, Y, ZEROS + 2]),
    "Autoware": (AUTOWARE, [X, Y, ZEROS, ANGLES, ZEROS + 7.2, ZEROS]),
    "Autoware Mini": (AUTOWARE, [X, Y, ZEROS, np.degrees(ANGLES), ZEROS + 2, ZEROS]),
    "stated unit": (AUTOWARE.replace("velocity", "velocity (m/s)"), [X, Y, ZEROS, ANGLES, ZEROS + 2, ZEROS]),
    "race line": ("# id\n# s_m, x_m, y_m, psi_rad, vx_mps", [10 * ANGLES, X, Y, ANGLES, ZEROS + 2]),
    "yaw from north": ("# x_m, y_m, psi_rad, vx_mps", [X, Y, ANGLES - np.pi / 2, ZEROS + 2]),
}


def assert_is_arc(reading):
    (found,) = reading.demonstrations
    assert found.pose[-1] == pytest.approx((X[-1], Y[-1], 2.5), abs=0.005)
    assert np.abs(found.action - (2.0, 0.2)).max() < 0.02


@pytest.mark.parametrize("name", ARCS)
def test_waypoints_are_driven_at_their_speeds(tmp_path, name):
    header, columns = ARCS[name]
    assert_is_arc(read(saved(tmp_path, np.column_stack(columns), header)))


def test_autowares_old_format_has_no_header_and_no_first_speed(tmp_path):
    rows = np.column_stack([X, Y, ZEROS, ANGLES, ZEROS + 7.2])
    assert_is_arc(read(saved(tmp_path, rows, "-1.0,0.05,0.0,-0.1")))


def test_waypoints_may_start_and_end_at_rest_and_reverse(tmp_path):
    rows = [(0, 0, 0), (1, 0, 1), (2, 0, 1), (3, 0, 0), (2.5, 0, -0.5), (2, 0, 0)]
    (found,) = read(saved(tmp_path, rows, "x,y,v")).demonstrations
    assert found.duration == pytest.approx(9.0)
    assert found.pose[[50, -1]] == pytest.approx(np.array([(3, 0, 0), (2, 0, 0)]), abs=1e-3)
    assert found.action[[10, 25, 70], 0] == pytest.approx([0.525, 1, -0.49], abs=0.01)


def test_a_sharp_corner_between_far_waypoints_is_not_swung_wide(tmp_path):
    (found,) = read(saved(tmp_path, [(0, 0, 0.5), (5, 0, 0.5), (5, 5, 0.5)], "x,y,v")).demonstrations
    assert np.minimum(np.abs(found.pose[:, 1]), np.abs(found.pose[:, 0] - 5)).max() < 0.06


def test_waypoints_need_a_speed(tmp_path):
    with pytest.raises(RecordingError, match="a speed that is not zero"):
        read(saved(tmp_path, np.column_stack([X, Y, ZEROS]), "x,y,velocity"))


@pytest.mark.parametrize("delimiter", [" ", "\t"])
def test_a_tum_trajectory_is_read(tmp_path, delimiter):
    drive = Drive()
    time = np.array(list(drive.times(10)))
    x, y, yaw = drive.pose(time).T
    table = np.column_stack([EPOCH + time, x, y, 0 * x, 0 * x, 0 * x, np.sin(yaw / 2), np.cos(yaw / 2)])
    np.savetxt(tmp_path / "drive.tum", table, delimiter=delimiter, header="ground truth\nof a drive")
    assert_is_drive(read(tmp_path), drive)


def test_a_mark_takes_the_pause_that_it_is_in_or_near(tmp_path):
    drive = Drive([(5, 0.4, 0), (20, 0, 0), (10, 0.4, 0), (3, 0, 0), (5, 0.4, 0)])
    said = [(12, "Shelf A"), (12.3, "Shelf A"), (30, "=door, «2» "), (34, "dock"), (60, "late")]
    places = [
        Entry(EPOCH + t, "/robot/dmpl/place", "std_msgs/msg/String", {"data": name}) for t, name in said
    ]
    reading = read(write_bag(tmp_path / "bag", drive.odometry(), places))
    marks = [mark._replace(time=round(mark.time, 1)) for mark in reading.demonstrations[0].marks]
    assert marks == [Mark("Shelf A", 12, 20), Mark("=door, «2» ", 30, 0), Mark("dock", 35, 3)]
    assert "'late' was marked while" in problems(reading)


@pytest.mark.parametrize("name", ["NA", "007", 'Küche, "links"', "#1", "=1+1"])
def test_a_place_in_a_table_keeps_its_text_and_its_wait_under_noise(tmp_path, name):
    table = with_noise(scripted([(4, 0.5, 0, 0), (10, 0, 0, 0), (4, 0.5, 0, 0)]), 0.02)
    with (tmp_path / "drive.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [
                ("place", "t", "x", "y", "yaw"),
                *((name * (7 < t < 9), t, *rest) for t, *rest in table.tolist()),
            ]
        )
    (mark,) = read(tmp_path).demonstrations[0].marks
    assert mark.name == name
    assert (mark.time, mark.wait) == pytest.approx((8, 9.8), abs=0.4)
