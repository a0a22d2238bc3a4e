from dataclasses import replace

import numpy as np
import pytest

from dmpl_ros import Controller, DmplError, Localiser, Status, fit
from dmpl_ros.geometry import as_pose, relative
from dmpl_ros.localisation.coverage import two_way_keyframes, weak_keyframes
from dmpl_ros.model.summary import driving_facts
from dmpl_ros.sim.buildings import box
from dmpl_ros.sim.episodes import PERIOD, drive
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed import localising
from testbed.localising import CONDITIONS, away_from_the_route, on_the_route, repeat, switch_on, taught
from testbed.sites import ROBOT, site

CORRIDOR = World(np.array([[-50, -1, 50, -1], [-50, 1, 50, 1.0]]))


def straight(length):
    return np.column_stack([np.arange(0, length, 0.1), np.zeros((round(10 * length), 2))])


@pytest.fixture(scope="module")
def route():
    return taught("rooms", 10_000, length=20.0)


def robot_at(route, row=0):
    return SimulatedRobot(as_pose(route.lesson.drive.pose[row]), route.world, route.robot, 1)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_route_is_repeated_on_another_day(condition):
    result = repeat(taught("rooms", 10_001, condition, 20.0), 10_001)
    assert result.arrived, result
    assert result.mean_error < 0.02


def test_it_finds_itself_anywhere_on_the_route_and_nowhere_else(route):
    rng = np.random.default_rng(0)
    assert {switch_on(route, on_the_route(route, rng), seed) for seed in range(10)} == {"found"}
    assert "wrong" not in {switch_on(route, away_from_the_route(route, rng), seed, 0.2) for seed in range(20)}


def test_an_identical_aisle_is_not_taken_for_the_taught_one():
    route, rng = taught("bare_warehouse", 10_000, length=50.0), np.random.default_rng(0)
    assert "wrong" not in {switch_on(route, away_from_the_route(route, rng), seed, 0.2) for seed in range(20)}


def test_an_ambiguous_place_keeps_it_still_until_it_is_given_a_pose():
    model = fit(teach_path(CORRIDOR, straight(6), ROBOT).recording)
    controller, robot = Controller(model), SimulatedRobot((0.0, 0.1, 0.1), CORRIDOR, ROBOT, 1)
    waited = drive(controller, robot, 1.0)
    assert (waited.status, waited.drive.path_length) == (Status.NOT_LOCALISED, 0)
    assert "more than one place" in waited.reason
    assert weak_keyframes(model.keyframes).all()
    assert "too few landmarks" in " ".join(driving_facts(model))
    controller.hint((0.0, 0.0, 0.0))
    drive(controller, robot)
    assert robot.pose == pytest.approx((5.9, 0.0, 0.0), abs=0.25)
    assert abs(robot.pose[1]) < 0.05


def test_a_robot_that_is_carried_off_stops_as_lost_and_is_found_again_on_the_route(route):
    controller, robot = Controller(route.model), robot_at(route)
    drive(controller, robot, 5.0)
    robot.pose = away_from_the_route(route, np.random.default_rng(1))
    run = drive(controller, robot)
    assert run.status is Status.LOST
    assert run.drive.path_length < 1.0
    robot.restart(as_pose(route.lesson.drive.pose[200]))
    robot.collided = False
    controller.start()
    assert drive(controller, robot).succeeded
    assert robot.pose[:2] == pytest.approx(route.lesson.drive.pose[-1, :2], abs=0.03)


@pytest.mark.parametrize(
    ("blind_from", "blind_to", "status"), [(0.3, 0.4, "finished"), (0.3, 2, "lost"), (0.89, 2, "lost")]
)
def test_it_bridges_a_short_stretch_with_no_match_but_never_arrives_unconfirmed(
    route, blind_from, blind_to, status
):
    progress = [0.0]

    def sense(seen):
        return replace(seen, points=np.empty((0, 2))) if blind_from < progress[-1] < blind_to else seen

    def watch(seen, decision):
        progress.append(decision.progress or 0.0)

    assert drive(Controller(route.model), robot_at(route), sense=sense, watch=watch).status == status


