"""The person wins, however their teleop is wired."""

import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.supervising import PERIOD, Loop

from dmpl_ros import DmplError, Status
from dmpl_ros.geometry import AT_REST
from dmpl_ros.supervision.command import STOP, Command
from dmpl_ros.supervision.governor import CREEP
from dmpl_ros.supervision.person import Wiring


def stream(loop, command, wiring=Wiring.RELAYED):
    """Repeat a command at 10 Hz, as TurtleBot 3's teleop does."""
    return lambda step: step % 2 or loop.teleop(command, wiring)


@pytest.mark.parametrize("axis", Command._fields)
@pytest.mark.parametrize("wiring", Wiring)
def test_motion_on_any_axis_takes_over_and_the_base_is_left_with_the_whole_command(model, axis, wiring):
    loop, command = Loop(model), Command(**{axis: -0.02})
    loop.run(0.5)
    loop.teleop(command, wiring)
    assert loop.run(0.5) == {Status.TAKEOVER}
    assert loop.sent[-1] == (STOP if wiring is Wiring.MULTIPLEXED else command)


@given(st.sampled_from(Wiring), st.lists(st.sampled_from([0.05, 0.15, 0.3, 1.0]), max_size=6), st.booleans())
def test_a_stop_key_stops_it_at_once_whatever_was_pressed_before_the_start(model, wiring, gaps, waiting):
    loop = Loop(model)
    loop.run(0.2)
    for gap in gaps:
        loop.teleop(STOP, wiring)
        assert loop.run(gap) == {Status.IDLE}
    loop.supervisor.objection = "Nobody listens." if waiting else ""
    loop.start()
    loop.teleop(STOP, wiring)
    loop.supervisor.objection = ""
    assert (loop.status, loop.sent[-1]) == (Status.IDLE, STOP)
    assert loop.run(0.5) == {Status.IDLE}


def test_a_stop_key_is_passed_on_even_when_the_controller_has_fallen_silent(model):
    loop = Loop(model)
    loop.run(0.2)
    loop.run(1.5, odometry_every=0)
    loop.sent.clear()
    loop.teleop(STOP)
    assert (loop.status, loop.sent) == (Status.IDLE, [STOP])


def test_an_idle_stream_lets_it_drive_but_its_beginning_and_its_end_stop_it(model):
    loop = Loop(model)
    loop.run(0.5)
    assert loop.run(2.0, each_step=stream(loop, STOP)) == {Status.IDLE}
    loop.start()
    assert loop.run(2.0, each_step=stream(loop, STOP)) == {Status.DRIVING}
    loop.run(0.5)
    assert (loop.status, loop.sent[-1]) == (Status.IDLE, STOP)


def test_an_automatic_start_waits_to_tell_an_idle_stream_from_a_stop_key(model):
    idling, pressed = Loop(model), Loop(model)
    idling.run(2.0, each_step=stream(idling, STOP))
    assert idling.status is Status.DRIVING
    pressed.teleop(STOP)
    pressed.run(2.0)
    assert (pressed.status, pressed.sent) == (Status.IDLE, [])


def test_idle_zeros_on_cmd_vel_stop_it_and_it_says_how_to_wire_them(model):
    loop = Loop(model)
    loop.run(0.5)
    assert loop.run(2.0, each_step=stream(loop, STOP, Wiring.DIRECT)) == {Status.IDLE}
    assert "cmd_vel:=cmd_vel_teleop" in loop.supervisor.reason
    with pytest.raises(DmplError, match="cmd_vel:=cmd_vel_teleop"):
        loop.start()
    loop.run(0.5)
    assert loop.start().startswith("Driving")


@pytest.mark.parametrize("wiring", Wiring)
def test_a_start_is_refused_while_the_stick_is_held(model, wiring):
    loop = Loop(model)
    loop.run(0.5)
    loop.run(0.5, each_step=stream(loop, Command(-0.2), wiring))
    with pytest.raises(DmplError, match="Let go"):
        loop.start()
    loop.teleop(STOP, wiring)
    loop.start()
    assert loop.run(1.0) == {Status.DRIVING}


def test_a_command_that_is_not_finite_takes_over_and_is_not_passed_on(model):
    loop = Loop(model)
    loop.run(1.0)
    loop.teleop(Command(vy=math.nan))
    assert (loop.status, loop.sent[-1]) == (Status.TAKEOVER, STOP)


def test_moving_an_idle_robot_is_relayed_and_is_no_correction(model):
    loop = Loop(model, autostart=False)
    loop.run(0.5, each_step=stream(loop, Command(0.2, 0.0, 0.1)))
    assert (loop.status, set(loop.sent)) == (Status.IDLE, {Command(0.2, 0.0, 0.1)})


@pytest.mark.parametrize("other_input", [AT_REST, (-0.1, 0.0, 0.0)])
@pytest.mark.parametrize("before", [0.0, 2.0])
def test_a_base_that_was_held_by_a_multiplexer_ramps_up_on_release(model, other_input, before):
    loop = Loop(model)
    loop.run(before)
    follow, loop.base = loop.base, lambda _: other_input
    loop.run(2.0)
    assert "does not follow" in loop.supervisor.reason
    loop.base, loop.sent = follow, loop.sent[-1:]
    assert loop.run(5.0) == {Status.DRIVING}
    speeds = [each.vx for each in loop.sent]
    assert speeds[0] <= CREEP + 1e-9 < 2.5 * CREEP < speeds[-1]
    steepest = max(after - earlier for earlier, after in pairwise(speeds))
    assert steepest <= 1.05 * loop.supervisor.pilot.controller.limits.max_acceleration * PERIOD


def test_a_base_that_follows_late_is_not_held_back(model):
    loop, late, reasons = Loop(model), [AT_REST] * 10, set()
    loop.base = lambda command: late.append(command[:3]) or late.pop(0)
    loop.run(5.0, each_step=lambda _: reasons.add(loop.supervisor.decision.reason))
    assert reasons <= {"", "Starting."}
