"""The supervisor on made-up clocks, with the real controller and plain stand-ins for messages."""

from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.supervising import PERIOD, Loop, odometry

from dmpl_ros import Controller, DmplError, Status
from dmpl_ros.settings.nodes import STOP_REPEATS
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.command import STOP, Command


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
    loop.start()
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
        loop.senses.odometry.hear(frozen, loop.now)
    assert loop.status is Status.STALE_ODOMETRY


@pytest.mark.parametrize(("required", "status"), [(None, Status.STALE_SCAN), (False, Status.DRIVING)])
def test_a_scan_that_has_been_heard_is_needed_unless_told_otherwise(model, required, status):
    loop = Loop(model, require_scan=required)
    assert loop.run(1.0, with_scan=True) == {Status.DRIVING}
    loop.run(1.0)
    assert loop.status is status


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
            assert event == "run" or loop.supervisor.sent in (STOP, Command(0.1))
        elif event in ("stick", "release"):
            loop.teleop(Command(0.1) if event == "stick" else STOP)
        elif event == "start":
            with suppress(DmplError):
                loop.start()
        elif event == "stop":
            loop.send(loop.supervisor.stop())
        else:
            loop.run(PERIOD)
            loop.now = Instant(loop.now.ros - 10, loop.now.steady)
            loop.run(PERIOD)
        allowed = event == "start" or (allowed and event not in ("stick", "release", "stop", "jump"))


def test_after_a_new_model_is_set_a_start_drives_that_one_or_none(model):
    loop = Loop(model)
    loop.run(1.0)
    pilot = loop.supervisor.pilot
    pilot.expect_model("new.npz")
    assert loop.run(0.5) == {Status.DRIVING}
    loop.supervisor.stop()
    assert "new.npz is being prepared" in loop.start()
    assert loop.run(0.5) == {Status.NO_MODEL}
    pilot.refuse_model("It is broken.")
    with pytest.raises(DmplError, match="broken"):
        loop.start()
    assert loop.run(0.5) == {Status.NO_MODEL}

    pilot.expect_model("good.npz")
    pilot.adopt(Controller(good := replace(model)), "good.npz")
    assert loop.run(0.5) == {Status.DRIVING}
    assert pilot.controller.model is good
    assert "good.npz" in loop.supervisor.reason


def test_it_drives_only_while_the_watchdog_keeps_saying_that_it_is_ready(model):
    loop = Loop(model, require_watchdog=True)
    assert loop.run(0.5) == {Status.NO_LISTENER}
    loop.supervisor.watchdog_heard = loop.now.steady
    assert loop.run(0.45) == {Status.DRIVING}
    loop.run(0.15)
    assert (loop.status, loop.sent[-1]) == (Status.NO_LISTENER, STOP)


def test_the_start_reply_says_when_nothing_checks_for_obstacles(model):
    for with_scan in (False, True):
        loop = Loop(model)
        loop.run(0.5, with_scan=with_scan)
        assert ("Nothing checks for obstacles" in loop.start()) != with_scan