def test_a_restart_of_odometry_is_noticed(route):
    localiser, robot = Localiser(route.model), robot_at(route, 250)
    robot.odometry = (40.0, 3.0, 1.0)
    for _ in range(2):
        for _ in range(5):
            pose = localiser.update(robot.observe())
            robot.advance(PERIOD)
        assert route.errors(np.array([pose]), np.array([robot.pose]))[0] < 0.02
        robot.restart(as_pose(route.lesson.drive.pose[50]))


def test_a_swap_to_the_same_keyframes_does_not_stop_it(route):
    controller, robot = Controller(route.model), robot_at(route)
    drive(controller, robot, 3.0)
    controller.swap(route.model)
    assert set(drive(controller, robot, 1.0).statuses) == {Status.DRIVING}


def test_an_outside_localiser_and_an_anchor_come_before_the_scans(route):
    first, robot = route.lesson.drive.pose[0], robot_at(route)
    outside = Controller(route.model)
    outside.step(replace(robot.observe(), correction=(0.1, 0.0, 0.0)))
    assert outside.seen.pose == pytest.approx((0.1, 0.0, 0.0))
    assert "outside localiser" in outside.positioning
    anchored = Controller(route.model, anchor="start")
    anchored.step(SimulatedRobot(as_pose(first + 1), route.world).observe())
    assert relative(route.model.demonstrations[0].pose[0], anchored.seen.pose) == pytest.approx(
        (0, 0, 0), abs=0.01
    )


def test_scans_that_saw_nothing_leave_the_route_to_odometry():
    model = fit(teach_path(World(), straight(3), ROBOT).recording)
    assert model.keyframes is None
    assert "wheel odometry alone" in " ".join(driving_facts(model))
    assert drive(Controller(model), SimulatedRobot((0, 0, 0), World(), ROBOT)).succeeded
    with pytest.raises(DmplError, match="keeps no scans"):
        Localiser(model)


def test_a_narrow_lidar_cannot_go_back_past_where_the_lesson_began_looking():
    world = replace(CORRIDOR, walls=np.vstack([CORRIDOR.walls, box(9, 0, 0.5, 0.5)]))
    model = fit(teach_path(world, straight(8), replace(ROBOT, sweep=2.0)).recording)
    allowed = two_way_keyframes(model.keyframes, model.lidar.view)
    assert not allowed[0]
    assert allowed[-1]
    assert two_way_keyframes(model.keyframes, None).all()


def test_a_person_who_walked_with_the_teacher_is_not_kept():
    world = replace(site("rooms", 3)[0], movers=np.array([[1.0, 1.2, 4.0, 1.2, 0.15, 0.9]]))
    keyframes = fit(
        teach_path(
            world, np.add(straight(2.5), (1.0, 2.2, 0)), replace(ROBOT, odometry_from_zero=False)
        ).recording
    ).keyframes
    floating = [site("rooms", 3)[0].clearance(x, y) > 0.15 for x, y in keyframes.walls()]
    assert sum(floating) < 5


def test_real_second_passes_are_placed(third_party_data):
    errors = np.concatenate(
        [localising.revisit_errors(each) for each in third_party_data.glob("revisits/*.npz")]
    )
    assert (errors <= 0.15).mean() >= 0.98
    assert np.median(errors) <= 0.03


def test_a_corner_whose_goods_differ_is_not_taken_for_the_taught_corner():
    assert switch_on(taught("warehouse", 10_023), (24.9, 19.3, -2.5), 10_023, 0.45) == "waits"


@pytest.mark.parametrize("seed", [9, 15])
def test_a_corner_is_not_taken_for_its_twin_which_no_lesson_saw(seed):
    route = taught("bare_warehouse", seed)
    ends = route.lesson.drive.pose[::40]
    twins = np.add(-ends * (1, 1, -1), (*route.world.outline(1.0).max(axis=0), np.pi))
    assert "wrong" not in {switch_on(route, as_pose(each), seed, 0.2) for each in twins}


def test_a_match_that_has_caught_on_the_wrong_bump_of_a_corridor_is_freed(third_party_data):
    route = taught(third_party_data / "buildings" / "aces.yaml", 20_073, "a third of the scan changed")
    assert repeat(route, 20_073).end_error < 0.05


def test_a_new_box_in_an_empty_hall_is_not_taken_for_a_pillar(third_party_data):
    route = taught(third_party_data / "buildings" / "acapulco.yaml", 30_096, "a 3.5 m lidar at 5 Hz")
    assert repeat(route, 30_096).arrived
