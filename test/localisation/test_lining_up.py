from dataclasses import replace

import numpy as np
import pytest

from dmpl_ros import Controller, DmplError, correct, fit
from dmpl_ros.geometry import as_pose, relative, wrap
from dmpl_ros.localisation.lining_up import line_up
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from testbed import localising
from testbed.sites import ROBOT, position_errors, random_path, site

WORLD, FLOOR = site("rooms", 10_000)
PATH = FLOOR.path(FLOOR.spots[0], FLOOR.spots[-1])[10:210]


def lesson(path, day, robot=ROBOT, world=WORLD):
    return teach_path(world, path, robot, day, 0.6)


def test_three_lessons_from_three_days_make_one_route():
    _, route = localising.three_days("rooms", 10_002)
    result = localising.repeat(route, 0)
    assert result.arrived, result
    assert result.mean_error < 0.02


@pytest.mark.parametrize("robot", [ROBOT, localising.CONDITIONS["a 180 degree lidar"]])
def test_a_lesson_in_the_opposite_direction_lies_on_the_first(robot):
    there, back = lesson(PATH, 1, robot), lesson(np.add(PATH[::-1], (0, 0, np.pi)), 2, robot)
    (first, second), _ = line_up([there.recording, back.recording])
    assert (
        np.percentile(position_errors(second.pose, back.drive.pose, first.pose, there.drive.pose), 95) < 0.02
    )


def test_a_loop_that_was_closed_on_the_floor_is_closed_in_the_model():
    route = localising.taught_loop(10_000)
    true, recorded = route.lesson.drive.pose, route.lesson.recording.pose
    placed = line_up([route.lesson.recording])[0][0].pose
    gap = relative(true[0], true[-1])
    assert np.abs(relative(recorded[0], recorded[-1]) - gap).max() > 0.1
    assert wrap(relative(placed[0], placed[-1]) - gap) == pytest.approx((0, 0, 0), abs=0.01)
    run = drive(
        Controller(route.model, laps=2), SimulatedRobot(as_pose(true[0]), route.world, route.robot, 1)
    )
    assert run.succeeded
    assert run.drive.path_length == pytest.approx(2 * route.lesson.drive.path_length, rel=0.05)


def test_a_correction_is_placed_by_its_scans_and_moves_no_keyframe():
    whole, part = lesson(PATH, 1), lesson(PATH[80:130], 2)
    model = fit(whole.recording)
    corrected = correct(model, part.recording)
    assert np.array_equal(corrected.keyframes.poses[: len(model.keyframes)], model.keyframes.poses)
    first, second = corrected.demonstrations
    truths = [
        run.drive.pose[np.searchsorted(run.drive.time, each.time)]
        for run, each in ((whole, first), (part, second))
    ]
    assert position_errors(second.pose, truths[1], first.pose, truths[0]).max() < 0.02


def test_the_same_ground_is_not_stored_again():
    runs = [lesson(PATH, day).recording for day in range(3)]
    assert len(line_up(runs)[1]) < 1.3 * len(line_up(runs[:1])[1])


def test_a_lesson_from_another_building_is_refused_with_the_cause():
    world, floor = site("rooms", 10_001)
    elsewhere = lesson(random_path(floor, np.random.default_rng(0), 12.0), 2, world=world)
    with pytest.raises(
        DmplError, match="scripted drive 2: its scans match no place that the other lessons pass"
    ):
        fit([lesson(PATH, 1).recording, elsewhere.recording])


def test_poses_from_an_outside_localiser_are_left_alone():
    recorded = replace(lesson(PATH, 1).recording, frame="map")
    model = fit(recorded)
    (kept,) = model.demonstrations
    assert kept.pose == pytest.approx(recorded.pose[np.searchsorted(recorded.time, kept.time)], abs=0.005)
    assert model.frame == "map"


@pytest.mark.parametrize(
    ("seen_as", "cause"),
    [
        ([[-1, 0], [0, -1]], "facing backwards"),
        ([[0, 1], [-1, 0]], "facing right"),
        ([[1, 0], [0, -1]], "upside down"),
    ],
)
def test_a_lidar_that_is_mounted_otherwise_than_recorded_is_refused(seen_as, cause):
    recorded = lesson(PATH, 1).recording
    scans = tuple(each._replace(points=each.points @ np.array(seen_as)) for each in recorded.scans)
    with pytest.raises(DmplError, match=f"mounted {cause},.*--lidar-mount"):
        fit(replace(recorded, scans=scans))


@pytest.mark.parametrize("seed", [6, 31, 106])
def test_a_short_overlap_with_the_right_aisle_outweighs_a_long_one_with_a_similar_aisle(seed):
    runs, route = localising.three_days("warehouse", seed)
    starts = relative(runs[0].drive.pose[0], [each.drive.pose[0] for each in runs])
    assert [each.pose[0, :2] for each in route.model.demonstrations] == pytest.approx(starts[:, :2], abs=0.3)
