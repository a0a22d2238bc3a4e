"""The supervisor on made-up clocks, with the real controller and plain stand-ins for messages."""

import math
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmpl_ros import Controller, Status, fit
from dmpl_ros.geometry import relative, transform_points
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.supervision.pacing import FEWEST_ROLLOUTS, Pacing, affordable_rollouts
from dmpl_ros.supervision.senses import Instant, Senses
from dmpl_ros.supervision.supervisor import STOP, STOP_REPEATS, Supervisor

PERIOD = 0.05


@pytest.fixture(scope="module")
def model():
    return fit(teach_route(((8.0, 0.0),)))


def header(time, frame):
    return Fields(stamp=Fields(sec=int(time), nanosec=round(time % 1 * 1e9)), frame_id=frame)


def odometry(time, pose, twist=STOP):
    turn = Fields(x=0.0, y=0.0, z=math.sin(pose[2] / 2), w=math.cos(pose[2] / 2))
    return Fields(
        header=header(time, "odom"),
        child_frame_id="base_link",
        pose=Fields(position=Fields(x=pose[0], y=pose[1]), orientation=turn),
        twist=Fields(linear=Fields(x=twist[0]), angular=Fields(z=twist[1])),
    )


def scan(time, ranges=(5.0, 5.0, 5.0, 5.0)):
    layout = {"angle_min": 0.0, "angle_increment": math.pi / 2, "range_min": 0.05, "range_max": 10.0}
    return Fields(header=header(time, "base_link"), ranges=np.array(ranges), **layout)


class Loop:
    def __init__(self, model, simulated_time=False, **settings):
        self.supervisor = Supervisor(SupervisorSettings(autostart=True, **settings), simulated_time)
        self.supervisor.adopt(Controller(model))
        self.robot, self.now, self.sent = (
            SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT),
            Instant(1000.0, 0.0),
            [],
        )

    @property
    def status(self):
        return self.supervisor.decision.status

    def send(self, command):
        if command is not None:
            self.sent.append(command)
            self.robot.command(command)

    def teleop(self, command):
        self.send(self.supervisor.hear_teleop(command, self.now))

    def run(self, seconds, odometry_every=1, lag=0.0, with_scan=False, steady_period=PERIOD, teleop=None):
        statuses, senses = set(), self.supervisor.senses
        for step in range(round(seconds / PERIOD)):
            self.robot.advance(PERIOD)
            self.now = Instant(self.now.ros + PERIOD, self.now.steady + steady_period)
            if odometry_every and step % odometry_every == 0:
                senses.hear_odometry(
                    odometry(self.now.ros - lag, self.robot.pose, self.robot.twist), self.now
                )
            if with_scan:
                senses.hear_scan(scan(self.now.ros), self.now)
            if teleop:
                self.teleop(teleop)
            self.send(self.supervisor.step(self.now))
            statuses.add(self.status)
        return statuses


def test_slow_late_odometry_with_every_other_message_lost_does_not_stop_it(model):
    assert Loop(model).run(4.0, odometry_every=8, lag=0.3) == {Status.DRIVING}


def test_slow_simulated_time_is_not_staleness(model):
    assert Loop(model, simulated_time=True).run(2.0, odometry_every=4, steady_period=0.25) == {Status.DRIVING}


def test_after_a_stop_it_repeats_zero_goes_silent_and_later_ramps_up_from_rest(model):
    loop = Loop(model)
    loop.run(2.0)
    loop.run(5.0, odometry_every=0)
    assert loop.sent[-STOP_REPEATS:] == [STOP] * STOP_REPEATS
    assert loop.sent[-STOP_REPEATS - 1][0] > 0.2
    assert not loop.supervisor.commanding
    assert loop.run(PERIOD) == {Status.DRIVING}
    assert loop.sent[-1][0] <= model.limits.max_acceleration * PERIOD + 1e-9


def test_zeros_are_kept_for_a_base_that_was_away(model):
    loop = Loop(model)
    loop.run(1.0)
    loop.supervisor.objection = "Nobody listens."
    loop.send(loop.supervisor.stop())
    loop.run(3.0)
    loop.supervisor.objection, loop.sent = "", []
    loop.run(3.0)
    assert loop.sent == [STOP] * STOP_REPEATS


@pytest.mark.parametrize("jump", [-0.2, -3600.0, 1.0, 3600.0])
def test_a_step_of_the_wall_clock_holds_it_until_started(model, jump):
    loop = Loop(model)
    loop.run(1.0)
    loop.now = Instant(loop.now.ros + jump, loop.now.steady)
    assert loop.run(1.0) == {Status.CLOCK_JUMP}
    loop.supervisor.start()
    assert loop.run(1.0) == {Status.DRIVING}


def test_the_first_simulated_time_is_no_jump(model):
    loop = Loop(model, simulated_time=True)
    loop.supervisor.step(Instant(0.0, -PERIOD))
    loop.run(1.0)
    assert loop.status is Status.DRIVING


def test_simulated_time_that_catches_up_after_a_hang_is_no_jump(model):
    loop = Loop(model, simulated_time=True)
    loop.run(1.0)
    for ros, steady in ((0.05, 1.0), (0.95, 0.002)):
        loop.now = Instant(loop.now.ros + ros, loop.now.steady + steady)
        loop.supervisor.step(loop.now)
    assert loop.run(1.0) == {Status.DRIVING}
    loop.now = Instant(loop.now.ros + 1.8, loop.now.steady)
    assert loop.run(1.0) == {Status.CLOCK_JUMP}


