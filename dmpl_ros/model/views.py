"""The reward as other programs ask for it: at poses, and as a map."""

from typing import NamedTuple

import numpy as np

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array, as_pose
from dmpl_ros.model.model import Model
from dmpl_ros.model.samples import action_columns
from dmpl_ros.observation import Observation
from dmpl_ros.rewards.density import KernelDensity

_MOST_CELLS = 1_000_000
_BORDER = 1.0
_LOCAL_REACH = 3.0
# The map shows this many nats below its highest cell.
_SHOWN_NATS = 8.0


class RewardMap(NamedTuple):
    """A grid of (rows, columns) `values` from 0 to 1, even in log reward. Rows run along y.

    `origin` is the (x, y) of the first cell's outer corner, and `resolution` a cell's size.
    """

    values: Array
    origin: tuple[float, float]
    resolution: float


def states_at(model: Model, poses: Array, observation: Observation | None = None) -> Array:
    """Give the (M, S) states at (M, 3) `poses`. Features that look around need the `observation`."""
    features = model.features
    observation = observation or Observation(0.0, as_pose(poses[0]))
    if features.needs_points and observation.points is None:
        raise DmplError(f"the reward of a {features.name} model depends on a scan, and there is none")
    if features.needs_vehicles and observation.vehicles is None:
        raise DmplError(f"the reward of a {features.name} model depends on other cars, and none are known")
    return features.states(np.array(poses.T[:, None, :], float, order="C"), np.zeros(1), observation)[:, 0].T


def reward_at(model: Model, poses: Array, twists: Array, observation: Observation | None = None) -> Array:
    """Give the (M,) log reward of driving at (M, 2) `twists`, each a v and a w, at (M, 3) `poses`."""
    motion = model.motion(model.limits, model.response.wheelbase)
    actions = motion.actions_for(np.insert(twists, 1, 0.0, axis=1).T)[action_columns(model.features, motion)]
    return model.log_reward(np.hstack([states_at(model, poses, observation), actions.T]))


def reward_map(model: Model, resolution: float = 0.04, observation: Observation | None = None) -> RewardMap:
    """Draw the reward over positions, with actions integrated out.

    A route model's covers its route, at any heading. Another's covers the surroundings of
    `observation`, at its heading. Cells grow if there would be more than a million.
    """
    experience = model.experience
    if model.features.positional:
        low, high = (
            experience.centres[:, :2].min(axis=0) - _BORDER,
            experience.centres[:, :2].max(axis=0) + _BORDER,
        )
    elif observation is None:
        raise DmplError(
            f"the reward map of a {model.features.name} model needs an observation to be drawn around"
        )
    else:
        reach = max(_LOCAL_REACH, 2 * model.limits.top_speed)
        resolution *= reach / _LOCAL_REACH
        low, high = np.subtract(observation.pose[:2], reach), np.add(observation.pose[:2], reach)
    resolution = max(resolution, float(np.sqrt(np.prod(high - low) / _MOST_CELLS)))
    x, y = np.meshgrid(
        *(np.arange(a + resolution / 2, b, resolution) for a, b in zip(low, high, strict=True))
    )
    if observation is None or model.features.positional:
        states, bandwidth = np.stack([x.ravel(), y.ravel()]), np.maximum(experience.bandwidth[:2], resolution)
    else:
        poses = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, observation.pose[2])])
        states, bandwidth = states_at(model, poses, observation).T, experience.bandwidth[: experience.states]
    density = KernelDensity(experience.centres[:, : len(states)], bandwidth, experience.weights)
    logs = density.log_density(states.T).reshape(x.shape)
    return RewardMap(
        np.maximum(1 + (logs - logs.max()) / _SHOWN_NATS, 0.0), (float(low[0]), float(low[1])), resolution
    )
