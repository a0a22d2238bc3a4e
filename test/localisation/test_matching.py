import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial import cKDTree

from dmpl_ros.geometry import compose, relative
from dmpl_ros.localisation.evidence import Sight
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.localisation.local_map import LocalMap, nearest_surface
from dmpl_ros.localisation.matching import Match, match_scan
from dmpl_ros.localisation.pose_filter import PoseFilter
from dmpl_ros.localisation.pose_graph import Edge, optimise
from dmpl_ros.localisation.surfaces import surfaces_of
from dmpl_ros.sim.buildings import room_round
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World

ROOM = room_round(np.array([[-2.0, -1.0], [2.0, 1.0]]))
CORRIDOR = World(np.array([[-50, -1, 50, -1], [-50, 1, 50, 1.0]]))
DOUBT = np.diag([0.15, 0.15, 0.05]) ** 2


def scan(world, pose):
    return SimulatedRobot(pose, world).observe().points


def local_map(world, origin=(0.0, 0.0, 0.0)):
    keyframes = Keyframes.of([origin], [surfaces_of(scan(world, (0, 0, 0)))], np.empty((0, 2), int))
    return LocalMap.around(keyframes, 0)


@given(st.tuples(*[st.floats(-1, 1)] * 3), st.sampled_from([(0.0, 0.0, 0.0), (5e5, -4e6, 2.0)]))
def test_a_match_finds_the_true_pose_wherever_the_frame_lies(offset, origin):
    true = np.multiply(offset, (0.2, 0.2, 0.08))
    match = match_scan(local_map(ROOM, origin), Sight.of(scan(ROOM, true)).points, origin, DOUBT)
    assert match.pose == pytest.approx(compose(origin, true), abs=0.004)
    assert match.facing > 10


def test_a_bare_corridor_says_nothing_about_the_position_along_it():
    match = match_scan(
        local_map(CORRIDOR), Sight.of(scan(CORRIDOR, (0.3, 0.1, 0.0))).points, (0.2, 0.0, 0.0), DOUBT
    )
    assert match.pose == pytest.approx((0.2, 0.1, 0.0), abs=0.003)
    assert match.facing == 0
    assert match.information[0, 0] < 1e-4 * match.information[1, 1]


def test_the_table_gives_the_nearest_surface_to_within_a_cell():
    local = local_map(ROOM)
    points = local.surfaces[:, :2] + np.random.default_rng(0).uniform(-0.2, 0.2, (len(local.surfaces), 2))
    rows = [nearest_surface.py_func(local.surfaces, local.table, x, y) for x, y in points]
    found = np.hypot(*(local.surfaces[rows, :2] - points).T)
    assert (found <= cKDTree(local.surfaces[:, :2]).query(points)[0] + 0.15).all()


def test_the_filter_updates_as_the_textbook_one_does():
    estimate = PoseFilter((1.0, 2.0, 0.5), (0.1, 0.2, 0.05))
    estimate.move((0.8, 0.0, 0.2))
    prior, before, noise = estimate.covariance.copy(), np.array(estimate.pose), np.diag([0.01, 0.02, 0.003])
    error = np.array([0.05, -0.1, 0.02])
    estimate.correct(Match(tuple(before + error), np.linalg.inv(noise), 100, 100.0, 10.0))
    gain = prior[:, :3] @ np.linalg.inv(prior[:3, :3] + noise)
    assert estimate.pose == pytest.approx(before + (gain @ error)[:3])
    assert estimate.covariance == pytest.approx(prior - gain @ prior[:3])


def test_the_pose_graph_agrees_with_a_general_solver():
    rng = np.random.default_rng(1)
    angles = np.linspace(0, 2.5, 8)
    true = np.column_stack([3 * np.sin(angles), 3 - 3 * np.cos(angles), angles])
    pairs, roots = [(i, i + 1) for i in range(7)] + [(0, 7), (2, 5)], rng.uniform(1, 3, (9, 3))
    steps = [relative(true[a], true[b]) + rng.normal(0, 0.05, 3) for a, b in pairs]
    edges = [
        Edge(a, b, step, np.diag(root**2)) for (a, b), step, root in zip(pairs, steps, roots, strict=True)
    ]

    def residuals(free):
        poses = np.vstack([true[0], free.reshape(-1, 3)])
        return (roots * ([relative(poses[a], poses[b]) for a, b in pairs] - np.array(steps))).ravel()

    expected = least_squares(residuals, true[1:].ravel()).x.reshape(-1, 3)
    assert optimise(true, edges, 1)[1:] == pytest.approx(expected, abs=2e-3)


def test_stored_keyframes_keep_their_points_and_refuse_sizes_that_do_not_fit():
    keyframes = local_map(ROOM).keyframes
    arrays = keyframes.arrays()
    assert Keyframes.from_arrays(**arrays).points(0) == pytest.approx(keyframes.points(0), abs=6e-4)
    for damage in (
        {"counts": arrays["counts"] + 1},
        {"links": np.array([[0, 1]])},
        {"poses": np.zeros((1, 2))},
    ):
        with pytest.raises(ValueError, match="keyframe"):
            Keyframes.from_arrays(**arrays | damage)