def test_stamps_from_another_clock_are_refused_unless_they_are_not_trusted(model):
    wary = Loop(model)
    assert wary.run(1.0, lag=40.0) == {Status.STALE_ODOMETRY}
    assert "40.0 s behind" in wary.supervisor.decision.reason
    assert Loop(model, trust_stamps=False).run(1.0, lag=40.0) == {Status.DRIVING}


def test_a_repeated_message_is_not_fresh(model):
    loop = Loop(model)
    loop.run(1.0)
    frozen = odometry(loop.now.ros, loop.robot.pose)
    for _ in range(10):
        loop.run(PERIOD, odometry_every=0)
        loop.supervisor.senses.hear_odometry(frozen, loop.now)
    assert loop.status is Status.STALE_ODOMETRY


@pytest.mark.parametrize(("required", "status"), [(None, Status.STALE_SCAN), (False, Status.DRIVING)])
def test_a_scan_that_has_been_heard_is_needed_unless_told_otherwise(model, required, status):
    loop = Loop(model, require_scan=required)
    assert loop.run(1.0, with_scan=True) == {Status.DRIVING}
    loop.run(1.0)
    assert loop.status is status


def test_a_stop_key_stops_it_but_a_stream_of_zeros_does_not(model):
    loop = Loop(model)
    assert loop.run(3.0, teleop=STOP) | loop.run(3.0) == {Status.DRIVING}
    loop.teleop(STOP)
    loop.run(0.35)
    assert (loop.status, loop.sent[-1]) == (Status.IDLE, STOP)


def test_a_teleop_command_that_is_not_finite_takes_over_and_is_not_passed_on(model):
    loop = Loop(model)
    loop.run(1.0)
    loop.teleop((math.nan, 0.0))
    assert (loop.status, loop.sent[-1]) == (Status.TAKEOVER, STOP)


def test_moving_an_idle_robot_is_relayed_and_is_no_correction(model):
    loop = Loop(model)
    loop.supervisor.stop()
    loop.run(0.5, teleop=(0.2, 0.1))
    assert (loop.status, set(loop.sent)) == (Status.IDLE, {(0.2, 0.1)})


def test_a_model_in_another_frame_is_refused_with_the_way_out(model):
    loop = Loop(replace(model, frame="robot2/odom"))
    assert loop.run(0.5) == {Status.WRONG_FRAME}
    assert "anchor:=start" in loop.supervisor.decision.reason


@given(
    st.lists(st.sampled_from(["run", "silence", "stick", "release", "start", "stop", "jump"]), max_size=12)
)
def test_whatever_happens_only_a_start_lets_it_drive_after_a_held_stop(model, events):
    loop, allowed = Loop(model), True
    loop.run(PERIOD)
    for event in events:
        before = len(loop.sent)
        if event in ("run", "silence"):
            loop.run(0.6, odometry_every=int(event == "run"))
            assert allowed or set(loop.sent[before:]) <= {STOP}
            assert event == "run" or loop.supervisor.sent in (STOP, (0.1, 0.0))
        elif event in ("stick", "release"):
            loop.teleop((0.1, 0.0) if event == "stick" else STOP)
        elif event == "start":
            loop.supervisor.start()
        elif event == "stop":
            loop.send(loop.supervisor.stop())
        else:
            loop.run(PERIOD)
            loop.now = Instant(loop.now.ros - 10, loop.now.steady)
            loop.run(PERIOD)
        allowed = event == "start" or (allowed and event not in ("stick", "stop", "jump"))


@pytest.mark.parametrize("scan_time", [10.05, 10.2, 10.35])
def test_scan_points_are_moved_by_the_odometry_since_the_scan(model, scan_time):
    def pose(time):
        return 5 + 0.5 * (time - 10), -2.0, 3.0 + 1.5 * (time - 10)

    senses, now = Senses(SupervisorSettings()), Instant(10.4, 0.0)
    for time in (10.0, 10.2):
        senses.hear_odometry(odometry(time, pose(time)), now)
    senses.hear_scan(scan(scan_time, (1.0, 2.0, math.inf, 0.0)), now)
    expected = transform_points(relative(pose(10.2), pose(scan_time)), [(1.0, 0.0), (0.0, 2.0)])
    observation = senses.observe(now, model, localised=False)
    assert observation.points == pytest.approx(expected, abs=1e-6)
    assert observation.age == pytest.approx(0.2)


def step_times(odometry_rate, phase):
    pacing, steps, now = Pacing(20.0), [], 0.0
    for arrival in phase + np.arange(0.0, 20.0, 1 / odometry_rate):
        while now + pacing.wait(now) < arrival:
            now += pacing.wait(now)
            pacing.stepped(now)
            steps.append(now)
        now = arrival
        if pacing.hear_odometry(now):
            pacing.stepped(now)
            steps.append(now)
    return np.array(steps)


@given(st.floats(2.0, 200.0), st.floats(0.0, 0.05))
def test_the_rate_is_steady_whatever_the_odometrys(odometry_rate, phase):
    gaps = np.diff(step_times(odometry_rate, phase)[5:])
    assert gaps.mean() == pytest.approx(0.05, rel=0.04)
    assert 0.02 < gaps.min() <= gaps.max() < 0.08


@given(st.floats(0.0, 0.05))
def test_steps_fall_in_with_odometry_at_the_same_rate(phase):
    waited = (step_times(20.0, phase)[40:] - phase + 1e-9) % 0.05
    assert waited.max() < 1e-6


def test_rollouts_fall_until_the_step_fits_and_come_back():
    counts = [128]
    for cost in [1 / 50] * 10 + [1 / 1000] * 60:
        counts.append(affordable_rollouts(counts[-1], 128, counts[-1] * cost))
    assert FEWEST_ROLLOUTS <= counts[2] <= 30
    assert all(b >= a for a, b in pairwise(counts[10:]))
    assert counts[-1] == 128
