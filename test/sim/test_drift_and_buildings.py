import numpy as np
import pytest

from dmpl_ros.geometry import transform_points
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.buildings import furnished_building, warehouse
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.odometry import Odometer
from dmpl_ros.sim.robot import SimulatedRobot


def test_half_of_the_drift_stays_with_the_robot():
    stretches = np.array(
        [
            [
                Odometer(RobotSettings(serial_number=robot), 40 * robot + day).advance((0, 0, 0), 1, 0, 0)[0]
                for day in range(20)
            ]
            for robot in range(60)
        ]
    )
    assert stretches.mean(axis=1).std() == pytest.approx(0.01, rel=0.25)
    assert stretches.std(axis=1).mean() == pytest.approx(0.01, rel=0.15)


def test_ranges_are_those_of_trying_every_wall():
    world, rng = furnished_building(1), np.random.default_rng(0)
    walls = type(world)(world.walls)
    for origin, angles in zip(rng.uniform(0.5, 8, (20, 2)), rng.uniform(-4, 4, (20, 90)), strict=True):
        beams = np.exp(1j * angles)[:, None]
        starts, ends = ((walls.walls[:, part] - origin) @ (1, 1j) / beams for part in (slice(2), slice(2, 4)))
        crossing = starts.real - starts.imag * (ends - starts).real / (ends - starts).imag
        expected = np.where(
            (starts.imag * ends.imag <= 0) & (crossing > 0) & (crossing < 6), crossing, np.inf
        ).min(axis=1)
        assert walls.ranges(origin, np.hstack([beams.real, beams.imag]), 6.0, 0.0) == pytest.approx(expected)


def test_between_scans_the_last_one_is_moved_by_odometry():
    world = furnished_building(1)
    robot = SimulatedRobot(world.start, world, RobotSettings(scan_rate=5.0, range_min=2.0))
    robot.command((0.5, 0.5))
    first = robot.observe()
    robot.advance(0.1)
    second = robot.observe()
    assert np.hypot(*first.points.T).min() > 1.97
    assert transform_points(second.pose, second.points) == pytest.approx(
        transform_points(first.pose, first.points)
    )


@pytest.mark.parametrize("world", [furnished_building(2), warehouse(2)])
def test_a_teacher_reaches_each_point_untouched_and_records_in_odometry(world):
    floor, rng = Floor(world), np.random.default_rng(0)
    points = [floor.random_spot(rng) for _ in range(3)]
    run = teach_path(world, floor.path(*points), RobotSettings(odometry_from_zero=True))
    assert not run.collided
    assert all(np.hypot(*(run.drive.pose[:, :2] - each).T).min() < 0.15 for each in points)
    assert run.recording.pose[0] == pytest.approx((0, 0, 0))
    assert run.recording.scans[-1].time == run.recording.time[-1]
