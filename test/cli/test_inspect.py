import json
from pathlib import Path

import pytest

from dmpl_ros import fit
from dmpl_ros.cli.main import main
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag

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
    assert "It learned from 12 s and 3.7 m of driving in 1 episode:" in capsys.readouterr().out


def test_a_model_is_described_in_sentences(tmp_path, capsys):
    drive = Drive([(5, 0.4, 0), (20, 0, 0), (2, -0.2, 0), (1, 0, 0)])
    place = [Entry(EPOCH + 9, "/dmpl/place", "std_msgs/msg/String", {"data": "shelf A"})]
    bag = write_bag(tmp_path / "bag", drive.odometry(), drive.commands(), place)
    fit(bag, anchor="start").save(tmp_path / "model.npz")
    assert main(["inspect", str(tmp_path / "model.npz")]) == main(["inspect", str(bag)]) == 0
    output = capsys.readouterr().out
    for sentence in (
        "The base is taken to be differential.",
        "up to 0.40 m/s forwards, 0.20 m/s backwards",
        "shelf A is at (2.00, 0.00), facing 0 degrees. The robot waits there for 20 s.",
        "from wherever the robot stands when it is started",
        "Episode 1 marks the place shelf A, with a wait of 20 s.",
    ):
        assert sentence in output


@pytest.mark.parametrize("kind", ["route", "lidar", "lane", "kdmrl"])
def test_a_stored_model_of_any_kind_is_described(kind, capsys):
    assert main(["inspect", str(Path(__file__).parents[1] / f"fixtures/{kind}_v1.npz")]) == 0
    assert "It drives at up to" in capsys.readouterr().out


def test_the_text_shows_topics_rates_and_problems_and_no_control_codes(bag, capsys):
    assert main(["inspect", str(bag)]) == 0
    output = capsys.readouterr().out
    assert "/odom?[2J (nav_msgs/msg/Odometry): 241 at 20 Hz" in output
    assert "no transform says where the lidar on /scan (laser) sits on the robot" in output


def test_a_refusal_names_the_file_and_the_cause(tmp_path, capsys):
    (tmp_path / "drive.db3").touch()
    assert main(["inspect", str(tmp_path)]) == 2
    assert "drive.db3 is empty" in capsys.readouterr().err
