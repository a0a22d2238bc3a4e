"""Drawing candidate plans, and turning their scores into one plan."""

import math
from collections.abc import Sequence

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.control.situation import Setup
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.geometry import Array

_NOISE_KNOTS = 4
_SPEED_BANDS = 4


def taught_speeds(drives: Sequence[Demonstration]) -> Array:
    """Give the few speeds at which the teacher drove: the median in each band of speed that was used."""
    speeds = np.concatenate([each.action[:, 0] for each in drives])
    bands = np.round(_SPEED_BANDS * speeds / max(np.abs(speeds).max(), 1e-6))
    return np.array([np.median(speeds[bands == band]) for band in np.unique(bands)])


class Sampler:
    """Draws candidate plans.

    They are a nominal plan, a stop, random steering, the teacher's snippets, and smooth noise round the
    nominal plan. The paper's sampler is random steering alone.
    """

    def __init__(self, setup: Setup, rng: np.random.Generator) -> None:
        settings = setup.settings
        self._settings, self._motion, self._rng = settings, setup.motion, rng
        self._speeds = None if settings.random_speed else taught_speeds(setup.model.demonstrations)
        self._hold = max(round(settings.random_hold / settings.step), 1)
        self._draws = 1 + max(_NOISE_KNOTS, math.ceil(settings.steps / self._hold))

    def draw(self, count: int, last: Array, nominal: Array, spread: Array, snippets: Array) -> Array:
        """Give (A, T, count) actions that may follow the (A,) `last` one. The nominal plan comes last.

        There are more than `count` if each random steering sequence is tried at every taught speed.

        Args:
            nominal: (A, T) the plan to vary, by up to half of the (A,) `spread` either way.
            snippets: (N, A, T) what the teacher did in the nearest states.
        """
        settings, motion = self._settings, self._motion
        random = round(settings.random_share * count)
        replayed = min(round(settings.snippet_share * count), count - random)
        uniform = self._rng.random((len(last), self._draws, count))
        # Their order means nothing, and candidates that lie near their neighbours are quicker to score.
        uniform[1, 1, :random].sort()
        shares = random, replayed, self._hold
        actions = _propose(uniform, nominal, spread, snippets, motion.low, motion.high, *shares)
        if self._speeds is not None:
            steered = np.tile(actions[:, :, :random], len(self._speeds))
            steered[0] = np.repeat(self._speeds, random)
            actions = np.concatenate([steered, actions[:, :, random:]], axis=2)
        motion.constrain(actions, last, settings.step)
        return actions


@compiled
def resampled(plans: Array, first: float, stride: float, steps: int) -> Array:
    """Interpolate (N, A, M) `plans` at `steps` positions, `stride` apart from `first` on."""
    values = np.empty((plans.shape[0], plans.shape[1], steps))
    for t in range(steps):
        position = min(max(first + t * stride, 0.0), plans.shape[2] - 1.0)
        i, j = int(position), min(int(position) + 1, plans.shape[2] - 1)
        for n in range(plans.shape[0]):
            for axis in range(plans.shape[1]):
                values[n, axis, t] = plans[n, axis, i] + (position - i) * (
                    plans[n, axis, j] - plans[n, axis, i]
                )
    return values


@compiled
def _propose(
    uniform: Array,
    nominal: Array,
    spread: Array,
    snippets: Array,
    low: Array,
    high: Array,
    random: int,
    replayed: int,
    hold: int,
) -> Array:
    steps, count = nominal.shape[1], uniform.shape[2]
    actions, amplitude = np.empty((len(nominal), steps, count)), np.empty(count)
    for axis in range(len(nominal)):
        # Mostly small changes that refine the plan, and a few large ones that escape it.
        for k in range(count):
            amplitude[k] = spread[axis] * uniform[axis, 0, k] * (count - k) / count
        for k in range(min(replayed, len(snippets))):
            amplitude[random + k] = 0.0
        for t in range(steps):
            row, taught, kept = actions[axis, t], snippets[:, axis, t], nominal[axis, t]
            position = (_NOISE_KNOTS - 1) * t / steps
            before, after = uniform[axis, 1 + int(position)], uniform[axis, 2 + int(position)]
            share = position - int(position)
            for k in range(count):
                row[k] = kept + amplitude[k] * (before[k] + share * (after[k] - before[k]) - 0.5)
            for k in range(replayed):
                row[random + k] += taught[k % len(taught)] - kept
            held = uniform[axis, 1 + t // hold]
            for k in range(random):
                row[k] = low[axis] + (high[axis] - low[axis]) * held[k]
            if random + replayed + 2 <= count:
                row[-1], row[-2] = kept, 0.0
    return actions


@compiled
def discounted_means(scores: Array, discount: float) -> Array:
    """Give the (K,) discounted mean of (T, K) `scores`."""
    totals, weight, weights = np.zeros(scores.shape[1]), 1.0, 0.0
    for t in range(scores.shape[0]):
        for k in range(scores.shape[1]):
            totals[k] += weight * scores[t, k]
        weight, weights = weight * discount, weights + weight
    for k in range(len(totals)):
        totals[k] /= weights
    return totals


@compiled
def softmax_average(actions: Array, scores: Array, temperature: float) -> Array:
    """Give the (A, T, 1) average of (A, T, K) `actions`, weighted by exp(score / temperature)."""
    average = np.zeros((len(actions), actions.shape[1], 1))
    best, total = -math.inf, 0.0
    for k in range(len(scores)):
        best = max(best, scores[k])
    # An average is never quite at rest, and would creep where the teacher waited.
    for k in range(len(scores)):
        if scores[k] > best - temperature and actions[0, -1, k] == 0 and _stands(actions, k):
            return average
    for k in range(len(scores)):
        exponent = (scores[k] - best) / temperature
        if exponent > -12.0:
            weight = math.exp(exponent)
            total += weight
            for axis in range(len(actions)):
                for t in range(actions.shape[1]):
                    average[axis, t, 0] += weight * actions[axis, t, k]
    for axis in range(len(actions)):
        for t in range(actions.shape[1]):
            average[axis, t, 0] /= total
    return average


@inlined
def _stands(actions: Array, k: int) -> bool:
    for axis in range(len(actions)):
        for t in range(actions.shape[1]):
            if actions[axis, t, k] != 0:
                return False
    return True
