"""One robot on simulated time, whose base never times out, goes through every fault."""

import math
import signal
import time
from itertools import pairwise

import numpy as np
import pytest
from geometry_msgs.msg import Twist

from dmpl_ros import Status, load_model
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.recordings import messages
from dmpl_ros.sim.world import World
from testbed.keyboards import PlainKeyboard, play
from testbed.rig import (
    FAULT_SETTINGS,
    FAULTS,
    ROOM,
    STOP,
    LiveRobot,
    Rig,
    compiled_while_driving,
    log_compilation,
    save_model,
    time_to_stop,
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model") / "loop.npz")


@pytest.fixture(scope="module")
def shared_rig(model):
    with Sandbox() as sandbox:
        log_compilation(sandbox)
        yield Rig(
            sandbox,
            LiveRobot(sandbox, simulated_time=True),
            model,
            multiplexed_teleop="muxed",
            **FAULT_SETTINGS,
        )


@pytest.fixture
def rig(shared_rig):
    yield shared_rig
    shared_rig.heal()


def sent_since(rig, count):
    return [messages.twist(each) for _, each in rig.robot.commands[count:]]


def test_it_sends_nothing_until_started_and_ramps_up_within_the_demonstrated_limits(rig, model):
    rig.wait_for(lambda: "Loaded" in rig.sandbox.output(rig.controller), "the model", 300.0)
    rig.expect(Status.IDLE)
    assert not rig.robot.commands
    # Odometry that claims to stand still must not hold the speed back.
    rig.robot.tamper["odom"] = lambda each: setattr(each.twist.twist.linear, "x", 0.0)
    rig.drive()
    limits = load_model(model).limits
    rig.wait_for(lambda: rig.robot.command[0] > 0.85 * limits.max_speed, "full speed")
    speeds = [v for v, _ in sent_since(rig, 0)]
    assert speeds[0] < 0.2 * limits.max_speed
    assert max(speeds) <= limits.max_speed + 1e-9
    assert max(b - a for a, b in pairwise(speeds)) <= 0.2 * limits.max_acceleration + 1e-9


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_does_not_drive_while_its_watchdog_is_gone(rig, number):
    rig.drive()
    rig.watchdog.send_signal(number)
    rig.watchdog.wait(60)
    # The graph would take 20 s to drop a killed watchdog.
    rig.wait_for(lambda: rig.status is Status.NO_LISTENER, "the watchdog to be missed", 10.0)
    rig.wait_for_silence()
    rig.heal()
    rig.expect(Status.DRIVING)


@pytest.mark.parametrize("name", [name for name in FAULTS if not name.startswith(("SIG", "kill"))])
def test_a_fault_stops_the_base_and_then_leaves_it_to_others(rig, name):
    time_to_stop(rig, name)
    assert rig.robot.command == STOP
    status = FAULTS[name].status
    if status:
        assert rig.report()["message"].startswith(f"{status}: ")
        count = len(rig.robot.commands)
        rig.heal()
        if status.holds:
            assert (rig.status, sent_since(rig, count)) == (status, [])
        else:
            rig.expect(Status.DRIVING)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_on_a_signal_the_controller_itself_sends_zero(rig, number):
    rig.drive()
    rig.watchdog.send_signal(signal.SIGSTOP)
    try:
        for _ in range(2):  # As launch does.
            rig.controller.send_signal(number)
        assert rig.controller.wait(60) == 0
        rig.wait_for(lambda: rig.robot.command == STOP, "the last zero")
    finally:
        rig.watchdog.send_signal(signal.SIGCONT)


def test_idle_zeros_do_not_take_over_but_the_stick_does_and_reaches_the_base(rig):
    rig.drive()
    rig.teleop((0.3, -0.2))
    rig.expect(Status.TAKEOVER)
    rig.wait_for(lambda: rig.robot.command == (0.3, -0.2), "the person's command")
    count = len(rig.robot.commands)
    rig.report()
    assert sent_since(rig, count) == []  # A key press holds, and nothing fights it.
    rig.teleop(STOP)
    rig.wait_for_silence()
    assert rig.status is Status.TAKEOVER

    rig.heal()
    idle = rig.sandbox.node.create_timer(0.02, lambda: rig.teleop(STOP))
    try:
        time.sleep(1.0)
        rig.drive()
        rig.drive_on(0.3)
        assert not rig.status.holds
    finally:
        rig.sandbox.node.destroy_timer(idle)


def test_a_joystick_that_goes_out_of_range_does_not_leave_the_base_running(rig):
    rig.drive()
    for _ in range(20):
        rig.teleop((0.2, 0.0))
        time.sleep(0.02)
    rig.expect(Status.TAKEOVER)
    rig.wait_for_silence()


def test_a_teleop_that_publishes_cmd_vel_itself_takes_over(rig):
    rig.drive()
    node = rig.sandbox.node
    rival = node.create_publisher(Twist, "cmd_vel", 1)
    rig.drive_on(0.2)
    assert not rig.status.holds
    rival.publish(command_message(Twist, (0.15, 0.0), node))
    rig.expect(Status.TAKEOVER)
    rig.report()
    assert rig.robot.command == (0.15, 0.0)
    rival.publish(Twist())
    node.destroy_publisher(rival)


def test_behind_a_multiplexer_it_yields_without_relaying(rig):
    keyboard = PlainKeyboard(rig.sandbox, "muxed")
    rig.drive()
    count = len(rig.robot.commands)
    keyboard.press(",")
    rig.expect(Status.TAKEOVER)
    rig.wait_for_silence()
    assert min(v for v, _ in sent_since(rig, count)) == 0
    keyboard.close()


@pytest.mark.parametrize(("topic", "seed"), [("cmd_vel_teleop", 2), ("cmd_vel", 5)])
def test_random_keys_starts_and_obstacles_leave_the_person_in_charge(rig, topic, seed):
    keyboard = PlainKeyboard(rig.sandbox, topic)
    loss, met, _ = play(rig, keyboard, seed, length=8)
    keyboard.close()
    assert not loss
    assert any(not status.holds for status in met)


def test_turtlebot3s_teleop_on_cmd_vel_stops_it_and_is_told_how_to_be_wired(rig):
    keyboard = PlainKeyboard(rig.sandbox, "cmd_vel")
    rig.drive()
    idling = rig.sandbox.node.create_timer(0.1, lambda: keyboard.press("k"))
    try:
        rig.wait_for(lambda: "cmd_vel:=cmd_vel_teleop" in rig.report()["message"], "the advice")
        assert (rig.start().success, rig.status, rig.robot.command) == (False, Status.IDLE, STOP)
    finally:
        rig.sandbox.node.destroy_timer(idling)


def test_a_spike_in_the_reported_yaw_rate_changes_nothing(rig):
    rig.drive()
    rig.drive_on(0.3)
    count = len(rig.robot.commands)
    rig.robot.tamper["odom"] = lambda each: setattr(each.twist.twist.angular, "z", 125.0)
    rig.drive_on(0.5)
    assert not rig.status.holds
    assert abs(np.median([w / v for v, w in sent_since(rig, count) if v]) - 1 / 1.5) < 0.35


@pytest.mark.parametrize("no_return", [math.inf, math.nan, 0.0, 1e6])
def test_no_way_of_saying_no_return_is_an_obstacle(rig, no_return):
    def mask(scan):
        scan.ranges = [no_return if 90 < beam < 270 else each for beam, each in enumerate(scan.ranges)]

    rig.drive()
    rig.robot.tamper["scan"] = mask
    rig.drive_on(0.3)
    assert not rig.status.holds


def test_it_waits_at_an_obstacle_and_goes_on(rig):
    rig.sandbox.call("controller_node/stop")
    rig.expect(Status.IDLE)
    rig.heal()
    rig.robot.body.world = World(walls=ROOM.walls, posts=np.array([[1.06, 0.44, 0.25]]))
    rig.drive()
    rig.expect(Status.BLOCKED)
    rig.wait_for_silence()
    assert not rig.robot.body.collided
    rig.robot.body.world = ROOM
    rig.expect(Status.DRIVING)


def test_a_slow_computer_gets_fewer_rollouts_at_the_same_rate(rig):
    rig.drive()
    rig.controller.send_signal(signal.SIGUSR2)
    try:
        rig.wait_for(
            lambda: (
                (report := rig.report())
                and int(report["rollouts"]) < 40
                and float(report.get("rate_hz", 0)) > 17
            ),
            "fewer rollouts",
        )
    finally:
        rig.controller.send_signal(signal.SIGUSR2)


def test_it_refuses_to_start_far_from_the_route_and_offers_the_anchor(rig):
    rig.sandbox.call("controller_node/stop")
    rig.robot.place((5.0, 5.0, 0.0))
    rig.wait_for(lambda: rig.robot.body.time > 0.5, "odometry from the new place")
    reply = rig.sandbox.call("controller_node/start")
    assert not reply.success
    assert "anchor:=start" in reply.message
    rig.expect(Status.FAR_FROM_ROUTE)


def test_it_drives_on_through_a_bad_reload_a_new_model_and_the_servers_death(rig, model):
    rig.drive()
    good = model.read_bytes()
    model.write_bytes(good[:100])
    reply = rig.sandbox.call("reward_server_node/reload")
    assert not reply.success
    assert str(model) in reply.message

    loads = rig.sandbox.output(rig.controller).count("Loaded")
    save_model(model, frame="")
    assert rig.sandbox.call("reward_server_node/reload").success
    rig.wait_for(lambda: rig.sandbox.output(rig.controller).count("Loaded") > loads, "the new model")
    rig.server.kill()
    rig.drive_on(0.5)
    report = rig.wait_for(
        lambda: (each := rig.report())["status"] == "driving" and "rate_hz" in each and each, "a report"
    )
    assert report["model"].startswith(str(model))
    assert {"odom_age_s", "scan_age_s", "step_time_ms", "familiarity"} <= set(report)
    assert not compiled_while_driving(rig.sandbox, rig.controller)


def test_the_watchdog_stops_the_base_after_kill_9(rig):
    time_to_stop(rig, "kill -9")
    assert rig.robot.command == STOP
