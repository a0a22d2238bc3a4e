import math
from types import SimpleNamespace

import numpy as np
import pytest
from support.recordings import assert_is_drive, problems, read, with_pose, with_stamp

from dmpl_ros import fit
from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.track import Track
from testbed.scripted_bags import EPOCH, TWIST, Drive, Entry, twist_fields, write_bag

DRIVE = Drive()


@pytest.fixture
def reading_of(tmp_path):
    return lambda *topics, **settings: read(write_bag(tmp_path / "bag", *topics), **settings)


def since(entry):
    return round(entry.received - EPOCH, 3)


@pytest.mark.parametrize("pace", [0.3, 1.0, 8.0])
def test_simulated_stamps_set_the_speed_and_receipt_places_the_commands(reading_of, pace):
    def paced(entry):
        return entry._replace(received=EPOCH + since(entry) / pace)

    odometry = [paced(with_stamp(each, 5 + since(each))) for each in DRIVE.odometry()]
    found = assert_is_drive(reading_of(odometry, map(paced, DRIVE.commands())), DRIVE)
    assert found.action[[25, 65, 95]] == pytest.approx(
        np.array([[0.4, 0.0], [0.3, 0.5], [0.4, -0.4]]), abs=1e-4
    )
    assert found.response.lag == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda t: 0.0,
        lambda t: 100 - t,
        lambda t: t % 1,
        lambda t: min(t, 4.0),
        lambda t: math.floor(5 * t + 0.01) / 5,
    ],
    ids=["constant", "backward", "no seconds", "freezes", "coarse"],
)
def test_bad_stamps_do_not_bend_the_drive(reading_of, stamp):
    assert_is_drive(
        reading_of([with_stamp(each, stamp(since(each))) for each in DRIVE.odometry()]), DRIVE, 0.1
    )


def test_wild_poses_and_stamps_are_dropped_without_breaking_the_episode(reading_of):
    poses = list(DRIVE.odometry())
    poses[40], poses[60] = with_stamp(poses[40], 0.0), with_stamp(poses[60], 2e9)
    poses[80], poses[100] = with_pose(poses[80], (50, 0, 0)), with_pose(poses[100], (math.nan, 0, 0))
    poses[120] = poses[117]._replace(received=poses[120].received)
    found = assert_is_drive(reading_of(poses), DRIVE)
    assert np.abs(found.action).max(axis=0) == pytest.approx([0.4, 0.5], abs=0.01)


def test_fast_odometry_is_thinned_without_changing_the_drive_or_its_count(reading_of):
    reading = reading_of(DRIVE.odometry(rate=100))
    assert_is_drive(reading, DRIVE, 1e-3)
    (topics,) = reading.topics.values()
    assert (topics["pose"]["messages"], round(topics["pose"]["rate_hz"])) == (1201, 100)


def test_a_dropout_leaves_rows_out(reading_of):
    reading = reading_of([each for each in DRIVE.odometry() if not 4 < since(each) < 7])
    found = assert_is_drive(reading, DRIVE)
    assert not ((found.time > 4.01) & (found.time < 6.99)).any()
    assert "1 dropout" in problems(reading)


@pytest.mark.parametrize("recorder_resets", [False, True])
def test_a_simulator_reset_begins_a_new_episode_in_the_same_frame(reading_of, recorder_resets):
    again = Drive(began=EPOCH if recorder_resets else EPOCH + 12.05)
    entries = []
    for drive in (DRIVE, again):
        odometry = [with_stamp(each, 1 + each.received - drive.began) for each in drive.odometry()]
        entries += sorted([*odometry, *drive.commands()], key=since)
    first, second = reading_of(entries).demonstrations
    assert second.pose[:100] == pytest.approx(first.pose[:100], abs=0.03)
    assert second.action[65] == pytest.approx([0.3, 0.5], abs=1e-4)


def test_a_clock_set_forward_splits_the_episode_and_keeps_the_path(reading_of):
    reading = reading_of(
        [with_stamp(each, each.received + 3600 * (since(each) > 6)) for each in DRIVE.odometry()]
    )
    first, second = reading.demonstrations
    assert first.path_length + second.path_length == pytest.approx(DRIVE.length, abs=0.05)


@pytest.mark.parametrize("anchor", ["none", "start"])
def test_odometry_reset_under_way_carries_on_from_the_pose_before(reading_of, anchor):
    head, tail = Drive(DRIVE.legs[:2]), Drive(DRIVE.legs[2:], began=EPOCH + 5)
    first, second = reading_of([*head.odometry(), *list(tail.odometry())[1:]], anchor=anchor).demonstrations
    assert second.pose[-1] == pytest.approx(DRIVE.pose(DRIVE.duration), abs=0.1)
    assert max(np.abs(each.action[:, 0]).max() for each in (first, second)) < 0.41


@pytest.mark.parametrize("frame", ["odom", "map"])
def test_an_anchored_drive_stays_in_one_piece_across_a_long_dropout(reading_of, frame):
    drive = Drive([(1.0, 0.0, 0.0), (30.0, 0.3, 0.0)], start=(2.0, 1.0, 1.0))
    heard = [each for each in drive.odometry(frame=frame) if not 8 < since(each) < 20]
    _, second = reading_of(heard, anchor="start").demonstrations
    assert second.pose[-1] == pytest.approx((9.0, 0.0, 0.0), abs=0.05)


