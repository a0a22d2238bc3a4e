from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmpl_ros.supervision.pacing import FEWEST_ROLLOUTS, Pacing, affordable_rollouts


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
