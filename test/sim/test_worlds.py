import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dmpl_ros import DmplError
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.worlds import KINDS, make_world

MAP = """image: room.pgm
resolution: 0.1
origin: [-1.0, 2.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


@given(st.sampled_from(list(KINDS)), st.integers(0, 10_000))
def test_a_beam_ends_on_an_obstacle_and_passes_through_none(kind, seed):
    world = make_world(kind, seed)
    origin, angles = np.array(world.start[:2]), np.linspace(0, 6, 13)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    assert world.clearance(*origin, 3.0) > 0.3
    for direction, found in zip(directions, world.ranges(origin, directions, 8.0, 3.0), strict=True):
        marched = 0.0
        while marched < 8 and (gap := world.clearance(*(origin + marched * direction), 3.0)) > 1e-6:
            marched += gap
        assert min(found, 8) == pytest.approx(min(marched, 8), abs=1e-3)


def test_wheels_lag_and_the_base_holds_its_command():
    robot = SimulatedRobot((0, 0, 0), settings=RobotSettings(random_drift=0, wheel_lag=0.2, wheel_slip=0))
    robot.command((1.0, 0.0))
    for _ in range(20):
        robot.advance(0.05)
    assert robot.twist[0] == pytest.approx(1 - np.exp(-5))
    assert robot.pose[0] == pytest.approx(1 - 0.2 * (1 - np.exp(-5)), abs=1e-6)


def write_map(folder, text=MAP, negate=False):
    pixels = np.zeros((30, 50), np.uint8)
    pixels[5:25, 10:40] = 254
    pixels[5:10, 10:40] = 205
    Image.fromarray(255 - pixels if negate else pixels).save(folder / "room.pgm")
    (folder / "room.yaml").write_text(text)
    return str(folder / "room.yaml")


@pytest.mark.parametrize(
    ("text", "negate"),
    [(MAP, False), (MAP.replace("negate: 0", "negate: true"), True), (MAP.replace("0.196", "0.25"), False)],
)
def test_a_map_gives_walls_round_its_free_cells_and_unknown_is_not_free(tmp_path, text, negate):
    world = make_world(write_map(tmp_path, text, negate))
    top = 4.5 if "0.25" in text else 4.0
    assert len(world.walls) == 4
    corners = world.walls.reshape(-1, 2)
    np.testing.assert_allclose(
        [corners.min(axis=0), corners.max(axis=0)], [[0.0, 2.5], [3.0, top]], atol=1e-9
    )
    assert world.clearance(*world.start[:2]) > 0.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("resolution", "scale", "'resolution'"),
        ("0.1\n", "0,1\n", "0,1"),
        ("room.pgm", "gone.pgm", "gone.pgm"),
        ("0.196", "0", "no free cell"),
    ],
)
def test_a_bad_map_is_named(tmp_path, old, new, message):
    with pytest.raises(DmplError, match=rf"room\.yaml: .*{message}"):
        make_world(write_map(tmp_path, MAP.replace(old, new)))
