"""Relative-entropy inverse reinforcement learning (Boularias, Kober and Peters, 2011)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features.lane import LaneFeatures
from dmpl_ros.features.road import ROADS
from dmpl_ros.geometry import IDENTITY, Array, compose
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.limits import Limits
from dmpl_ros.paper.mdp import SPEEDS
from dmpl_ros.paper.optimising import Convergence, maximise
from dmpl_ros.paper.rewards import LinearReward, linear_basis
from dmpl_ros.sim.track_drivers import MAX_TURN_RATE

ROLLOUTS, STEPS, EPSILON = 2000, 20, 1e-3
STEP, HOLD = 0.1, 10


class RelEnt:
    """Maximises w . f_teacher - log mean_j exp(w . f_j) - epsilon |w|_1, with no MDP.

    f_j are the mean features of rollouts with random controls from demonstrated poses. The
    parameters are w's positive and negative parts, which makes the last term smooth.
    """

    def __init__(self, drives: Sequence[Demonstration], seed: int = 0) -> None:
        rng, features = np.random.default_rng(seed), LaneFeatures.on(ROADS["parked"])
        shown = [np.column_stack([features.demonstrated_states(each), each.action[:, 0]]) for each in drives]
        self._teacher = linear_basis(np.concatenate(shown)).mean(axis=0)
        counts = rng.multinomial(ROLLOUTS, [len(rows) / sum(map(len, shown)) for rows in shown])
        self._random = np.vstack(
            [_random_rollouts(features, *pair, rng) for pair in zip(drives, counts, strict=True)]
        )
        self.start = np.zeros(2 * len(self._teacher))

    def objective(self, parameters: Array) -> tuple[float, Array]:
        """Give the dual objective and its gradient."""
        weights = np.subtract(*np.split(parameters, 2))
        returns = self._random @ weights
        value = weights @ self._teacher - logsumexp(returns, b=1 / ROLLOUTS) - EPSILON * parameters.sum()
        gradient = self._teacher - softmax(returns) @ self._random
        return value, np.concatenate([gradient, -gradient]) - EPSILON

    def fit(self, iterations: int) -> tuple[LinearReward, Convergence]:
        """Optimise, for `iterations` at most."""
        parameters, convergence = maximise(self.objective, self.start, iterations, low=0.0)
        return LinearReward(np.subtract(*np.split(parameters, 2))), convergence


def _random_rollouts(
    features: LaneFeatures, drive: Demonstration, count: int, rng: np.random.Generator
) -> Array:
    """Give the (count, B) mean basis values of rollouts that start along a drive."""
    controls = rng.uniform((0.0, -MAX_TURN_RATE), (SPEEDS[-1], MAX_TURN_RATE), (count, STEPS // HOLD, 2))
    # Unless some rollouts steer as gently as the teacher, the objective has no maximum.
    controls[:, :, 1] *= rng.random((count, 1)) ** 2
    controls = np.ascontiguousarray(controls.repeat(HOLD, axis=1).T)
    unicycle = Differential(Limits(0.0, SPEEDS[-1], MAX_TURN_RATE, *[np.inf] * 4))
    starts = drive.pose[rng.integers(len(drive.pose), size=count)]
    poses = compose(starts[:, None], unicycle.roll_out(IDENTITY, np.zeros(2), controls, STEP).T).T
    states = features.states_among(poses, np.tile(np.asarray(drive.vehicles)[0], (STEPS, 1, 1)))
    return linear_basis(np.dstack([*states, controls[0]])).mean(axis=0)
