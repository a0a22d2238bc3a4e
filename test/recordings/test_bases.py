import numpy as np
import pytest
from support.recordings import problems, read, saved, scripted, with_noise

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.recordings.bases import base_kind
from dmpl_ros.recordings.cleaning import cleaned
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag

AHEAD = (8, 0.4, 0, 0)
SIDEWAYS = {
    "side step": [AHEAD, (3, 0, 0.3, 0), AHEAD],
    "into a dock": [AHEAD, (3, 0, 0.1, 0)],
    "diagonal": [AHEAD, (5, 0.3, 0.3, 0), AHEAD],
    "only sideways": [(8, 0, -0.3, 0)],
    "turning on the way": [AHEAD, (3, 0.2, 0, 0.5), (4, 0, 0.3, 0.3)],
}
FORWARDS = {
    "skid in a turn": [AHEAD, (3, 1.0, -0.35, 1.0), AHEAD],
    "slide": [AHEAD, (2, 1.0, 0, 0), (0.5, 1.0, 0.5, 0), (2, 1.0, 0, 0)],
    "sensor ahead of the axle": [AHEAD, (4, 0, 0.4, 0.5), AHEAD, (4, 0.3, -0.32, -0.4)],
    "creep and spin": [(20, 0.02, 0, 0), (5, 0, 0, 0.5), (10, 0, 0, 0), (2, -0.1, 0, 0)],
}
THREE_POINTS = [AHEAD, (3, 0.4, 0, 0.35), (3, -0.4, 0, 0.35), (3, 0.4, 0, 0.35)]


@pytest.mark.parametrize("noise", [0.0, 0.02])
@pytest.mark.parametrize("name", [*SIDEWAYS, *FORWARDS])
def test_only_sideways_motion_on_purpose_makes_a_base_omnidirectional(tmp_path, name, noise):
    table = with_noise(scripted((SIDEWAYS | FORWARDS)[name]), noise)
    given = Demonstration(table[::2, 0], table[::2, 1:], np.zeros((len(table[::2]), 2)))
    for found in (read(saved(tmp_path, table)).demonstrations, cleaned([given])):
        assert base_kind(found) == ("omni" if name in SIDEWAYS else "differential")
        if name in SIDEWAYS:
            assert found[0].vy.sum() / 10 == pytest.approx(
                sum(t * vy for t, _, vy, _ in SIDEWAYS[name]), abs=0.05
            )


def test_a_sideways_command_counts_however_slight_the_slant(tmp_path):
    commands = np.repeat([(0, 0), (0.4, 0.05), (0, 0)], (20, 160, 30), axis=0)
    table = np.hstack([scripted([(8, 0.4, 0.05, 0)]), commands])
    assert read(saved(tmp_path, table, "t,x,y,yaw,v,vy")).demonstrations[0].vy[50] == pytest.approx(0.05)


def test_sideways_motion_that_no_command_asks_for_is_pointed_out(tmp_path):
    speeds = np.repeat([0, 0.4, 0, 0.4, 0], (20, 160, 60, 160, 30))
    reading = read(saved(tmp_path, np.column_stack([scripted(SIDEWAYS["side step"]), speeds]), "t,x,y,yaw,v"))
    assert base_kind(reading.demonstrations) == "omni"
    assert "its commands never ask it to" in problems(reading)


def test_the_setting_overrides_the_drives_and_one_omni_drive_speaks_for_all(tmp_path):
    plain, stepping = (
        saved(tmp_path, scripted([AHEAD])),
        saved(tmp_path, scripted(SIDEWAYS["side step"]), name="b.csv"),
    )
    assert read(plain, motion="omni").demonstrations[0].vy is not None
    assert not read(plain, stepping).demonstrations[0].vy.any()
    forced = read(stepping, motion="differential")
    assert forced.demonstrations[0].vy is None
    assert "moves sideways" in problems(forced)


@pytest.mark.parametrize(("more", "kind"), [([], "ackermann"), ([(2, 0, 0, 0.5)], "differential")])
def test_a_three_point_turn_shows_a_car_unless_the_base_can_pivot(tmp_path, more, kind):
    table = with_noise(scripted(THREE_POINTS + more), 0.01)
    assert base_kind(read(saved(tmp_path, table)).demonstrations) == kind


def test_steering_commands_give_the_angle_and_the_wheelbase(tmp_path):
    legs = [(0.0, 1.0, 0.0), (3.0, 1.0, 0.3), (6.0, -0.5, -0.2)]
    drive = Drive([(3.0, v, v * np.tan(angle) / 0.33) for _, v, angle in legs])
    kind = "ackermann_msgs/msg/AckermannDrive"
    sent = [Entry(EPOCH + t, "/drive", kind, {"speed": v, "steering_angle": angle}) for t, v, angle in legs]
    (found,) = read(write_bag(tmp_path / "bag", drive.odometry(), sent)).demonstrations
    assert base_kind([found]) == "ackermann"
    assert found.steering[[15, 45, 75]] == pytest.approx([0, 0.3, -0.2])
    assert found.response.wheelbase == pytest.approx(0.33, abs=0.005)
