import json

import pytest

from dmpl_ros import fit
from dmpl_ros.cli.main import main
from testbed.scripted_bags import Drive, write_bag

DRIVE = Drive()


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "bag", DRIVE.odometry("/odom\x1b[2J"), DRIVE.scans())


def test_a_recording_and_its_model_give_the_same_totals(bag, tmp_path, capsys):
    fit(bag).save(tmp_path / "model")
    for path in (bag, tmp_path / "model"):
        assert main(["inspect", str(path), "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        totals = found["episodes"], found["duration_s"], found["path_length_m"]
        assert totals == pytest.approx((1, DRIVE.duration, DRIVE.length), abs=0.01)
    assert main(["inspect", str(tmp_path / "model")]) == 0
    assert "features: route" in capsys.readouterr().out


def test_the_text_shows_topics_rates_and_problems_and_no_control_codes(bag, capsys):
    assert main(["inspect", str(bag)]) == 0
    output = capsys.readouterr().out
    assert "/odom?[2J (nav_msgs/msg/Odometry): 241 at 20 Hz" in output
    assert "no transform says where the lidar on /scan (laser) sits on the robot" in output


def test_a_refusal_names_the_file_and_the_cause(tmp_path, capsys):
    (tmp_path / "drive.db3").touch()
    assert main(["inspect", str(tmp_path)]) == 2
    assert "drive.db3 is empty" in capsys.readouterr().err
