"""Lidars, transforms and outside localisers, with stand-ins that behave as their upstream sources do."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support.supervising import Loop, odometry, scan, transform

from dmpl_ros import Controller, Status
from dmpl_ros.geometry import IDENTITY, compose_pose, relative, transform_points, wrap
from dmpl_ros.lidar import FieldOfView, Lidar, Mount
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.senses import Senses

NOW = Instant(10.4, 0.0)


def on_circle(time):
    """The pose of a robot that drives at 0.5 m/s and turns at 1.5 rad/s."""
    yaw = 3.0 + 1.5 * (time - 10)
    return 5 + math.sin(yaw) / 3, -2 - math.cos(yaw) / 3, math.remainder(yaw, math.tau)


def moving_senses(**settings):
    senses = Senses(SupervisorSettings(**settings))
    for time in np.arange(9.9, 10.31, 0.02):
        senses.odometry.hear(odometry(time, on_circle(time)), NOW)
    return senses


@pytest.mark.parametrize("scan_time", [10.05, 10.2, 10.31])
def test_each_return_is_placed_from_where_the_robot_was_when_its_beam_was_fired(model, scan_time):
    senses = moving_senses()
    senses.lidars[0].hear(scan(scan_time, (1.0, 2.0, math.inf, 3.0), time_increment=0.03), NOW)
    beams = {0: (1.0, 0.0), 1: (0.0, 2.0), 3: (0.0, -3.0)}
    expected = [
        transform_points(relative(on_circle(10.3), on_circle(scan_time + 0.03 * beam)), point)
        for beam, point in beams.items()
    ]
    observation = senses.observe(NOW, model, localised=False)
    assert observation.points == pytest.approx(np.array(expected), abs=2e-3)
    assert observation.age == pytest.approx(0.1)


def test_two_lidars_are_merged_and_both_are_required(model):
    loop = Loop(model, other_scans="rear/scan")
    loop.senses.hear_transforms(transform(0, "base_link", "rear", (-0.3, 0.0, math.pi)), static=True)
    assert loop.run(0.5, with_scan=True) == {Status.NO_SCAN}
    assert "rear/scan" in loop.supervisor.reason

    def rear(_):
        loop.senses.lidars[1].hear(scan(loop.now.ros, (2.0, math.inf), "rear"), loop.now)

    assert loop.run(0.5, with_scan=True, each_step=rear) == {Status.DRIVING}
    observation = loop.supervisor.pilot.observation
    assert (len(observation.points), observation.points[-1]) == (5, pytest.approx([-2.3, 0.0]))
    assert [view.origin for view in observation.view] == [(0.0, 0.0), (-0.3, 0.0)]
    assert Status.STALE_SCAN in loop.run(0.6, with_scan=True)


def test_a_model_taught_with_two_lidars_does_not_drive_with_one(model):
    loop = Loop(replace(model, lidar=Lidar("base_link", Mount(), [FieldOfView(), FieldOfView()])))
    assert loop.run(0.5, with_scan=True) == {Status.UNSUITABLE_SENSOR}
    assert "other_scans" in loop.supervisor.reason


def test_odometry_that_is_only_on_tf_drives_the_route_and_can_go_stale(model):
    loop = Loop(model)

    def publish(_):
        loop.senses.hear_transforms(
            transform(loop.now.ros, "odom", "base_link", loop.robot.pose), static=False
        )

    assert loop.run(3.0, odometry_every=0, each_step=publish) == {Status.DRIVING}
    assert loop.supervisor.pilot.observation.twist[0] == pytest.approx(loop.robot.twist[0], abs=0.05)
    assert Status.STALE_ODOMETRY in loop.run(0.6, odometry_every=0)


def test_slam_toolbox_is_heard_on_tf_before_it_publishes_any_pose(model):
    loop, shift = Loop(replace(model, frame="map")), (0.2, 0.1, 0.05)
    loop.senses.localiser.has_publisher = True
    assert loop.run(0.5) == {Status.WRONG_FRAME}
    assert "half a metre" in loop.supervisor.reason

    def publish(_):  # It dates the transform ahead by its `transform_timeout`.
        loop.senses.hear_transforms(transform(loop.now.ros + 0.2, "map", "odom", shift), static=False)

    assert loop.run(7.0, each_step=publish) == {Status.DRIVING}
    assert compose_pose(shift, loop.robot.pose)[1] == pytest.approx(0.0, abs=0.05)
    assert Status.STALE_LOCALISER in loop.run(4.0)


def test_amcls_old_latched_pose_does_not_turn_an_anchored_route(model):
    """The robot has turned by less than `update_min_a` since that pose, so AMCL has sent no newer one."""
    loop = Loop(model, controller=Controller(model, anchor="start"), autostart=False)
    loop.senses.localiser.hear(odometry(loop.now.ros - 300, (0.0, 0.0, -0.19), frame="map"))
    loop.run(0.5)
    loop.start()

    def amcl(step):
        if step % 12 == 11:
            loop.senses.localiser.hear(odometry(loop.now.ros, loop.robot.pose, frame="map"))

    loop.run(30.0, each_step=amcl)
    assert loop.status is Status.FINISHED
    assert loop.robot.pose[:2] == pytest.approx((8.0, 0.0), abs=0.25)


def test_a_pose_is_paired_with_the_odometry_of_its_own_moment():
    senses, origin = moving_senses(), (3.0, -1.0, 0.7)
    senses.localiser.hear(odometry(10.0, compose_pose(origin, on_circle(10.0)), frame="map"))
    senses.update(NOW)
    assert senses.localiser.fix.exact
    x, y, yaw = relative(origin, senses.localiser.correction(NOW))
    assert (x, y, wrap(yaw)) == pytest.approx(IDENTITY, abs=1e-6)
