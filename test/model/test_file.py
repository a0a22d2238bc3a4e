import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.driving import assert_repeated, lidar_model, line_model
from support.goals import assert_at, send

from dmpl_ros import Controller, Model, Observation, Status, load_model
from dmpl_ros.errors import ModelError
from dmpl_ros.model import archive
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from dmpl_ros.sim.worlds import make_world

FIXTURES = Path(__file__).parents[1] / "fixtures"


def members(content):
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def rebuilt(**changes):
    buffer = io.BytesIO()
    np.savez(buffer, **members(line_model().to_bytes()) | changes)
    return buffer.getvalue()


def with_header(**changes):
    header = json.loads(members(line_model().to_bytes())["header"].tobytes()) | changes
    return rebuilt(header=np.frombuffer(json.dumps(header).encode(), np.uint8))


@pytest.mark.parametrize("make", [line_model, lidar_model])
def test_a_saved_model_drives_exactly_like_the_fitted_one(tmp_path, make):
    make().save(tmp_path / "new folder" / "model")
    loaded = load_model(tmp_path / "new folder" / "model")
    seen = Observation(0.0, (0.0, 0.0, 0.0), points=np.array([[1.0, 0.8]]))
    assert Controller(loaded).step(seen).command == Controller(make()).step(seen).command != (0, 0)
    assert loaded.describe() == make().describe()


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.npz")), ids=lambda path: path.name)
def test_every_released_format_opens_whole(path):
    model, stored = load_model(path), members(path.read_bytes())
    again = members(model.to_bytes())
    assert again.keys() >= stored.keys()
    for name in stored.keys() - {"header"}:
        np.testing.assert_array_equal(again[name], stored[name])
    assert model.provenance == json.loads(stored["header"].tobytes())["provenance"]


@pytest.mark.parametrize("name", ["route", "lidar", "lane", "kdmrl"])
def test_the_released_models_give_the_rewards_that_they_gave(name):
    pinned = json.loads((FIXTURES / "rewards_v1.json").read_text())[name]
    model = load_model(FIXTURES / f"{name}_v1.npz")
    for each in (model, Model.from_bytes(model.to_bytes())):
        assert each.log_reward(pinned["rows"]) == pytest.approx(pinned["log_rewards"], abs=2e-3)


def test_the_released_models_still_drive():
    assert_repeated(load_model(FIXTURES / "route_v1.npz"))
    assert_repeated(load_model(FIXTURES / "kdmrl_v1.npz"))
    world = make_world("clutter", 700)
    assert drive(
        Controller(load_model(FIXTURES / "lidar_v1.npz")), SimulatedRobot(world.start, world), 90
    ).succeeded
    assert_at(send(World(), (3.0, 1.0), model=load_model(FIXTURES / "goal_v2.npz")), (3.0, 1.0))


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.npz").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(ModelError, match=r"m\.npz.*No space"):
        line_model().save(tmp_path / "m.npz")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: line_model().to_bytes()[:-100], "damaged"),
        (lambda: with_header(version=3), "newer dmpl_ros"),
        (lambda: with_header(format="other"), "not a dmpl_ros model"),
        (lambda: with_header(features="os:system"), "unknown feature set"),
        (lambda: with_header(limits=line_model().limits._asdict() | {"max_speed": float("inf")}), "damaged"),
        (lambda: with_header(provenance={}), "damaged"),
        (lambda: rebuilt(bandwidth=np.zeros(7)), "damaged"),
        (lambda: rebuilt(centres=line_model().experience.centres * np.nan), "not finite"),
        (lambda: rebuilt(snippets=np.zeros(3)), "snippets has shape"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, make, message):
    (tmp_path / "m.npz").write_bytes(make())
    with pytest.raises(ModelError, match=rf"m\.npz: .*{message}"):
        load_model(tmp_path / "m.npz")


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(ModelError, match="not numeric"):
        Model.from_bytes(rebuilt(weights=np.array([Trap()])))
    assert not (tmp_path / "ran").exists()


def test_sizes_are_refused_before_memory_is_spent(tmp_path):
    with (tmp_path / "sparse.npz").open("wb") as stream:
        stream.truncate(2**40)
    with pytest.raises(ModelError, match="256 MiB at most"):
        load_model(tmp_path / "sparse.npz")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("header.npy", bytes(archive.MAX_BYTES + 1))
    with pytest.raises(ModelError, match="256 MiB at most"):
        Model.from_bytes(buffer.getvalue())


def opens_and_steps_or_is_refused(content):
    try:
        model = Model.from_bytes(content)
    except ModelError as error:
        return str(error).startswith("model: ")
    decision = Controller(model).step(Observation(0.0, (0.0, 0.0, 0.0)))
    return isinstance(decision.status, Status) and np.isfinite(decision.command).all()


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(-1500, 1500), st.integers(0, 255)), min_size=1, max_size=4))
def test_damaged_bytes_give_a_model_or_a_clear_error(damage):
    content = bytearray(line_model().to_bytes())
    for position, value in damage:
        content[position] = value
    assert opens_and_steps_or_is_refused(bytes(content))


@settings(max_examples=150)
@given(
    st.sampled_from(
        [
            "centres",
            "weights",
            "coefficients",
            "bandwidth",
            "snippets",
            "body",
            "demonstrations",
            "features.spine",
            "features.room",
        ]
    ),
    st.sampled_from(
        [
            lambda a: -a,
            lambda a: 0 * a,
            lambda a: a[:0],
            lambda a: a.T,
            lambda a: a[1:],
            lambda a: a > 0,
            lambda a: a.astype(float) * 1e200,
            lambda a: a.sum(),
        ]
    ),
)
def test_damaged_arrays_give_a_model_or_a_clear_error(name, damage):
    assert opens_and_steps_or_is_refused(rebuilt(**{name: damage(members(line_model().to_bytes())[name])}))
