"""Choosing KDMRL's hyperparameters by how the car then drives."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.evaluation.evaluation import evaluate
from dmpl_ros.evaluation.metrics import variational_distance
from dmpl_ros.geometry import Array
from dmpl_ros.model.fitting import reward_of
from dmpl_ros.model.model import Model
from dmpl_ros.settings.fitting import FitSettings

# Scaling lambda and beta together only scales the reward, which no controller notices. So the
# grid over both is searched in full by varying beta at lambda = 1.
BETAS = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2)


def with_kdmrl(model: Model, beta: float) -> Model:
    """Give `model` as `fit` would have made it with the KDMRL reward, lambda = 1 and `beta`."""
    settings = model.provenance["settings"] | {"reward": "kdmrl", "kdmrl_lambda": 1.0, "kdmrl_beta": beta}
    reward = reward_of(model.experience, FitSettings.pick(settings))
    return replace(model, reward=reward, provenance=model.provenance | {"settings": settings})


def simulated_distance(model: Model) -> float:
    """Give the variational distance between the teacher's and the simulated model's histograms.

    They are of (v, w) and, for a model that is tied to a place, of (x, y).
    """
    taught, driven = [
        _rows(drives) for drives in (model.demonstrations, [each.drive for each in evaluate(model).trials])
    ]
    pairs = [slice(0, 2), slice(2, 4)] if model.features.uses_frame else [slice(0, 2)]
    return float(np.mean([variational_distance(taught[:, pair], driven[:, pair]) for pair in pairs]))


def search_kdmrl(model: Model, distance: Callable[[Model], float] = simulated_distance) -> dict[float, float]:
    """Give the `distance` that each beta of the grid leads to. The least is best."""
    return {beta: distance(with_kdmrl(model, beta)) for beta in BETAS}


def tuned_kdmrl(model: Model) -> Model:
    """Give `model` with the KDMRL reward that drives most like its teacher in the simulator."""
    distances = search_kdmrl(model)
    return with_kdmrl(model, min(distances, key=distances.__getitem__))


def _rows(drives: Sequence[Demonstration]) -> Array:
    """Give (v, w, x, y) of the rows in motion, and of each first row in case there are none."""
    return np.vstack(
        [np.hstack([each.action, each.pose[:, :2]])[np.r_[True, each.moving[1:]]] for each in drives]
    )
