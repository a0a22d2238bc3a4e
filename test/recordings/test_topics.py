import pytest
from support.recordings import assert_is_drive, problems, read

from dmpl_ros.errors import RecordingError
from testbed.scripted_bags import (
    TWIST,
    Drive,
    Entry,
    pose_fields,
    stamped,
    transform,
    twist_fields,
    write_bag,
)

DRIVE, OTHER, STILL = Drive(), Drive([(12.0, 0.2, -0.1)]), Drive([(12.0, 0.0, 0.0)])
POSE = "geometry_msgs/msg/PoseStamped"


def chosen(reading):
    (topics,) = reading.topics.values()
    return {use: each["topic"] for use, each in topics.items()}


def poses(drive, topic, rate=20.0):
    return [
        stamped(drive.began + t, topic, POSE, "map", {"pose": pose_fields(drive.pose(t))})
        for t in drive.times(rate)
    ]


def test_topics_are_found_by_content_among_decoys(tmp_path):
    topics = DRIVE.odometry("/base/wheels"), DRIVE.commands("/base/go"), OTHER.commands("/cmd_vel")
    reading = read(
        write_bag(tmp_path / "bag", *topics, STILL.odometry(), poses(OTHER, "/goal_pose", rate=0.2))
    )
    assert chosen(reading) == {"pose": "/base/wheels", "command": "/base/go"}


def test_two_estimates_of_one_robot_are_no_ambiguity(tmp_path):
    filtered = Drive(start=(3.0, 1.0, 2.0)).odometry("/odometry/filtered", rate=50)
    assert chosen(read(write_bag(tmp_path / "bag", DRIVE.odometry(), filtered)))["pose"] == "/odom"


@pytest.mark.parametrize("second", [OTHER, Drive(start=(0.0, 2.0, 0.0))], ids=["apart", "in formation"])
def test_two_robots_are_listed_with_the_option_that_picks_one(tmp_path, second):
    first = DRIVE.odometry("/a/odom"), DRIVE.commands("/a/cmd_vel")
    bag = write_bag(tmp_path / "bag", *first, second.odometry("/b/odom"), second.commands("/b/cmd_vel"))
    with pytest.raises(RecordingError, match="/a/odom, /b/odom; pick one with --pose-topic"):
        read(bag)
    assert chosen(read(bag, pose_topic="b/odom")) == {"pose": "/b/odom", "command": "/b/cmd_vel"}
    with pytest.raises(RecordingError, match="did you mean '/b/odom'"):
        read(bag, pose_topic="/b/odo")


def test_a_pose_serves_when_the_odometry_only_turns(tmp_path):
    compass = Drive([(seconds, 0.0, w) for seconds, _, w in DRIVE.legs]).odometry()
    assert (
        assert_is_drive(read(write_bag(tmp_path / "bag", compass, poses(DRIVE, "/gps"))), DRIVE).frame
        == "map"
    )


def test_a_robots_frame_on_tf_need_not_be_called_base(tmp_path):
    links = (transform(DRIVE.began + time, "odom", "chassis", DRIVE.pose(time)) for time in DRIVE.times(20))
    assert_is_drive(read(write_bag(tmp_path / "bag", links)), DRIVE)


def test_a_robot_that_never_moves_is_refused(tmp_path):
    with pytest.raises(RecordingError, match="bag: no drive to learn: /odom never moves"):
        read(write_bag(tmp_path / "bag", STILL.odometry(), DRIVE.commands()))


@pytest.mark.parametrize(
    ("type_name", "wrapped"),
    [
        (TWIST, lambda v: twist_fields(v, 0.0)),
        ("geometry_msgs/msg/TwistStamped", lambda v: {"twist": twist_fields(v, 0.0)}),
        ("ackermann_msgs/msg/AckermannDrive", lambda v: {"speed": v}),
        ("ackermann_msgs/msg/AckermannDriveStamped", lambda v: {"drive": {"speed": v}}),
    ],
)
def test_one_command_of_any_type_is_held(tmp_path, type_name, wrapped):
    drive = Drive([(5.0, 0.48, 0.0)])
    reading = read(
        write_bag(tmp_path / "bag", drive.odometry(), [Entry(drive.began, "/go", type_name, wrapped(0.5))])
    )
    assert reading.demonstrations[0].action[:, 0] == pytest.approx([0.48] * 51, abs=1e-4)
    assert reading.demonstrations[0].response.gains[0] == pytest.approx(0.96, abs=1e-3)
    assert not problems(reading)
