"""A goal model in closed loop: arriving, dead ends, giving up, and paths as planners give them."""

from dataclasses import replace

import numpy as np
import pytest
from support.driving import posts
from support.goals import EXACT, REVERSING, assert_at, goal_lessons, goal_model, send, walls

from dmpl_ros import Status, fit
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.lessons import teach_style
from dmpl_ros.sim.world import World
from testbed import barn, goal_trips
from testbed.goal_teachers import MANNERS, length_of

OPEN = World()


@pytest.mark.parametrize("goal", [(3, 1), (-2, 0, 1.0), (0.3, 0.3, -2.0), (0, 0, 3.0), (0, 0), (0.1, 0.0)])
def test_it_stops_on_a_goal_in_any_direction_with_the_asked_heading(goal):
    assert_at(send(OPEN, goal), goal)


def test_it_leaves_a_dead_end_that_it_could_not_see_the_end_of():
    trap = walls([(1, 1), (6, 1), (6, -1), (1, -1)])
    run = send(trap, (7.5, 0), robot=replace(EXACT, max_range=3.0))
    assert_at(run, (7.5, 0))
    inside = run.drive.pose[np.abs(run.drive.pose[:, 1]) < 1][:200]
    assert inside[:, 0].max() > 2.5


def test_it_backs_out_where_it_cannot_turn_but_only_if_reversing_was_taught():
    slot, body = walls([(-1.5, 0.33), (1, 0.33), (1, -0.33), (-1.5, -0.33)]), replace(EXACT, body_radius=0.2)
    model = fit([*goal_lessons(), REVERSING], "goal")
    assert_at(send(slot, (-3, 1), model=model, robot=body, footprint=barn.FOOTPRINT), (-3, 1))
    run = send(slot, (-3, 1), robot=body, footprint=barn.FOOTPRINT)
    assert run.status in (Status.NO_PROGRESS, Status.NO_WAY)
    assert "revers" in run.reason
    assert run.drive.action[:, 0].min() >= 0


def test_a_car_shuffles_round_to_the_heading_and_an_omnidirectional_base_arrives():
    car = replace(EXACT, wheels="ackermann")
    reversing = replace(REVERSING, steering=np.zeros(50))
    model = fit([*teach_style("hall", count=1, robot=car), reversing], "goal")
    assert_at(send(OPEN, (3, 0, 1.5), model=model, robot=car), (3, 0, 1.5), within=0.15)
    model = fit(goal_lessons(), "goal", motion="omni")
    assert_at(send(OPEN, (2, 2, 0), model=model, robot=replace(EXACT, wheels="omni")), (2, 2, 0))


def test_it_learns_from_a_real_keyboard_drive(third_party_data):
    model = fit(third_party_data / "bags" / "neato_keyboard", "goal")
    assert_at(send(World(box(1.5, 0, 0.5, 0.5)), (3, 0), model=model), (3, 0))


def test_it_takes_a_door_that_is_narrower_than_any_in_the_lessons():
    room = walls([(2, 1.32), (2, 3), (-2, 3), (-2, -3), (2, -3), (2, 0.68)])
    assert_at(send(room, (4, -1)), (4, -1))


@pytest.mark.parametrize(
    "world",
    [
        World(box(0, 0, 4, 4)),
        World(box(4, 0, 1.5, 1.5)),
        walls([(2, 0.24), (2, 2), (-2, 2), (-2, -2), (2, -2), (2, -0.24)]),
    ],
    ids=["robot shut in", "goal shut in", "door too narrow"],
)
def test_it_says_when_there_is_no_way(world):
    run = send(world, (4, 0))
    assert (run.status, run.collided) == (Status.NO_WAY, False)


def test_it_goes_on_when_a_door_opens():
    room = walls([(2, 0.5), (2, 2), (-2, 2), (-2, -2), (2, -2), (2, -0.5)])

    def open_door(controller, robot, decision):
        robot.world = room if robot.time > 4 else robot.world

    run = send(replace(room, posts=np.array([(2, 0, 0.3)])), (4, 0), watch=open_door)
    assert_at(run, (4, 0))
    assert run.statuses[Status.BLOCKED] > 20


def test_it_stops_as_near_as_it_fits_to_a_goal_beside_a_wall():
    assert_at(send(walls([(3, -3), (3, 3)]), (2.85, 0.5, 1.5)), (2.85, 0.5, 1.5), within=0.25)


def test_it_sets_off_for_a_goal_that_is_beyond_its_map():
    run = send(posts((2, 0, 0.4)), (5000, 0), seconds=12)
    assert (run.status, run.collided) == (Status.DRIVING, False)
    assert run.drive.pose[-1, 0] > 4


@pytest.mark.parametrize(
    "path",
    [
        [(0, 0), (4, 0), (4, 3), (0, 3), (0, 0)],
        [(0, 0), (4, 0), (0, 0.01)],
        [(-5, 1), (5, 1)],
        [(0, 0), (0, 0), (2, 0), (2, 0)],
        [(2, 1)],
    ],
    ids=["loop", "out and back", "joined from the side", "repeated points", "one point"],
)
def test_it_follows_the_whole_of_a_path(path):
    run, ahead = send(OPEN, path=path), np.array([each for each in path if each[0] >= 0], float)
    assert_at(run, path[-1])
    assert distances_to_paths(ahead, [run.drive.pose]).max() < 1.2
    assert run.drive.pose[:, 0].min() > -1


def test_it_passes_a_box_on_a_path_that_is_sent_again_every_second():
    path = np.array([(0, 0, 0), (6, 0, 2.0)])

    def resend(controller, robot, decision):
        if round(robot.time * 20) % 20 == 0 and decision.status is Status.DRIVING:
            controller.follow(path)

    assert_at(send(World(box(3, 0, 0.8, 0.8)), path=path, watch=resend), path[-1])


def test_it_keeps_within_the_allowed_distance_of_a_path_that_is_shut():
    barrier, path = walls([(3, -0.8), (3, 0.8)]), [(0, 0), (6, 0)]
    assert_at(send(barrier, path=path), path[-1])
    run = send(barrier, path=path, max_route_distance=0.5)
    assert run.status is Status.NO_WAY
    assert np.abs(run.drive.pose[:, 1]).max() <= 0.5


@pytest.mark.parametrize("with_path", [True, False])
def test_it_crosses_a_building_with_drifting_odometry_and_a_localiser(with_path):
    trip = goal_trips.trip("rooms", 10_000, 12, 16)
    run = goal_trips.make(goal_model(), trip, with_path)
    assert goal_trips.arrived(run, trip.goal)
    assert run.drive.path_length < 3 * length_of(trip.path)


def test_each_learner_is_nearest_to_its_own_teacher():
    trip = goal_trips.trip("rooms", 10_001, 14, 18)
    teachers = [goal_trips.habits([goal_trips.taught(trip, each)]) for each in MANNERS.values()]
    for own, manner in enumerate(MANNERS):
        learner = goal_trips.habits([goal_trips.make(goal_model(manner), trip, True)])
        assert np.argmin([goal_trips.style_distance(learner, each) for each in teachers]) == own


def test_it_crosses_barn_worlds_at_speed(third_party_data):
    model = fit(barn.lessons(third_party_data, range(0, 300, 60)), "goal")
    for number in (100, 220, 298):
        world = barn.world(third_party_data, number)
        assert barn.score(barn.attempt(model, world, 10_000 + number), world) > 0.45
