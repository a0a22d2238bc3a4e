import numpy as np
import pytest
from support.recordings import problems, read

from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.frames import require_one_frame
from dmpl_ros.recordings.localiser import odometry_origin
from testbed.scripted_bags import EPOCH, Drive, Entry, pose_fields, stamped, transform, write_bag

LAP = [(10.0, 0.5, 0.0), (6.0, 0.3, 0.52)] * 2
TRUTH = Drive(LAP, start=(100.0, -50.0, 1.0))
DRIFTING = Drive([(seconds, 1.02 * v, w + 0.01) for seconds, v, w in LAP])


def fixes(topic, wild=()):
    noise = np.random.default_rng(0)
    for time in TRUTH.times(2):
        pose = TRUTH.pose(time) + noise.normal(0, (0.03, 0.03, 0.01)) + (3.0 if time in wild else 0.0)
        fields = {"pose": {"pose": pose_fields(pose)}}
        entry = stamped(EPOCH + time, topic, "geometry_msgs/msg/PoseWithCovarianceStamped", "map", fields)
        yield entry._replace(received=entry.received + 0.3)


@pytest.mark.parametrize("wild", [(), (0.0, 0.5, 14.0)])
def test_a_localiser_takes_out_drift_and_adds_no_wobble(tmp_path, wild):
    (found,) = read(write_bag(tmp_path / "bag", DRIFTING.odometry(), fixes("/pose", wild))).demonstrations
    assert found.frame == "map"
    assert np.linalg.norm((found.pose - TRUTH.pose(found.time))[:, :2], axis=1).mean() < 0.025
    assert found.path_length == pytest.approx(TRUTH.length, rel=0.01)


def test_a_localiser_that_the_controller_would_not_hear_is_only_pointed_out(tmp_path):
    bag = write_bag(tmp_path / "bag", DRIFTING.odometry(), fixes("/amcl_pose"))
    assert read(bag).demonstrations[0].frame == "odom"
    assert "--localiser-topic /amcl_pose" in problems(read(bag))
    assert read(bag, localiser_topic="/amcl_pose").demonstrations[0].frame == "map"


def statuses(**since):
    return [Entry(EPOCH + t, "/dmpl/status", "std_msgs/msg/String", {"data": s}) for s, t in since.items()]


def test_only_what_a_person_drove_is_learned(tmp_path):
    bag = write_bag(tmp_path / "bag", TRUTH.odometry(), statuses(driving=0.8, takeover=10.0, idle=20.0))
    correction, plain = read(bag).demonstrations
    assert (correction.takeover, plain.takeover) == (True, False)
    assert correction.pose[0, :2] == pytest.approx(TRUTH.pose(10.0)[:2], abs=0.06)
    assert plain.pose[0, :2] == pytest.approx(TRUTH.pose(20.0)[:2], abs=0.06)
    assert read(bag, anchor="start").demonstrations[0].frame == "odom"


def test_anchoring_is_not_advised_where_it_cannot_help(tmp_path):
    bag = write_bag(tmp_path / "bag", TRUTH.odometry(), statuses(driving=0.8, takeover=10.0, idle=20.0))
    with pytest.raises(RecordingError, match="different frames") as refusal:
        require_one_frame(read(bag, anchor="start").demonstrations)
    assert "--anchor" not in str(refusal.value)


def test_a_bag_of_the_robots_own_driving_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="its own driving is never learned"):
        read(write_bag(tmp_path / "bag", TRUTH.odometry(), statuses(driving=0.0, finished=31.5)))


def test_a_localiser_that_speaks_every_half_metre_and_not_at_the_start_places_all_rows(tmp_path):
    (found,) = read(
        write_bag(tmp_path / "bag", DRIFTING.odometry(), list(fixes("/pose"))[3::3])
    ).demonstrations
    assert (found.frame, found.duration) == ("map", pytest.approx(TRUTH.duration))
    assert np.linalg.norm((found.pose - TRUTH.pose(found.time))[:, :2], axis=1).mean() < 0.04


def test_odometry_a_mount_and_the_map_are_read_from_tf(tmp_path):
    links = []
    for time in TRUTH.times(20):
        odometry = DRIFTING.pose(time)
        origin = odometry_origin(TRUTH.pose(time), odometry)
        poses = ("odom", "base_link", odometry), ("base_link", "laser", (0.2, 0, 0)), ("map", "odom", origin)
        links += [transform(EPOCH + time, *each) for each in (*poses, ("odom", "goal", (time, 0, 0)))]
    bag = write_bag(tmp_path / "bag", links, DRIFTING.scans(rate=2, beams=8))
    (drifted,) = read(bag).demonstrations
    assert (drifted.frame, drifted.lidar.mount.x) == ("odom", 0.2)
    assert drifted.path_length == pytest.approx(DRIFTING.length, rel=1e-3)
    for reading in (read(bag, localiser_topic="/tf"), read(write_bag(tmp_path / "episode_001", links))):
        (found,) = reading.demonstrations
        assert found.frame == "map"
        assert np.abs(found.pose - TRUTH.pose(found.time))[:, :2].max() < 0.03
