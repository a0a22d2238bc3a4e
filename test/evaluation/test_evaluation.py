import json
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from dmpl_ros import fit
from dmpl_ros.cli.main import main
from dmpl_ros.errors import DmplError
from dmpl_ros.evaluation.advice import advice, disagreements
from dmpl_ros.evaluation.evaluation import evaluate
from dmpl_ros.evaluation.report import write_report
from dmpl_ros.sim.lessons import teach_route, teach_style
from dmpl_ros.sim.track_runs import teacher_run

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
