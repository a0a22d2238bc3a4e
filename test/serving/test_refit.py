"""Corrections and earlier models are not lost to a bad takeover, a full disk or a restart."""

import errno
from contextlib import suppress

import pytest

from dmpl_ros import DmplError, fit, load_model
from dmpl_ros.geometry import IDENTITY
from dmpl_ros.serving.history import ModelHistory, Takeover
from dmpl_ros.serving.refit import refit
from dmpl_ros.sim.lessons import teach_route
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag


@pytest.fixture(scope="module")
def model():
    return fit(teach_route(((8.0, 0.0),)))


@pytest.fixture
def history(model, tmp_path):
    model.save(tmp_path / "route.npz")
    history = ModelHistory(tmp_path / "route.npz")
    drives = {
        "backing_up": Drive([(4.0, -0.3, 0.0)], (3.0, 0.0, 0.0)),
        "detour": Drive([(2.0, 0.4, 0.4), (4.0, 0.4, -0.4), (2.0, 0.4, 0.4)], (2.0, 0.0, 0.0)),
        "far_away": Drive([(4.0, 0.4, 0.0)], (2.0, 5.0, 0.0)),
    }
    for name, drive in drives.items():
        status = [Entry(EPOCH, "/dmpl/status", "std_msgs/msg/String", {"data": "takeover"})]
        history.add_takeover(
            Takeover(str(write_bag(tmp_path / name, drive.odometry(), status)), IDENTITY, "")
        )
    (tmp_path / "damaged.csv").write_text("t,x\n")
    history.add_takeover(Takeover(str(tmp_path / "damaged.csv"), IDENTITY, ""))
    return history


def corrections(path):
    return load_model(path).describe()["corrections"]


def test_unusable_takeovers_are_named_and_the_good_one_is_applied_once(history):
    reply = refit(history)
    assert reply.startswith("Corrections applied: 1.")
    assert all(name in reply for name in ("backing_up", "far_away", "damaged"))
    with pytest.raises(DmplError, match="no new correction"):
        refit(ModelHistory(history.path))
    assert corrections(history.path) == 1


@pytest.mark.parametrize("writes_left", range(4))
def test_a_disk_that_fills_at_any_point_loses_no_correction_and_applies_none_twice(
    history, monkeypatch, writes_left
):
    allowed = iter(range(writes_left))

    def sync(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, suppress(OSError, DmplError):
        patch.setattr("os.fsync", sync)
        refit(history)
    with suppress(DmplError):
        refit(ModelHistory(history.path))
    assert corrections(history.path) == 1
    ModelHistory(history.path).revert()
    assert corrections(history.path) == 0


def test_pending_corrections_and_revert_survive_restarts(history):
    original = history.path.read_bytes()
    refit(ModelHistory(history.path))
    given_up = ModelHistory(history.path).revert()
    assert (corrections(given_up), history.path.read_bytes()) == (1, original)
    with pytest.raises(DmplError, match="no earlier model"):
        ModelHistory(history.path).revert()


def test_a_damaged_history_is_named_and_left_alone(history):
    journal = history.path.with_suffix(".history.json")
    journal.write_text("{")
    with pytest.raises(DmplError, match=r"route\.history\.json is damaged"):
        ModelHistory(history.path)
    assert journal.read_text() == "{"
