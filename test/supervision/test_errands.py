"""Each errand ends once and with its cause, and the robot never takes it up again by itself."""

import math
from dataclasses import replace

import pytest
from support.supervising import Loop, transform

from dmpl_ros import Status, fit
from dmpl_ros.demonstration import Mark
from dmpl_ros.geometry import compose_pose
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.supervision.command import STOP, Command
from dmpl_ros.supervision.errands import Dispatcher, Errand, Outcome
from dmpl_ros.supervision.frames import in_model_frame


@pytest.fixture(scope="module")
def site():
    (drive,) = teach_route(((5.0, 0.0),))
    return fit([replace(drive, marks=(Mark("shelf", float(drive.time[len(drive.time) // 2])),))])


class Dispatch(Loop):
    def __init__(self, model):
        super().__init__(model, autostart=False)
        self.ended = []
        self.dispatcher = Dispatcher(self.supervisor, self.ended.append)
        self.run(0.2)

    def send(self, command):
        super().send(command)
        self.dispatcher.review()

    def go(self, place="shelf"):
        self.dispatcher.go_to_place(errand := Errand(place), self.now)
        return errand


@pytest.mark.parametrize(
    ("event", "outcome", "cause"),
    [
        (lambda loop: loop.run(0.6, odometry_every=0), Outcome.FAILED, "stale_odometry"),
        (lambda loop: (loop.teleop(Command(0.1)), loop.teleop(STOP)), Outcome.FAILED, "takeover"),
        (lambda loop: setattr(loop.supervisor, "objection", "Gone."), Outcome.FAILED, "no_listener"),
        (lambda loop: loop.teleop(STOP), Outcome.CANCELLED, "stop key"),
        (lambda loop: loop.dispatcher.cancel(loop.dispatcher.current), Outcome.CANCELLED, "cancelled"),
    ],
)
def test_whatever_interrupts_an_errand_ends_it_for_good(site, event, outcome, cause):
    loop = Dispatch(site)
    errand = loop.go()
    assert loop.run(1.5) == {Status.DRIVING}
    event(loop)
    assert all(status.holds for status in loop.run(2.0))
    assert (loop.ended, errand.outcome, loop.sent[-1]) == ([errand], outcome, STOP)
    assert cause in errand.reason


@pytest.mark.parametrize(("seconds", "outcome"), [(3.0, Outcome.ARRIVED), (6.0, Outcome.FAILED)])
def test_an_errand_just_after_a_launch_waits_a_little_for_the_nodes_to_find_one_another(
    site, seconds, outcome
):
    loop = Dispatch(site)
    loop.supervisor.objection = "Nobody listens."
    errand = loop.go()
    loop.run(seconds)
    loop.supervisor.objection = ""
    loop.run(15.0)
    assert (errand.outcome, loop.robot.pose[0] > 1) == (outcome, outcome is Outcome.ARRIVED)


def test_a_refused_errand_leaves_the_one_under_way_and_an_idle_robot_alone(site):
    loop = Dispatch(site)
    assert "did you mean 'shelf'" in loop.go("shlef").reason
    assert (loop.run(0.5), loop.sent) == ({Status.IDLE}, [])
    errand = loop.go()
    loop.run(1.0)
    assert loop.go("nowhere").outcome is Outcome.REFUSED
    loop.run(15.0)
    assert errand.outcome is Outcome.ARRIVED
    assert math.dist(loop.robot.pose[:2], site.features.place_poses["shelf"][:2]) < 0.05


@pytest.mark.parametrize(
    ("frame", "goal"),
    [
        ("odom", (2.0, 0.0, 0.0)),
        ("map", (2.0, 0.0, 0.0)),
        ("base_link", (2.0, 0.0, 0.0)),
        ("world", (1.0, 3.0, math.pi / 2)),
    ],
)
def test_a_goal_may_be_given_in_any_frame_that_is_known(site, frame, goal):
    loop = Dispatch(site)
    loop.senses.hear_transforms(transform(0, "world", "odom", (1.0, 1.0, math.pi / 2)), static=True)
    loop.run(0.1)
    loop.dispatcher.go_to_pose(lost := Errand("there"), "moon", goal, loop.now)
    assert (lost.outcome, "'moon' is unknown" in lost.reason) == (Outcome.REFUSED, True)
    loop.dispatcher.go_to_pose(Errand("there"), frame, goal, loop.now)
    loop.run(12.0)
    assert (loop.status, loop.robot.pose) == (Status.FINISHED, pytest.approx((2.0, 0.0, 0.0), abs=0.05))


def test_an_initial_pose_is_taken_where_the_model_is_drawn_or_in_its_own_frame(site):
    pilot, drawn_at, meant = Dispatch(site).supervisor.pilot, (3.0, -1.0, 0.8), (2.0, 0.5, 0.1)
    assert in_model_frame(pilot, "odom", compose_pose(drawn_at, meant), drawn_at) == pytest.approx(meant)
    assert in_model_frame(pilot, "map", meant, drawn_at) == pytest.approx(meant)


def test_a_planners_paths_do_not_move_a_robot_that_a_person_has_stopped(site, monkeypatch):
    loop = Dispatch(site)
    controller = loop.supervisor.pilot.controller
    monkeypatch.setattr(controller, "follow", lambda path: controller.go_to(path[-1]))

    def is_followed():
        loop.dispatcher.follow(
            errand := Errand("a path"), "odom", [(0.0, 0.0, 0.0), (1.0, 0.0, 0.0)], loop.now
        )
        return errand.outcome is Outcome.UNDER_WAY

    assert not is_followed()
    loop.start()
    assert is_followed()
    loop.dispatcher.cancel(loop.dispatcher.current)
    assert is_followed()
    loop.run(8.0)
    assert loop.status is Status.FINISHED
    loop.teleop(STOP)
    assert not is_followed()


def test_the_speed_limit_changes_while_it_drives(site):
    loop = Loop(site)
    loop.run(2.0)
    for limit, in_percent, speed in ((0.15, False, 0.15), (25.0, True, site.limits.max_speed / 4)):
        loop.supervisor.pilot.limit_speed(limit, in_percent)
        loop.run(1.0)
        assert loop.sent[-1].vx == pytest.approx(speed, abs=0.01)
    loop.supervisor.pilot.limit_speed(0.0)
    loop.run(1.0)
    assert loop.sent[-1].vx > 0.28


@pytest.mark.parametrize("speed", [1.0, -0.5])
def test_a_turn_rate_and_a_steering_angle_convert_by_the_wheelbase(speed):
    """On a circle of 2 m, a wheelbase of 2 m is steered by 45 degrees."""
    assert Command(speed, w=speed / 2).for_base(True, 2.0).steering == pytest.approx(math.pi / 4)
    assert Command(speed, steering=math.pi / 4).for_base(False, 2.0).w == pytest.approx(speed / 2)
    assert Command(speed, w=1.0).for_base(True, None) is None
