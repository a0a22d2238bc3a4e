"""`dmpl places`."""

import math
from dataclasses import replace

import pytest
from support.driving import line

from dmpl_ros import fit, load_model
from dmpl_ros.cli.main import main
from dmpl_ros.demonstration import Mark


@pytest.fixture
def site(tmp_path):
    fit(replace(line(), marks=(Mark("dock", 0.0), Mark("shelf", 10.0, 5.0)))).save(tmp_path / "site.npz")
    return str(tmp_path / "site.npz")


def test_places_are_added_renamed_changed_and_removed(site, capsys):
    for change in ("--add gate 2 0.1", "--rename shelf Regal-Ä", "--wait gate inf", "--remove dock"):
        assert main(["places", site, *change.split()]) == 0
    places = {each.name: each for each in load_model(site).features.network.places}
    assert list(places) == ["Regal-Ä", "gate"] and places["Regal-Ä"].wait == 5
    assert places["gate"].wait == math.inf and math.dist(places["gate"].pose[:2], (2, 0)) < 0.03
    assert "gate: at (2.0" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--add dock 1 0", "taken"),
        ("--add far 1 3", "from taught ground"),
        ("--remove shelve", "shelf"),
        ("--wait dock soon", "not a number"),
        ("--one-way shelf dock", "taught direction"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause_and_changes_nothing(site, capsys, change, cause):
    assert main(["places", site, *change.split()]) != 0
    assert cause in capsys.readouterr().err and load_model(site).places == ("dock", "shelf")
