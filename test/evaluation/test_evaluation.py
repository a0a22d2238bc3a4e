import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from dmpl_ros import fit
from dmpl_ros.cli.main import main
from dmpl_ros.demonstration import Mark, Response
from dmpl_ros.errors import DmplError
from dmpl_ros.evaluation.advice import advice, disagreements
from dmpl_ros.evaluation.drift import drift_distance
from dmpl_ros.evaluation.evaluation import evaluate
from dmpl_ros.evaluation.report import write_report
from dmpl_ros.evaluation.stand_in import taught_robot
from dmpl_ros.geometry import compose
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.demo_site import demo_site
from dmpl_ros.sim.lessons import teach_path, teach_route, teach_style
from dmpl_ros.sim.track_runs import teacher_run
from dmpl_ros.sim.world import World

ROUTE = ((2.0, 0.0), (1.5, 1.5), (1.0, 0.0))
HOSTILE = '<script>alert("$x^$")</script>'


@pytest.fixture(scope="module")
def taught():
    return teach_route(ROUTE, 3)


@pytest.fixture(scope="module")
def model(taught):
    return fit([replace(taught[0], source=HOSTILE), *taught[1:]])


@pytest.fixture
def model_file(model, tmp_path):
    model.save(tmp_path / "route.npz")
    return str(tmp_path / "route.npz")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_good_model_passes_with_exact_intervals(model_file, capsys):
    assert main(["evaluate", model_file, "--runs", "3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["success"] == pytest.approx({"value": 1.0, "low": 0.025 ** (1 / 3), "high": 1.0})
    assert result["mean_error_m"]["value"] < 0.05


def test_a_robot_that_cannot_follow_it_fails_the_gate(model_file, capsys):
    assert main(["evaluate", model_file, "--runs", "1", "--deadband", "1"]) == 1
    output = capsys.readouterr().out
    assert "Not ready: success: 0%, which must be at least 95%" in output
    assert "stopped getting anywhere, near" in output


def test_a_parameter_file_reaches_the_controller(model, tmp_path):
    (tmp_path / "slow.yaml").write_text("/**:\n  ros__parameters: {max_speed: 0.15, autostart: true}")
    assert evaluate(model, runs=1, params_file=tmp_path / "slow.yaml").figures["mean_speed_m_s"].value < 0.16
    (tmp_path / "slow.yaml").write_text("/**:\n  ros__parameters: {max_sped: 0.15}")
    with pytest.raises(DmplError, match="did you mean 'max_speed'"):
        evaluate(model, runs=1, params_file=tmp_path / "slow.yaml")


def test_replay_tells_the_same_drive_from_a_slower_one_and_from_another_route(model):
    routes = (
        teach_route(ROUTE, seed=7),
        teach_route(ROUTE, speed=0.15),
        teach_route(((2.0, 0.0), (3.0, -2.0))),
    )
    same, slower, other = (evaluate(model, drives, runs=1) for drives in routes)
    assert not same.failures
    assert slower.figures["agreement"].value < 0.3
    assert slower.figures["unfamiliar"].value == 0
    assert 0.3 < other.figures["unfamiliar"].value < 0.6
    assert "has seen nothing like" in advice(other)[0]


def test_a_drive_that_was_fitted_on_is_not_replayed(model, taught):
    with pytest.raises(DmplError, match="not fitted on"):
        evaluate(model, taught[:1], runs=1)


def test_only_the_odd_episodes_disagree(model, taught):
    slow = teach_route(ROUTE, speed=0.15)[0]
    bulge = 0.5 * np.exp(-(((taught[0].pose[:, 0] - 1.0) / 0.4) ** 2))
    wide = replace(taught[0], pose=taught[0].pose + bulge[:, None] * (0, 1, 0))
    found = disagreements(replace(model, demonstrations=(*model.demonstrations, slow, wide)))
    assert found.keys() == {3, 4}
    assert "moves at 0.1" in found[3]
    assert "leaves the others' path by 0.4" in found[4] or "by 0.5" in found[4]


def test_a_hole_in_the_only_demonstration_is_pointed_out(taught):
    holed = taught[0].rows(np.abs(taught[0].pose[:, 0] - 1.0) > 0.4)
    assert "Nothing was recorded for 0.8 m near (1.0, " in " ".join(advice(evaluate(fit(holed), runs=1)))


def test_the_report_is_self_contained_and_names_stay_text(model_file, tmp_path):
    assert main(["report", model_file, "--runs", "1"]) == 0
    page = Page(tmp_path / "route.html")
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * 5
    assert "script" not in page.tags
    assert HOSTILE in page.text


def test_the_report_never_replaces_a_model(model_file, capsys):
    assert main(["report", model_file, "-o", model_file]) == 2
    assert "no HTML file" in capsys.readouterr().err


@pytest.mark.parametrize("features", ["lidar", "lane"])
def test_other_features_are_tried_in_their_own_kind_of_place(features, tmp_path):
    if features == "lidar":
        learned = fit(teach_style("corridor", count=2), features)
    else:
        learned = fit(
            [teacher_run("parked", "safe", seed).drive for seed in range(6)], features, road="parked"
        )
    (trial,) = write_report(learned, tmp_path / "report.html", runs=1).trials
    assert trial.place == {"lidar": "corridor", "lane": "parked"}[features]
    assert trial.drive.path_length > 3
    assert "four situations" in Page(tmp_path / "report.html").text


@pytest.fixture(scope="module")
def scanned():
    site = demo_site()
    lesson = teach_path(site.first_day, site.path, RobotSettings(odometry_from_zero=True)).recording
    return fit(replace(lesson, marks=(Mark(HOSTILE, lesson.time[150]),)))


def test_a_route_is_tried_among_its_taught_scans_with_errands_and_shown_with_its_places(scanned, tmp_path):
    evaluation = write_report(scanned, tmp_path / "report.html", runs=2)
    assert evaluation.verdict == "Passed."
    assert [each.place for each in evaluation.trials] == ["the route", f"the way to {HOSTILE}"]
    assert all(each.drive.points is not None for each in evaluation.trials)
    page = Page(tmp_path / "report.html")
    assert (len(page.links), "script" in page.tags) == (6, False)
    assert HOSTILE in page.text


def test_a_drive_from_another_day_is_placed_by_its_scans_before_it_is_replayed(scanned):
    site = demo_site()
    later = teach_path(site.next_day, site.path[40:], RobotSettings(odometry_from_zero=True), seed=5)
    assert evaluate(scanned, [later.recording], runs=1).figures["unfamiliar"].value == 0


def test_a_route_that_begins_in_a_bare_corridor_does_not_pass_unless_the_pose_is_given():
    corridor = World(np.array([[-50, -1, 9, -1], [-50, 1, 9, 1], [9, -1, 9, 1.0]]))
    path = np.column_stack([np.linspace(-3, 6, 91), np.zeros((91, 2))])
    model = fit(teach_path(corridor, path).recording)
    assert "could not tell where it was" in advice(evaluate(model, runs=1))[0]
    assert not evaluate(model, runs=1, give_pose=True).failures


def test_a_route_on_odometry_alone_says_how_far_drift_will_take_the_robot(model):
    assert "ordinary drift will take a real robot up to 0." in evaluate(model, runs=1).verdict
    # Two days' biases differ by root 2 of one: sideways by veer * length^2 / 2, and 1.96 sigma is 95%.
    line = np.column_stack([np.linspace(0, 60, 200), np.zeros((200, 2))])
    assert drift_distance(line, RobotSettings()) == pytest.approx(1.96 * 2**0.5 * 0.002 * 1800, rel=0.25)


@pytest.mark.parametrize(
    ("change", "outcome"), [("longer", "off_route"), ("turned", "wrong_end"), ("quicker", "wrong_pace")]
)
def test_runs_are_judged_against_the_recording_and_not_against_what_the_fit_made_of_it(
    taught, change, outcome
):
    model = fit(taught[0])
    (drive,) = model.demonstrations
    pose = drive.pose.copy()
    pose[-1] = compose(pose[-1], {"longer": (0.3, 0, 0), "turned": (0, 0, 0.15)}.get(change, (0, 0, 0)))
    recorded = replace(drive, pose=pose, time=drive.time * (0.5 if change == "quicker" else 1))
    assert evaluate(replace(model, demonstrations=(recorded,)), runs=1).trials[0].outcome == outcome


def test_the_simulator_gets_the_base_that_the_lessons_show(model):
    skidding = replace(model, response=Response((0.9, 1.0, 0.6), 0.3))
    robot = taught_robot(skidding, {"speed_gain": 1.0})
    assert (robot.speed_gain, robot.turn_gain, robot.wheel_lag) == (1.0, 0.6, 0.3)
