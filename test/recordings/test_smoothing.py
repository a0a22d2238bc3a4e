import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter
from support.recordings import problems, read, saved, scripted, with_noise, with_pose

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import wrap
from dmpl_ros.recordings.cleaning import cleaned
from dmpl_ros.recordings.trend import Trend
from testbed.mixed_drives import mixed_drive
from testbed.scripted_bags import EPOCH, Drive, write_bag

CORNER = scripted([(4, 1.0, 0, 0), (1.6, 1.0, 0, 1.0), (6, 1.0, 0, 0)])


def reversals(speeds):
    return np.count_nonzero(np.diff(np.sign(speeds[np.abs(speeds) > 0.01])))


def test_the_banded_solver_agrees_with_plain_least_squares():
    rng, rows = np.random.default_rng(0), np.arange(20) / 10
    times, values, noise = np.sort(rng.uniform(0, 1.9, 50)), rng.normal(size=50), rng.uniform(0.01, 0.02, 50)
    stretching, bending, eye = rng.uniform(1, 1e4, 19), rng.uniform(1, 1e5, 18), np.eye(20)
    design = np.column_stack([np.interp(times, rows, each) for each in eye]) / noise[:, None]
    penalties = [
        np.sqrt(each)[:, None] * np.diff(eye, n, axis=0) for n, each in ((1, stretching), (2, bending))
    ]
    expected = np.linalg.lstsq(np.vstack([design, *penalties]), np.pad(values / noise, (0, 37)), rcond=None)[
        0
    ]
    assert Trend(rows, times, values, noise).solve(stretching, bending) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("with_commands", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_a_noisy_mixed_lesson_gives_its_true_poses_and_motion(tmp_path, seed, with_commands):
    lesson = mixed_drive(seed, noise=(0.02, 0.02, 0.005, 0.0)[seed % 4])
    (found,) = read(lesson.write_csv(tmp_path / "drive.csv", with_commands)).demonstrations
    pose, velocity = lesson.pose[::2], lesson.velocity[::2]
    misses = np.hypot(*(found.pose - pose)[:, :2].T)
    assert max(misses.mean(), misses[-1], abs(wrap(found.pose - pose)[-1, 2])) < 0.008
    assert reversals(found.action[:, 0]) == reversals(velocity[:, 0])
    assert found.vy is None
    resting = ~maximum_filter1d((np.abs(velocity) > 0.003).any(axis=1), 15)
    assert not found.action[resting].any()
    assert not np.diff(found.pose, axis=0)[resting[:-1]].any()
    creep = next(slice(each.first // 2, each.last // 2) for each in lesson.stretches if each.kind == "creep")
    assert np.median(found.action[creep, 0]) == pytest.approx(np.median(velocity[creep, 0]), rel=0.1)
    if with_commands:
        assert found.response.gains[0] == pytest.approx(lesson.base.speed_gain, abs=0.02)
        assert found.response.lag == pytest.approx(lesson.base.wheel_lag, abs=0.07)


@pytest.mark.parametrize("gain", [0.6, 0.8, 1.1])
def test_a_base_that_turns_less_than_told_shows_its_gain(tmp_path, gain):
    legs = [(3, 0.5, 0, 0), (5, 0.5, 0, 0.8), (3, 0.5, 0, 0)]
    table = scripted(np.array(legs) * (1, 1, 1, gain))
    commands = np.repeat([(0, 0), (0.5, 0), (0.5, 0.8), (0.5, 0), (0, 0)], (20, 60, 100, 60, 30), axis=0)
    reading = read(saved(tmp_path, np.hstack([with_noise(table, 0.01), commands]), "t,x,y,yaw,v,w"))
    assert reading.demonstrations[0].response.gains == pytest.approx((1, 1, gain), abs=0.02)
    assert not problems(reading)


def test_a_top_speed_is_not_taken_for_a_gain(tmp_path):
    commands = np.repeat([0, 0.2, 0.5, 0], (20, 60, 200, 30))
    table = np.column_stack([scripted([(3, 0.2, 0, 0), (10, 0.3, 0, 0)]), commands])
    response = read(saved(tmp_path, table, "t,x,y,yaw,v")).demonstrations[0].response
    assert response is None or response.gains[0] == pytest.approx(1, abs=0.02)


def test_clean_poses_stay_as_they_are_and_coasting_is_motion(tmp_path):
    table = scripted([(4, 1.0, 0, 0.3)], ramp=21)
    commands = np.repeat([(0, 0), (1.0, 0.3), (0, 0)], (10, 80, 40), axis=0)
    (found,) = read(saved(tmp_path, np.hstack([table, commands]), "t,x,y,yaw,v,w")).demonstrations
    assert found.pose == pytest.approx(table[::2, 1:], abs=1e-5)
    assert found.action[50, 0] == pytest.approx(0.4, abs=0.05)


def test_noise_does_not_make_the_brakes_look_stronger(tmp_path):
    table = with_noise(scripted([(1, 0, 0, 0), (8, 1.0, 0, 0), (1, 0, 0, 0)], ramp=40), 0.02)
    speed = read(saved(tmp_path, table)).demonstrations[0].action[:, 0]
    assert (speed[:-10] - speed[10:]).max() == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize("start", [18, 60, 105, 245], ids=["setting off", "straight", "turning", "stopping"])
def test_odometry_that_freezes_and_catches_up_is_filled_in(tmp_path, start):
    table = CORNER.copy()
    table[start : start + 17, 1:] = table[start, 1:]
    reading = read(saved(tmp_path, table))
    (found,) = reading.demonstrations
    assert found.pose == pytest.approx(CORNER[::2, 1:], abs=0.05)
    assert found.action[:, 0].max() < 1.1
    assert "freezes and catches up" in problems(reading)


@pytest.mark.parametrize("stride", [1, 20], ids=["20 Hz", "1 Hz"])
@pytest.mark.parametrize("step", [(6, 0), (0, -4)])
def test_a_long_step_in_position_leaves_one_route(tmp_path, step, stride):
    truth = scripted([(30, 1.0, 0, 0.02)])[::stride]
    table = truth + np.outer(truth[:, 0] > 12, (0, *step, 0))
    reading = read(saved(tmp_path, table))
    assert reading.demonstrations[0].pose[-1] == pytest.approx(truth[-1, 1:], abs=0.02)
    assert f"jumps by {np.hypot(*step):.1f} m" in problems(reading)


def test_a_robot_put_back_after_a_short_straight_drive_is_no_step(tmp_path):
    table = np.add(scripted([(4, 0.5, 0, 0)]), (0, 5, 5, 0))
    again = np.add(table, (table[-1, 0] + 0.05, 0, 0, 0))
    first, second = read(saved(tmp_path, np.vstack([table, again]))).demonstrations
    assert second.pose[-1] == pytest.approx(first.pose[-1])


@pytest.mark.parametrize("kind", ["only at rest", "slow"])
def test_noise_that_is_not_even_and_white_is_not_learned_as_driving(tmp_path, kind):
    truth = scripted([(3, 0, 0, 0), (6, 0.5, 0, 0), (10, 0, 0, 0), (6, 0.5, 0, 0), (3, 0, 0, 0)])
    noise = with_noise(0 * truth, 0.01)
    if kind == "slow":
        noise = lfilter([0.3], [1, -0.95], noise, axis=0)
    else:
        noise *= (np.gradient(truth[:, 1]) < 1e-9)[:, None]
    (found,) = read(saved(tmp_path, truth + noise)).demonstrations
    assert not found.action[110:190].any()
    assert reversals(found.action[:, 0]) == 0
    assert found.path_length == pytest.approx(6, abs=0.04)


def test_a_localisers_small_correction_is_spread_out_and_the_end_stays(tmp_path):
    table = CORNER + np.outer(CORNER[:, 0] > 8, (0, 0.3, 0, 0))
    (found,) = read(saved(tmp_path, table)).demonstrations
    assert np.hypot(*np.diff(found.pose[:, :2], axis=0).T).max() < 0.11
    assert found.pose[[0, -1]] == pytest.approx(table[[0, -1], 1:], abs=1e-3)
    assert found.vy is None


def test_a_route_in_a_map_is_not_moved_and_its_jump_is_named(tmp_path):
    drive = Drive([(20.0, 1.0, 0.0)])
    shifted = (np.add(drive.pose(time), (0, 5 * (time > 9), 0)) for time in drive.times(20))
    bag = write_bag(tmp_path / "bag", map(with_pose, drive.odometry(frame="utm"), shifted))
    assert read(bag).demonstrations[1].source.endswith("(part 2, after its pose jumps by 5.0 m)")
    (anchored,) = read(bag, anchor="start").demonstrations
    assert anchored.pose[-1] == pytest.approx((20, 0, 0), abs=0.01)


def test_stamps_that_jitter_do_not_show_in_the_speed(tmp_path):
    drive, rng = Drive([(10.0, 0.0, 0.0), (8.0, 0.25, 0.0), (10.0, 0.0, 0.0)]), np.random.default_rng(0)
    late = [max(each.received - EPOCH - rng.uniform(0, 0.1), 0) for each in drive.odometry(rate=5)]
    bag = write_bag(tmp_path / "bag", map(with_pose, drive.odometry(rate=5), drive.pose(late)))
    assert read(bag).demonstrations[0].action[110:170, 0] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("speed", "scale", "unit"), [(0.4, 1000, "mm"), (0.02, 1000, "mm"), (0.3, 100, "cm"), (0.08, 100, "cm")]
)
def test_a_file_in_other_units_is_refused_with_a_header_that_works(tmp_path, speed, scale, unit):
    table = scripted([(10, speed, 0, 0)]) * (1, scale, scale, 1)
    with pytest.raises(RecordingError, match=rf"drive.csv: .*metres.*{speed:g} m/s.*`x \({unit}\)`"):
        read(saved(tmp_path, table))
    (found,) = read(saved(tmp_path, table, f"t,x ({unit}),y ({unit}),yaw")).demonstrations
    assert found.path_length == pytest.approx(10 * speed)


def test_a_car_at_30_metres_a_second_is_read(tmp_path):
    table = scripted([(4, 0, 0, 0), (20, 30, 0, 0.15), (4, 0, 0, 0)], ramp=100)
    assert read(saved(tmp_path, with_noise(table, 0.02))).demonstrations[0].action[:, 0].max() < 30.3


def test_demonstrations_from_a_program_are_cleaned_only_if_they_need_it():
    truth = CORNER[::2]
    clean, noisy = (
        Demonstration(each[:, 0], each[:, 1:], np.ones((len(each), 2)))
        for each in (truth, with_noise(truth, 0.02))
    )
    same, smoothed = cleaned([clean, noisy])
    assert np.array_equal(same.pose, clean.pose) and np.array_equal(same.action, clean.action)
    assert np.abs(smoothed.pose - clean.pose).mean() < 0.007
    assert not smoothed.action[-8:].any()
    assert smoothed.vy is None
