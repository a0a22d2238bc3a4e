"""The grids, the navigation function and the search, against independent calculations."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import cKDTree
from support.goals import goal_lessons, goal_model, walls

from dmpl_ros.control.navigation.search import Search
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.features.goal.course import Course
from dmpl_ros.features.goal.grid import CELL, DOUBT, Grid
from dmpl_ros.features.goal.way import Way
from dmpl_ros.geometry import compose

SEEDS = st.integers(0, 2**31)


def centres(grid):
    return np.indices(grid.distances.shape)[::-1].transpose(1, 2, 0) * CELL + grid[:2]


def course_to(goal, obstacles):
    stretch = Way(np.array([(0.0, 0.0), goal]), (0.0, 0.0)).advance((0.0, 0.0), 5.0)
    return Course((0.0, 0.0), stretch, 0.0, obstacles, 0.27, 2.5)


@given(SEEDS)
def test_distances_are_those_of_a_tree_to_within_a_quarter_cell(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-3, 3, (60, 2)) + (offset := rng.uniform(-1e5, 1e5, 2))
    grid = Grid.around(offset[None], 2.0, points, 0.6)
    excess = grid.distances - np.minimum(cKDTree(points).query(centres(grid))[0], 0.6)
    assert -1e-5 <= excess.min() <= excess.max() <= CELL / math.sqrt(2)
    assert np.median(excess) < 1e-5


@given(st.floats(-math.pi, math.pi))
def test_in_the_open_the_course_is_the_bearing_and_the_cost_is_the_distance(bearing):
    course = course_to(3.5 * np.array([math.cos(bearing), math.sin(bearing)]), np.empty((0, 2)))
    assert course.error((0.0, 0.0, bearing + 0.5)) == pytest.approx(0.5, abs=0.07)
    assert course.costs(np.zeros((1, 2)))[0] == pytest.approx(3.5, abs=0.12)


def test_the_course_leads_round_the_nearer_end_of_a_wall():
    course = course_to((4.0, 0.0), walls([(2, -2), (2, 0.5)]).outline(0.03))
    # The tangent from the origin to a circle round the wall's end, for a berth between 0.27 and 0.62 m.
    low, high = (math.atan2(0.5, 2) + math.asin(each / math.hypot(2, 0.5)) for each in (0.27, 0.62))
    assert low < -course.error((0.0, 0.0, 0.0)) < high + 0.1


@given(SEEDS)
def test_the_search_finds_a_clear_way_exactly_when_the_cells_are_connected(seed):
    rng = np.random.default_rng(seed)
    obstacles, goal = rng.uniform(-4, 4, (rng.integers(100, 420), 2)), np.array([2.0, 2.0])
    obstacles = obstacles[cKDTree([(-2, -2), goal]).query(obstacles)[0] > 0.55]
    search = Search((-2.0, -2.0), goal, obstacles, 0.27)
    while not search.work():
        pass
    parts = search.grid._replace(distances=ndimage.label(search.grid.distances >= 0.27 - DOUBT)[0])
    assert (search.corners is not None) == (len(set(parts.at(np.array([(-2, -2), goal])))) == 1)
    if search.corners is not None:
        assert distances_to_paths(obstacles, [search.corners]).min() > 0.27 - DOUBT - CELL


def test_a_staircase_is_as_long_as_its_diagonal():
    steps = np.repeat(np.arange(51) * 0.1, 2)
    way = Way(np.column_stack([steps[1:], steps[:-1]]), (0.0, 0.0))
    assert way.remaining == pytest.approx(5 * math.sqrt(2), rel=0.03)


def test_the_lessons_need_no_goal_and_no_common_frame():
    drive, features = goal_lessons()[0], goal_model().features
    states = features.demonstrated_states(drive)
    moved = features.demonstrated_states(replace(drive, pose=compose((30.0, -7.0, 2.0), drive.pose)))
    assert np.median(np.abs(states[:, -1])) < 0.2
    assert np.median(np.abs(states - moved), axis=0).max() < 0.1
