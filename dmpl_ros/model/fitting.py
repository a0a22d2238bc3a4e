"""From recordings to a model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timezone
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration, Response
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.features.registry import feature_set
from dmpl_ros.geometry import Array, relative
from dmpl_ros.model.experience import Experience
from dmpl_ros.model.model import Model
from dmpl_ros.model.placing import placed
from dmpl_ros.model.samples import Samples, action_columns, without_idling
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.motion.limits import Limits
from dmpl_ros.motion.registry import MOTION_MODELS
from dmpl_ros.motion.shown import demonstrated_limits
from dmpl_ros.recordings.bases import base_kind, on_one_base
from dmpl_ros.recordings.cleaning import cleaned
from dmpl_ros.recordings.frames import require_one_frame
from dmpl_ros.recordings.reading import read_recordings
from dmpl_ros.rewards.bandwidths import scott_bandwidth, state_bandwidth
from dmpl_ros.rewards.kdmrl import KDMRL, episode_leverage, leverage_weights
from dmpl_ros.rewards.reward import KernelReward
from dmpl_ros.settings.fitting import FitSettings
from dmpl_ros.settings.reading import ReadSettings
from dmpl_ros.settings.schema import reject_unknown

Input = str | PathLike[str] | Demonstration

_BANDWIDTH_LAG = round(0.5 / SAMPLE_PERIOD)
# In rad/s. A teacher who hardly had to steer has not shown that steering is wrong.
_LEAST_STEERING = 0.35
_STORED_ROWS = 30_000


def fit(inputs: Input | Iterable[Input], features: str = "route", **settings: Any) -> Model:
    """Learn a model.

    Args:
        inputs: Bag folders, bag files, CSV files, folders of these, or `Demonstration`s.
        features: "route", "goal", "lidar", "lane", or the name of an installed feature set.
        settings: Any of `FitSettings` and `ReadSettings`. None is needed.
    """
    reject_unknown(settings, FitSettings, ReadSettings)
    fitting, reading = FitSettings.pick(settings | {"features": features}), ReadSettings.pick(settings)
    kind = feature_set(fitting.features)
    recorded, problems = gather(inputs, kind, reading)
    episodes = [episode_record(each) for each in recorded]
    recorded, keyframes = placed(recorded, kind)
    drives = without_idling(recorded, kind)
    if kind.uses_frame:
        require_one_frame(drives)
    learned, states = kind.learn(drives, fitting)
    # Hours of scans are most of a fit's memory, and the states have now replaced them.
    recorded, drives = without_surroundings(recorded), without_surroundings(drives)
    base, response = MOTION_MODELS[base_kind(recorded, reading.motion)], _response_of(recorded)
    motion = base(limits := limits_of(recorded, base, response), response.wheelbase)
    samples = Samples.gather(learned, motion, drives, states)
    if fitting.leverage is not None:
        leverage = np.concatenate([episode_leverage(len(each), fitting.leverage) for each in states])
        samples = samples._replace(weights=samples.weights * np.maximum(leverage_weights(leverage), 1e-6))

    bandwidth = _bandwidth(learned, states, samples, motion)
    count = fitting.centres or learned.centre_count(bandwidth)
    experience = samples.with_imagined(learned, motion).summarise(bandwidth, len(learned.floors), count)
    provenance = {
        "created": timestamp(),
        "settings": asdict(fitting) | asdict(reading),
        "episodes": episodes,
        "problems": problems,
    }
    lidars = [each.lidar for each in drives if each.lidar]
    lidar = next((each for each in lidars if each.mount), lidars[0] if lidars else None)
    reward = reward_of(experience, fitting)
    return Model(
        learned,
        experience,
        reward,
        limits,
        thinned(drives),
        drives[0].frame,
        lidar,
        provenance,
        base,
        response,
        keyframes,
    )


def gather(
    inputs: Input | Iterable[Input], kind: type[FeatureSet], settings: ReadSettings
) -> tuple[list[Demonstration], list[str]]:
    """Give the demonstrations in `inputs`, with what `kind` needs, and the problems met in reading."""
    items = [inputs] if isinstance(inputs, str | PathLike | Demonstration) else list(inputs)
    demonstrations = cleaned([each for each in items if isinstance(each, Demonstration)], settings.motion)
    if settings.anchor == "start":
        demonstrations = [
            replace(each, pose=relative(each.pose[0], each.pose), frame="start") for each in demonstrations
        ]
    problems: list[str] = []
    if paths := [Path(each) for each in items if not isinstance(each, Demonstration)]:
        read = read_recordings(
            paths, settings, with_points=kind.needs_points, with_vehicles=kind.needs_vehicles
        )
        demonstrations, problems = demonstrations + read.demonstrations, [str(each) for each in read.problems]
    for each in demonstrations:
        if (kind.needs_points and each.points is None) or (kind.needs_vehicles and each.vehicles is None):
            missing = "a scan" if kind.needs_points else "the other cars"
            raise RecordingError(
                f"{each.source}: {kind.name} features need {missing}, which it does not have"
            )
    return on_one_base(demonstrations), problems


def reward_of(experience: Experience, settings: FitSettings) -> KernelReward:
    """Give the reward on the centres: their density, or KDMRL with them as inducing points."""
    centres, coefficients, bandwidth = experience.centres, experience.weights, experience.bandwidth
    if settings.reward == "kdmrl":
        lam, beta = settings.kdmrl_lambda, settings.kdmrl_beta
        coefficients = KDMRL(centres, centres, bandwidth, lam, beta, weights=coefficients).alpha
    return KernelReward(centres, coefficients, bandwidth, experience.states)


def timestamp() -> str:
    """Give the present time as provenance records it."""
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def episode_record(demonstration: Demonstration) -> dict[str, Any]:
    """Give what provenance keeps of one episode."""
    return {
        "source": demonstration.source,
        "duration_s": demonstration.duration,
        "moving_s": float(demonstration.moving.sum() * SAMPLE_PERIOD),
        "path_length_m": demonstration.path_length,
        "correction": bool(demonstration.takeover),
    }


def without_surroundings(drives: Sequence[Demonstration]) -> list[Demonstration]:
    """Give the drives without their scans and other cars."""
    return [replace(each, points=None, vehicles=None, scans=()) for each in drives]


def thinned(drives: Sequence[Demonstration]) -> tuple[Demonstration, ...]:
    """Give the drives without scans, and with few enough rows to travel in a model."""
    stride = -(-sum(len(each.time) for each in drives) // _STORED_ROWS)
    return tuple(each.rows(np.r_[: len(each.time) - 1 : stride, -1]) for each in without_surroundings(drives))


def limits_of(drives: Sequence[Demonstration], motion: type[MotionModel], response: Response) -> Limits:
    """Give the limits that the drives show for a kind of base."""
    return motion(demonstrated_limits(drives), response.wheelbase).with_own_limits(drives)


def _response_of(drives: Sequence[Demonstration]) -> Response:
    """Give how the base followed its commands in the longest drive that has them."""
    return next(
        (each.response for each in sorted(drives, key=lambda d: -d.duration) if each.response), Response()
    )


def _bandwidth(features: FeatureSet, states: Sequence[Array], samples: Samples, motion: MotionModel) -> Array:
    dimensions, (speed_share, steering_share) = samples.rows.shape[1], features.action_floors
    # One constant command has no spread, yet the controller has to be able to vary it.
    least = np.maximum(steering_share * motion.high, _LEAST_STEERING * np.minimum(motion.high / 0.3, 1.0))
    least[0] = speed_share * max(motion.high[0] - motion.low[0], 0.05)
    actions = np.maximum(scott_bandwidth(samples.actions, dimensions), least)[
        action_columns(features, motion)
    ]
    return np.concatenate([features.bandwidth(state_bandwidth(states, _BANDWIDTH_LAG, dimensions)), actions])
