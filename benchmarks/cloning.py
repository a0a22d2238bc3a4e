"""Behaviour cloning of lidar drives: what people would try in place of DMPL."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial import cKDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from dmpl_ros import Demonstration, Observation
from dmpl_ros.control.obstacles.obstacles import Obstacles
from dmpl_ros.features.lidar import LidarFeatures
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import Array, Twist
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.limits import Limits
from dmpl_ros.settings.control import ControllerSettings

Policy = Callable[[LidarFeatures, Observation], Array]
# Demonstrations hold executed motion, so the command that caused it came this many rows earlier.
_LEAD = 2


def _our_features(features: LidarFeatures, observation: Observation) -> Array:
    features.remember(observation)
    return features.state(observation)


def _coarse_scan(features: LidarFeatures, observation: Observation) -> Array:
    """The nearness in 14 sectors of 15 degrees, and the heading relative to the recent course."""
    ranges = np.fmin(np.hypot(*thin_points(observation.points)[25:95].T), 2.5).reshape(14, -1).min(axis=1)
    return np.append(1 / (ranges + 0.3), _our_features(features, observation)[-1])


def _nearest(tree: cKDTree, actions: Array, count: int, inputs: Array) -> Array:
    return actions[tree.query(inputs, range(1, count + 1))[1]].mean(axis=0)


def _network(weights: list[Array], biases: list[Array], inputs: Array) -> Array:
    for weight, bias in zip(weights[:-1], biases[:-1], strict=True):
        inputs = np.maximum(inputs @ weight + bias, 0)
    return inputs @ weights[-1] + biases[-1]


def fitted_network(inputs: Array, targets: Array, layers: tuple[int, ...], decay: float) -> Callable:
    """Train an MLP on standardised rows, and give the function that it computes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network = MLPRegressor(hidden_layer_sizes=layers, alpha=decay, max_iter=300, random_state=0)
        network.fit(inputs, targets)
    return partial(_network, network.coefs_, network.intercepts_)


def _act(describe: Policy, regress: Callable[[Array], Array], x: Array, y: Array, *seen: Any) -> Array:
    return y[0] + y[1] * regress((describe(*seen) - x[0]) / x[1])


def candidates(drives: Sequence[Demonstration]) -> Iterator[tuple[str, Policy]]:
    """Fit k-NN and MLP policies over a grid of inputs and sizes. Names begin with the family."""
    actions = np.concatenate([each.action[_LEAD:] for each in drives])
    y = np.array([actions.mean(axis=0), actions.std(axis=0)])
    for describe in (_our_features, _coarse_scan):
        inputs = np.array(
            [
                describe(features, each.observation(row))
                for each in drives
                for features in [LidarFeatures()]
                for row in range(len(each.time) - _LEAD)
            ]
        )
        x = np.array([inputs.mean(axis=0), inputs.std(axis=0)])
        inputs, targets = (inputs - x[0]) / x[1], (actions - y[0]) / y[1]
        for count in (1, 5, 25):
            regress = partial(_nearest, cKDTree(inputs), targets, count)
            yield f"k-NN k={count}, {len(x[0])} inputs", partial(_act, describe, regress, x, y)
        for layers, decay in product(((64,), (64, 64)), (0.01, 1.0)):
            regress = fitted_network(inputs, targets, layers, decay)
            yield f"MLP {layers} decay={decay}, {len(x[0])} inputs", partial(_act, describe, regress, x, y)


class ClonedDriver:
    """Drives by a policy. With `check`, it stops where our controller's stopping check would."""

    def __init__(self, policy: Policy, limits: Limits, check: bool) -> None:
        self.done, self._policy, self._check, self._motion = False, policy, check, Differential(limits)
        self._obstacles = Obstacles(ControllerSettings(), limits, np.empty((0, 2)))
        self._features = LidarFeatures()

    def command(self, observation: Observation) -> Twist:
        """Give the policy's (v, w). If that is not safe, it may still turn on the spot."""
        v, w = self._policy(self._features, observation).tolist()
        if self._check:
            self._obstacles.see(observation)
            self._obstacles.place(observation.pose, at_rest=False)
            paths, times = self._motion.stopping_paths(observation.pose, (v, 0.0, w), 0.2)
            if self._obstacles.free_steps(observation.pose, paths).min() < len(times):
                return 0.0, w
        return v, w
