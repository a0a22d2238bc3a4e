import numpy as np
import pytest
from support.recordings import read

from dmpl_ros.errors import RecordingError
from dmpl_ros.lidar import Band, Mount
from dmpl_ros.recordings.bag import Bag, decoder
from dmpl_ros.recordings.bases import base_kind
from dmpl_ros.recordings.sources import find_sources
from dmpl_ros.recordings.sweeps import SweepReader

# The path's length, and a bound on (v, w) from the maker's data sheet or the commands.
USABLE = {
    # The fixes are 126 m apart in all, of which over 1 m is the GPS settling after the car has stopped.
    "ackermann_gps_nav": (125.0, (2.0, 2.0)),
    "husky_gazebo": (2.25, (0.31, 0.31)),
    "jarvis_tf_odometry": (17.9, (0.52, 0.6)),
    "mecanum_mocap": (18.4, (0.25, 0.7)),
    "nav2_mcap_odom_only": (34.3, (0.51, 1.9)),
    "neato_keyboard": (6.36, (0.3, 0.3)),
    "neato_ros1": (1.99, (0.35, 1.3)),
    "neato_square": (3.97, (0.25, 0.6)),
    "tb3_gazebo_mit": (4.76, (0.22, 0.55)),
    "tb3_real_no_metadata": (1.03, (0.23, 2.84)),
    "tb3_real_spikes": (7.28, (0.23, 2.84)),
}


@pytest.mark.parametrize("name", USABLE)
def test_a_real_recording_is_one_episode_of_the_right_length_with_no_spike(third_party_data, name):
    length, bound = USABLE[name]
    (found,) = read(third_party_data / "bags" / name).demonstrations
    assert found.path_length == pytest.approx(length, rel=0.02)
    assert (np.abs(found.action) <= bound).all()


@pytest.mark.parametrize("name", ["neato_keyboard", "neato_ros1"])
def test_scans_that_are_mostly_inf_or_zero_are_alive(third_party_data, name):
    (found,) = read(third_party_data / "bags" / name, with_points=True).demonstrations
    assert len(found.time) > 9 * found.duration
    assert abs(found.lidar.mount.yaw) == pytest.approx(np.pi, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("fleet_namespaced", "/robot1/odom is empty"), ("split_zstd_format_only", "no odometry.*/topic")],
)
def test_a_recording_with_no_drive_is_refused(third_party_data, name, cause):
    with pytest.raises(RecordingError, match=f"{name}: .*{cause}"):
        read(third_party_data / "bags" / name)


@pytest.mark.parametrize("name", USABLE)
def test_the_kind_of_base_is_told(third_party_data, name):
    steered = {"ackermann_gps_nav": "ackermann", "jarvis_tf_odometry": "ackermann", "mecanum_mocap": "omni"}
    assert base_kind(read(third_party_data / "bags" / name).demonstrations) == steered.get(
        name, "differential"
    )


def test_odometry_and_two_mounts_are_read_from_tf(third_party_data):
    (found,) = read(third_party_data / "bags/jarvis_tf_odometry", with_points=True).demonstrations
    assert (found.frame, len(found.lidar.view)) == ("odom", 2)
    assert min(len(scan.points) for scan in found.scans) > 1440


@pytest.mark.parametrize("name", ["tb3_real_no_metadata", "tb3_real_spikes"])
def test_an_lds_02_sweeps_all_round_in_every_scan(third_party_data, name):
    path, reader = third_party_data / "bags" / name, SweepReader(Band(0.05, 1.5))
    with Bag(find_sources(path)[0]) as bag:
        scans = [decoder(topic)(data) for topic, _, data in bag.messages(lambda each: each.topic == "/scan")]
    widths = [reader.read(scan, Mount())[1].width for scan in scans]
    assert set(widths) == {2 * np.pi}
    assert read(path, lidar_mount=(0,) * 6).demonstrations[0].lidar.view.width == 2 * np.pi
