import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.driving import lidar_model

from dmpl_ros import Controller, DmplError, Observation, Status, fit, load_model
from dmpl_ros.features.lidar import LidarFeatures
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import compose, relative, wrap
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.episodes import demonstrate, drive
from dmpl_ros.sim.lessons import teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from dmpl_ros.sim.worlds import make_world
from testbed.crossing import cross

WIDE = RobotSettings(beams=1080, sweep=np.radians(270))
OTHER_LIDARS = [
    WIDE,
    replace(WIDE, scanner_mount=(0.1, 0, 0, np.pi, 0, 0)),
    RobotSettings(scanner_mount=(-0.1, 0, 0, 0, 0, np.pi)),
]


@given(st.integers(0, 2**32 - 1))
def test_rollout_states_match_the_formula(seed):
    rng = np.random.default_rng(seed)
    points, ahead, origin = rng.uniform(-3, 3, (200, 2)), rng.uniform(-1, 1, (21, 3)), (6e5, 5e6, 2.0)
    poses = np.ascontiguousarray(compose(origin, ahead).T).reshape(3, 3, 7)
    features = LidarFeatures()
    features.remember(Observation(0, (*origin[:2], 1.5)))
    found = features.states(poses, np.zeros(3), Observation(0, origin, points=points)).reshape(6, -1)
    x, y, _ = np.moveaxis(relative(ahead[:, None], np.pad(thin_points(points), ((0, 0), (0, 1)))), -1, 0)
    for row, bearing in enumerate(np.radians([-85, -42, 0, 42, 85])):
        stretched = np.hypot(x, y) * (1 + 8 * (1 - np.cos(np.arctan2(y, x) - bearing)))
        np.testing.assert_allclose(
            found[row], 1 / (np.minimum(np.nanmin(stretched, axis=1), 2.5) + 0.3), atol=1e-3
        )
    np.testing.assert_allclose(found[5], wrap(ahead[:, 2] + 0.5), atol=1e-6)


def test_thinning_keeps_the_nearest_return_of_each_bearing():
    bearings = np.radians(np.arange(-178.5, 180, 3))
    ring = np.column_stack([np.cos(bearings), np.sin(bearings)])
    np.testing.assert_array_equal(
        thin_points(np.vstack([3 * ring, ring, 2 * ring, [[np.nan, 0], [np.inf, 1]]])), ring
    )


@pytest.mark.parametrize("robot", OTHER_LIDARS)
def test_another_lidar_gives_the_same_states_and_crosses(robot):
    world = make_world("clutter", 2000)
    states = [
        LidarFeatures().state(SimulatedRobot((3, 0, 0), world, each).observe()) for each in (None, robot)
    ]
    np.testing.assert_allclose(*states, atol=0.04)
    assert cross(lidar_model(), "clutter", 2000, robot).succeeded


def test_a_lidar_that_is_blind_in_a_sector_or_missing_is_refused():
    backwards = replace(WIDE, scanner_mount=(0, 0, 0, 0, 0, np.pi))
    run = cross(lidar_model(), "clutter", 2000, backwards)
    assert (run.status, run.drive.path_length) == (Status.UNSUITABLE_SENSOR, 0)
    assert "105" in run.reason
    assert Controller(lidar_model()).step(Observation(0, (0, 0, 0))).status is Status.NO_SCAN
    with pytest.raises(DmplError, match="Check its mount"):
        fit(
            replace(
                teach_style("clutter", count=1)[0], lidar=SimulatedRobot((0, 0, 0), World(), backwards).lidar
            ),
            "lidar",
        )


@pytest.mark.parametrize("seed", range(2001, 2004))
def test_the_reward_alone_avoids_obstacles(seed):
    assert cross(lidar_model(), "clutter", seed, check_obstacles=False).succeeded


@pytest.mark.parametrize("seed", range(2000, 2003))
def test_a_corridor_lesson_carries_to_halls_and_past_a_post(seed):
    assert cross(lidar_model("corridor"), "hall", seed).succeeded
    post = cross(lidar_model("corridor"), "post", seed)
    assert post.succeeded and post.drive.duration < 25


def test_keeping_right_is_learned():
    corridor = World(np.array([[-5, -1.5, 30, -1.5], [-5, 1.5, 30, 1.5]]))
    ends = [
        drive(
            Controller(lidar_model("clutter", style)), SimulatedRobot((0, -0.4, 0), corridor), 30
        ).drive.pose[-1, 1]
        for style in ("keep_right", "keep_clear")
    ]
    assert ends[0] < -0.7 and ends[1] > -0.5


def test_at_a_dead_end_it_stops_and_asks_for_a_demonstration():
    dead_end = World(np.array([[-2, 0.9, 4, 0.9], [-2, -0.9, 4, -0.9], [4, -0.9, 4, 0.9]]))
    run = drive(Controller(lidar_model("corridor")), SimulatedRobot((0, 0, 0), dead_end), 60)
    assert not run.collided
    assert "demonstration is needed here" in run.reason


def test_the_example_feature_set_installs_fits_and_drives(tmp_path, monkeypatch):
    source = copytree(Path(__file__).parents[2] / "examples/wall_features", tmp_path / "source")
    build = "from setuptools import setup; setup(script_args=['egg_info'])"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    monkeypatch.syspath_prepend(source)

    wall = World(np.array([[-5.0, -0.7, 30.0, -0.7]]))
    lesson = demonstrate(RouteDriver([(6.0, 0.0)]), SimulatedRobot((0, 0, 0), wall)).drive
    fit(lesson, "wall").save(tmp_path / "wall.npz")
    robot = SimulatedRobot((0, -0.2, 0.2), wall, RobotSettings(beams=120))
    run = drive(Controller(load_model(tmp_path / "wall.npz"), rollouts=32), robot, 15)
    assert run.drive.pose[-1, 0] > 4 and abs(run.drive.pose[-1, 1]) < 0.08
