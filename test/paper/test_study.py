import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dmpl_ros
from dmpl_ros.cli.main import main
from dmpl_ros.evaluation.kdmrl_search import BETAS, search_kdmrl, simulated_distance, tuned_kdmrl, with_kdmrl
from dmpl_ros.paper import study
from dmpl_ros.paper.learners import METHODS, PAPER_CONTROLLER
from dmpl_ros.paper.trials import behaviour_distance, teach
from dmpl_ros.settings.parameter_file import read_parameters
from dmpl_ros.sim.track_runs import teacher_run

TINY = replace(
    study.QUICK,
    drives=3,
    iterations=3,
    gpirl_iterations=3,
    parked_runs=2,
    transfer_runs=1,
    transfer_seconds=2.0,
    rollout_runs=1,
    rollouts=(5, 30),
    search_runs=1,
    theorem_runs=2,
)


@pytest.fixture(scope="module")
def model():
    return dmpl_ros.fit(teach("speedy", range(12)), "lane", road="parked")


def test_the_study_drives_with_the_shipped_paper_controller():
    shipped = read_parameters(Path(__file__).parents[2] / "config" / "paper.yaml", "controller_node")
    assert shipped == PAPER_CONTROLLER


def test_the_command_writes_tables_plots_and_json(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(study, "QUICK", TINY)
    assert main(["paper", "--quick", "--workers", "1", "-o", str(tmp_path)]) == 0
    results, tables = (
        json.loads((tmp_path / "results.json").read_text()),
        (tmp_path / "tables.md").read_text(),
    )
    assert tables in capsys.readouterr().out and all(method in tables for method in METHODS)
    for methods in results["parked"].values():
        assert [sum(each["outcomes"].values()) for each in methods.values()] == [2] * len(METHODS)
        assert (
            min(methods, key=lambda name: methods[name]["variational_distance"]["value"]) == "Teacher again"
        )
    assert results["theorems"]["bound_held"]
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("*.png")] == [b"PNG"] * 4


def test_an_output_that_is_a_file_is_refused_before_any_work(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["paper", "-o", str(tmp_path / "notes")]) == 2
    assert "notes" in capsys.readouterr().err and (tmp_path / "notes").read_text() == "mine"


def test_styles_are_further_from_each_other_than_from_themselves():
    safe, tailgating = (
        [teacher_run("parked", style, seed) for seed in range(9)] for style in ("safe", "tailgating")
    )
    assert behaviour_distance(safe, safe) == 0
    assert 0.2 < behaviour_distance(safe, tailgating) <= 1


def test_only_the_ratio_of_beta_to_lambda_shapes_the_reward(model):
    fitted = dmpl_ros.fit(
        teach("speedy", range(12)), "lane", road="parked", reward="kdmrl", kdmrl_lambda=30.0, kdmrl_beta=3.0
    )
    rows = model.experience.centres
    np.testing.assert_allclose(with_kdmrl(model, 0.1).log_reward(rows), fitted.log_reward(rows), atol=1e-3)


def test_the_search_keeps_the_beta_that_drives_most_like_the_teacher(model, monkeypatch):
    assert tuple(search_kdmrl(model, lambda each: 0.0)) == BETAS
    monkeypatch.setattr("dmpl_ros.evaluation.kdmrl_search.BETAS", (0.1, 100.0))
    tuned = dmpl_ros.Model.from_bytes(tuned_kdmrl(model).to_bytes())
    other = {0.1: 100.0, 100.0: 0.1}[tuned.provenance["settings"]["kdmrl_beta"]]
    assert tuned.describe()["reward"] == "kdmrl"
    assert simulated_distance(tuned) <= simulated_distance(with_kdmrl(model, other)) < 0.5
