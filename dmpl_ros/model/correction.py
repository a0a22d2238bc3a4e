"""Changing a model with later drives: corrections after taking over from it, and further lessons."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features.base import Amendment
from dmpl_ros.geometry import Array
from dmpl_ros.model.experience import Experience
from dmpl_ros.model.fitting import Input, episode_record, gather, limits_of, reward_of, thinned, timestamp
from dmpl_ros.model.model import Model
from dmpl_ros.model.placing import placed
from dmpl_ros.model.samples import Samples, without_idling
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.recordings.frames import require_one_frame
from dmpl_ros.settings.fitting import FitSettings
from dmpl_ros.settings.reading import ReadSettings

_ROWS_PER_CENTRE = 2
_MOST_NEW_CENTRES = 512
# In the very state that was corrected, older centres keep this share of their weight. The effect
# fades to nothing at `_REACH` bandwidths.
_KEPT = 0.1
_REACH = 2.5
_EMPHASIS = 3.0


def correct(model: Model, inputs: Input | Iterable[Input], **settings: Any) -> Model:
    """Give a model in which each new drive outweighs the older ones where it was made.

    Centres elsewhere, and all bandwidths, stay exactly as they are. The first recordings are not needed.

    Args:
        inputs: As for `fit`. Later drives outweigh earlier ones.
        settings: Any of `ReadSettings`.
    """
    return _changed(model, inputs, settings, replacing=True)


def extend(model: Model, inputs: Input | Iterable[Input], **settings: Any) -> Model:
    """Give a model that has learned further lessons too. On a route, they become branches of a network."""
    return _changed(model, inputs, settings, replacing=False)


def _changed(
    model: Model, inputs: Input | Iterable[Input], settings: dict[str, Any], replacing: bool
) -> Model:
    kind = type(model.features)
    recorded, problems = gather(
        inputs, kind, ReadSettings.from_mapping(settings | {"motion": model.motion.name})
    )
    episodes = [episode_record(replace(each, takeover=replacing)) for each in recorded]
    recorded, keyframes = placed(recorded, kind, model)
    drives = without_idling(recorded, kind)
    if kind.uses_frame:
        require_one_frame([model.demonstrations[0], *drives])
    limits = model.limits.widened(limits_of(recorded, model.motion, model.response))
    motion = model.motion(limits, model.response.wheelbase)

    features, experience = model.features, model.experience
    for drive in drives:
        if amendment := features.amended(drive, experience.centres[:, : experience.states], replacing):
            features, experience = amendment.features, _amended(experience, amendment, drive, motion)
        else:
            samples = Samples.gather(features, motion, [drive], [features.demonstrated_states(drive)])
            experience = _overruled(experience, samples) if replacing else _added(experience, samples)
    drives = [replace(each, takeover=replacing) for each in drives]
    provenance = model.provenance | {
        "created": timestamp(),
        "episodes": [*model.provenance["episodes"], *episodes],
        "problems": [*model.provenance["problems"], *problems],
    }
    return replace(
        model,
        features=features,
        experience=experience,
        reward=reward_of(experience, FitSettings.pick(model.provenance["settings"])),
        limits=limits,
        demonstrations=thinned([*model.demonstrations, *drives]),
        provenance=provenance,
        keyframes=keyframes,
    )


def _summary(samples: Samples, like: Experience, most: int) -> Experience:
    return samples.summarise(
        like.bandwidth, like.states, min(1 + len(samples.rows) // _ROWS_PER_CENTRE, most)
    )


def _joined(old: Experience, kept: Array, new: Experience) -> Experience:
    pairs = ((old.centres, new.centres), (old.weights, new.weights), (old.snippets, new.snippets))
    centres, weights, snippets = (np.concatenate([older[kept], newer]) for older, newer in pairs)
    return replace(old, centres=centres, weights=weights, snippets=snippets)


def _added(old: Experience, samples: Samples) -> Experience:
    return _joined(old, old.weights > 0, _summary(samples, old, _MOST_NEW_CENTRES))


def _overruled(old: Experience, samples: Samples) -> Experience:
    """Fade the old centres near the corrected states, and give the new ones more than they lost."""
    scale = old.bandwidth[: old.states]
    apart = cKDTree(samples.rows[:, : old.states] / scale).query(old.centres[:, : old.states] / scale)[0]
    weights = old.weights * (1 - (1 - _KEPT) * np.maximum(1 - (apart / _REACH) ** 2, 0.0))
    new = _summary(samples, old, _MOST_NEW_CENTRES)
    emphasis = max(_EMPHASIS, (old.weights - weights).sum() / new.weights.sum())
    return _joined(replace(old, weights=weights), weights > 0, replace(new, weights=emphasis * new.weights))


def _amended(old: Experience, amendment: Amendment, drive: Demonstration, motion: MotionModel) -> Experience:
    features = amendment.features
    samples = Samples.gather(features, motion, [drive], [amendment.states]).with_imagined(features, motion)
    new = _summary(samples, old, len(samples.rows))
    new.weights[:] *= max(amendment.share, 1e-6) * old.weights.sum() / new.weights.sum()
    centres = np.hstack([amendment.moved, old.centres[:, old.states :]])
    return _joined(replace(old, centres=centres), amendment.kept, new)