def test_a_robot_restarted_during_a_long_dropout_is_anchored_again(reading_of):
    poses = [*Drive(start=(2.0, 1.0, 1.0)).odometry(), *Drive(began=EPOCH + 60).odometry()]
    first, second = reading_of(poses, anchor="start").demonstrations
    assert second.pose == pytest.approx(first.pose, abs=1e-4)


def test_a_jittering_stick_is_no_problem(reading_of):
    commands, rng = list(DRIVE.commands()), np.random.default_rng(0)
    for each in commands:
        each.fields["angular"]["z"] += rng.normal(0, 0.03)
    assert problems(reading_of(DRIVE.odometry(), commands)) == ""


def test_a_reset_before_setting_off_leaves_the_drive_in_the_new_frame(reading_of):
    waiting = Drive([(1.95, 0.0, 0.0)], start=(5.0, 5.0, 1.0), began=EPOCH - 2)
    assert_is_drive(reading_of([*waiting.odometry(), *DRIVE.odometry()]), DRIVE)


def test_a_robot_put_back_at_the_start_drives_the_same_route_again(reading_of):
    again = Drive(began=EPOCH + 12.05)
    first, second = reading_of([*DRIVE.odometry(), *again.odometry()]).demonstrations
    assert second.pose == pytest.approx(first.pose, abs=1e-4)


def test_a_fast_car_does_not_look_like_a_jump(reading_of):
    car = Drive([(1.0, 0.0, 0.0), (0.5, 10.0, 0.0), (3.0, 20.0, 0.3), (1.0, 0.0, 0.0)])
    assert_is_drive(reading_of(car.odometry(rate=10)), car)


def test_positions_from_a_slow_gps_are_interpolated(reading_of):
    drive = Drive([(20.0, 1.0, 0.05)], start=(4e5, 3e6, 0.0))
    held = [with_pose(e, (*drive.pose(since(e) // 1)[:2], drive.pose(since(e))[2])) for e in drive.odometry()]
    assert np.median(assert_is_drive(reading_of(held), drive, 0.02).action[:, 0]) == pytest.approx(
        1, abs=0.01
    )


def test_a_biased_compass_is_turned_onto_the_path_and_a_wrong_yaw_is_refused(tmp_path):
    def biased(angle):
        poses = [
            with_pose(each, DRIVE.pose(since(each)) + np.array([0, 0, angle])) for each in DRIVE.odometry()
        ]
        return write_bag(tmp_path / str(angle), poses)

    assert_is_drive(read(biased(0.3)), DRIVE, 0.02)
    with pytest.raises(RecordingError, match="yaw is probably that of another frame"):
        read(biased(1.5))


@pytest.mark.parametrize(
    ("legs", "command"),
    [
        ([(1.0, 0.3, 0.0), (4.0, 0.0, 0.0)], (0.3, 0.0)),
        ([(5.0, 0.3, 0.0)], (1.0, 0.0)),
        ([(5.0, 0.3, 0.0)], (0.3, 94.0)),
        ([(5.0, 0.3, 0.0)], (math.inf, math.nan)),
        ([(1.0, 0.3, 0.0), (4.0, 0.0, 0.0)], (0.02, 0.0)),
    ],
    ids=["timed out", "capped", "spike", "not finite", "deadband"],
)
def test_a_command_that_was_not_executed_is_not_learned(reading_of, legs, command):
    sent = [Entry(EPOCH, "/cmd_vel", TWIST, twist_fields(*command))]
    assert reading_of(Drive(legs).odometry(), sent).demonstrations[0].action[20:] == pytest.approx(
        np.tile(legs[-1][1:], (31, 1)), abs=1e-3
    )


def test_reversing_through_the_wrap_of_yaw_gives_the_true_twist(reading_of):
    drive = Drive([(10.0, -0.2, 1.5)])
    assert np.abs(reading_of(drive.odometry(rate=10)).demonstrations[0].action - (-0.2, 1.5)).max() < 1e-3


def test_episodes_from_other_origins_are_refused_until_anchored(tmp_path):
    write_bag(tmp_path / "a", DRIVE.odometry())
    write_bag(tmp_path / "b", Drive(start=(0.0, 0.0, 2.0)).odometry())
    write_bag(tmp_path / "c", Drive(start=(9.0, 4.0, 1.0)).odometry(frame="world"))
    with pytest.raises(RecordingError, match=r"different frames.*--anchor start"):
        fit(tmp_path)
    with pytest.raises(RecordingError, match=r"does not follow the same route.*--anchor start"):
        fit(tmp_path, skip_episodes=[3])
    anchored = read(tmp_path, anchor="start").demonstrations
    assert anchored[2].pose == pytest.approx(anchored[0].pose, abs=1e-6)
    assert fit(anchored).frame == "start"


def test_scans_that_overtake_the_odometry_in_a_held_up_recorder_keep_their_stamps():
    time = np.arange(0.0, 20.0, 0.1)
    # The recorder stands still until 6 s. It then takes the few scans that it kept before all the odometry.
    steps = np.zeros(len(time) - 1, bool)
    received = np.maximum(time, 6.0 + time / 100)
    track = Track(time, received, time + 50, np.zeros((len(time), 3)), time >= 0, steps, steps, steps, steps)
    taken = time[40:]
    stamps = taken + 50
    stamps[100] += 500
    scans = SimpleNamespace(received=np.maximum(taken, 6.0 + (taken - 4) / 100), stamps=stamps)
    assert track.time_of(scans) == pytest.approx(taken, abs=0.01)
