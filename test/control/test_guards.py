"""Limits, and the reasons for standing still that need no clock."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from support.driving import line_model, loop_model, repeat

from dmpl_ros import Controller, DmplError, Observation, Status
from dmpl_ros.control.sampling import discounted_means, softmax_average
from dmpl_ros.motion.ackermann import Ackermann
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.limits import Limits
from dmpl_ros.motion.omni import Omnidirectional
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import PERIOD, drive
from dmpl_ros.sim.robot import SimulatedRobot


def under_way():
    controller, robot = Controller(line_model()), SimulatedRobot((0, 0, 0), None, NO_DRIFT)
    drive(controller, robot, 3.0)
    return controller, robot.observe()


@pytest.mark.parametrize("update", ["softmax", "best"])
@pytest.mark.parametrize(
    "given_limits",
    [
        {},
        {"max_speed": 9.0},
        {"max_speed": 0.2, "max_turn_rate": 0.35, "max_acceleration": 0.15, "max_turn_acceleration": 0.5},
    ],
)
def test_commands_keep_within_the_demonstrated_and_the_configured_limits(update, given_limits):
    commands = [(0.0, 0.0)]
    run, _ = repeat(
        loop_model(),
        (0, 0.5, 0),
        watch=lambda _, decision: commands.append(decision.command),
        update=update,
        **given_limits,
    )
    most = {
        name: min(value, given_limits.get(name, np.inf)) + 1e-9
        for name, value in loop_model().limits._asdict().items()
    }
    assert run.succeeded
    assert min(v for v, _ in commands) >= 0
    assert (np.abs(commands) <= (most["max_speed"], most["max_turn_rate"])).all()
    assert (
        np.abs(np.diff(commands, axis=0)) / PERIOD
        <= (most["max_acceleration"], most["max_turn_acceleration"])
    ).all()


def test_a_car_never_turns_tighter_than_its_radius():
    commands = []
    run, _ = repeat(
        loop_model(),
        (0, 0.5, 0),
        watch=lambda _, decision: commands.append(decision.command),
        min_turning_radius=0.6,
    )
    assert run.succeeded
    assert all(abs(w) <= abs(v) / 0.6 + 1e-9 for v, w in commands)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda seen: {"pose": (np.nan, 0, 0)}, Status.INVALID_ODOMETRY),
        (lambda seen: {"twist": (np.inf, 0)}, Status.INVALID_ODOMETRY),
        (lambda seen: {"time": np.nan}, Status.INVALID_ODOMETRY),
        (lambda seen: {"correction": (0, np.nan, 0)}, Status.INVALID_ODOMETRY),
        (lambda seen: {"pose": (seen.pose[0] + 0.5, 0, 0)}, Status.ODOMETRY_JUMP),
        (lambda seen: {"pose": (*seen.pose[:2], 1.0)}, Status.ODOMETRY_JUMP),
        (lambda seen: {"time": seen.time - 1}, Status.CLOCK_JUMP),
        (lambda seen: {"time": seen.time + 60}, Status.CLOCK_JUMP),
        (lambda seen: {"correction": (0, 1.5, 0)}, Status.STRAYED),
    ],
)
def test_a_fault_stops_it_and_a_jump_or_stray_holds_until_started(change, status):
    controller, seen = under_way()
    decision = controller.step(replace(seen, **change(seen)))
    assert (decision.command, decision.status) == ((0, 0), status)
    assert decision.reason
    assert controller.step(replace(seen, time=seen.time + 0.05)).status is (
        status if status.holds else Status.DRIVING
    )
    controller.start()
    assert controller.step(replace(seen, time=seen.time + 0.1)).status is Status.DRIVING


def test_a_wrapped_yaw_and_a_pause_are_no_jump():
    controller, seen = under_way()
    assert (
        controller.step(replace(seen, pose=(*seen.pose[:2], seen.pose[2] + 2 * np.pi))).status
        is Status.DRIVING
    )
    controller.pause()
    decision = controller.step(replace(seen, time=seen.time + 60))
    assert 0 < decision.command[0] <= controller.limits.max_acceleration * PERIOD


def test_a_stuck_robot_is_given_up_on():
    controller = Controller(line_model())
    statuses = [controller.step(Observation(0.05 * step, (0, 0, 0))).status for step in range(130)]
    assert (statuses[100], statuses[-1]) == (Status.DRIVING, Status.NO_PROGRESS)


def test_the_seed_decides_the_commands():
    def commands(seed):
        controller = Controller(loop_model(), seed=seed)
        return [
            controller.step(Observation(0.05 * step, [0, 0, 0], np.zeros(2))).command for step in range(5)
        ]

    assert commands(1) == commands(1) != commands(2)


@pytest.mark.parametrize("fields", [{"pose": (0, 0)}, {"twist": None}, {"points": np.zeros((2, 5))}])
def test_a_malformed_observation_is_named(fields):
    with pytest.raises(DmplError, match="an observation needs"):
        Controller(line_model()).step(Observation(**{"time": 0, "pose": (0, 0, 0)} | fields))


@given(st.integers(0, 2**32 - 1), st.booleans())
def test_rollouts_match_an_ode_solver(seed, ramped):
    rng = np.random.default_rng(seed)
    actions = 0.5 + rng.uniform(-0.1, 0.1, (2, 8)).cumsum(axis=1)
    knots = np.hstack([np.full((2, 1), 0.5), actions])

    def unicycle(time, pose):
        v, w = (
            np.interp(time / 0.2, range(9), row) if ramped else row[min(int(time / 0.2) + 1, 8)]
            for row in knots
        )
        return v * np.cos(pose[2]), v * np.sin(pose[2]), w

    expected = solve_ivp(unicycle, (0, 1.6), (1, 2, 3), max_step=0.02, rtol=1e-7).y[:, -1]
    motion = Differential(Limits(-1, 1, 1, 1 if ramped else np.inf, 1, 1, 1))
    found = motion.roll_out((1.0, 2.0, 3.0), np.full(2, 0.5), actions[:, :, None].copy(), 0.2)[:, -1, 0]
    np.testing.assert_allclose(found, expected, atol=2e-3)


@given(st.integers(0, 2**32 - 1), st.sampled_from([Omnidirectional, Ackermann]))
def test_sideways_and_steered_rollouts_match_an_ode_solver(seed, kind):
    motion = kind(Limits(-1, 1, 1, np.inf, 1, 1, 1, 1, 0.6, 1), 0.7)
    actions = np.random.default_rng(seed).uniform(-0.5, 0.5, (len(motion.actions), 8))

    def base(time, pose):
        v, turning, *aside = actions[:, min(int(time / 0.2), 7)]
        travel = complex(v, sum(aside)) * np.exp(1j * pose[2])
        return travel.real, travel.imag, turning if aside else v * np.tan(turning) / 0.7

    expected = solve_ivp(base, (0, 1.6), (1, 2, 3), max_step=0.02, rtol=1e-7).y[:, -1]
    found = motion.roll_out((1.0, 2.0, 3.0), actions[:, 0].copy(), actions[:, :, None].copy(), 0.2)[:, -1, 0]
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_scores_and_the_softmax_match_their_formulas():
    rng = np.random.default_rng(0)
    rewards, actions = rng.normal(size=(6, 20)), rng.normal(size=(2, 6, 20))
    expected = np.average(rewards, axis=0, weights=0.9 ** np.arange(6))
    scores = discounted_means(rewards, 0.9)
    np.testing.assert_allclose(scores, expected)
    np.testing.assert_allclose(
        softmax_average(actions, scores, 0.5)[:, :, 0], np.average(actions, 2, np.exp(scores / 0.5))
    )
