"""Correcting a model with drives made after taking over from it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.alignment import NEAR, best_match
from dmpl_ros.features.route import PROGRESS, RouteFeatures, route_states
from dmpl_ros.features.spine import SPACING, Spine
from dmpl_ros.geometry import Array
from dmpl_ros.model.experience import Experience
from dmpl_ros.model.fitting import Input, episode_record, gather, reward_of, thinned, timestamp
from dmpl_ros.model.limits import Limits, demonstrated_limits
from dmpl_ros.model.model import Model
from dmpl_ros.model.samples import Samples, without_idling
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
# Metres of route for each metre that a correction's end lies beside it.
_JOINT_LENGTH = 3.0


def correct(model: Model, inputs: Input | Iterable[Input], **settings: Any) -> Model:
    """Give a model in which each new drive outweighs the older ones where it was made.

    Centres elsewhere, and all bandwidths, stay exactly as they are. The first recordings are not needed.

    Args:
        inputs: As for `fit`. Later drives outweigh earlier ones.
        settings: Any of `ReadSettings`.
    """
    kind = type(model.features)
    recorded, problems = gather(inputs, kind, ReadSettings.from_mapping(settings))
    recorded = [replace(each, takeover=True) for each in recorded]
    drives = without_idling(recorded, kind)
    if kind.uses_frame:
        require_one_frame([model.demonstrations[0], *drives])
    old, new = model.limits, demonstrated_limits(recorded)
    limits = Limits(min(old.min_speed, new.min_speed), *map(max, old[1:], new[1:]))

    features, experience = model.features, model.experience
    for drive in drives:
        if isinstance(features, RouteFeatures):
            features, experience = _rerouted(features, experience, drive, limits)
        else:
            samples = Samples.gather(features, [drive], [features.demonstrated_states(drive)], limits)
            experience = _overruled(experience, samples)
    provenance = model.provenance | {
        "created": timestamp(),
        "episodes": [*model.provenance["episodes"], *map(episode_record, recorded)],
        "problems": [*model.provenance["problems"], *problems],
    }
    reward = reward_of(experience, FitSettings.pick(model.provenance["settings"]))
    kept = thinned([*model.demonstrations, *drives])
    return Model(features, experience, reward, limits, kept, model.frame, model.lidar, provenance)


def _summary(samples: Samples, like: Experience, most: int) -> Experience:
    return samples.summarise(
        like.bandwidth, like.states, min(1 + len(samples.rows) // _ROWS_PER_CENTRE, most)
    )


def _joined(old: Experience, kept: Array, new: Experience) -> Experience:
    pairs = ((old.centres, new.centres), (old.weights, new.weights), (old.snippets, new.snippets))
    centres, weights, snippets = (np.concatenate([older[kept], newer]) for older, newer in pairs)
    return replace(old, centres=centres, weights=weights, snippets=snippets)


def _overruled(old: Experience, samples: Samples) -> Experience:
    """Fade the old centres near the corrected states, and give the new ones more than they lost."""
    scale = old.bandwidth[: old.states]
    apart = cKDTree(samples.rows[:, : old.states] / scale).query(old.centres[:, : old.states] / scale)[0]
    weights = old.weights * (1 - (1 - _KEPT) * np.maximum(1 - (apart / _REACH) ** 2, 0.0))
    new = _summary(samples, old, _MOST_NEW_CENTRES)
    emphasis = max(_EMPHASIS, (old.weights - weights).sum() / new.weights.sum())
    return _joined(replace(old, weights=weights), weights > 0, replace(new, weights=emphasis * new.weights))


def _rerouted(
    route: RouteFeatures, old: Experience, drive: Demonstration, limits: Limits
) -> tuple[RouteFeatures, Experience]:
    """Put `drive` in place of the stretch between where it leaves the route and where it rejoins."""
    match, poses = best_match(route.spine, drive.pose), route.spine.poses
    if match is None or match.off[match.shared - 1] > NEAR:
        raise RecordingError(
            f"{drive.source}: a correction must begin and end within {NEAR:g} m of the route"
        )
    runs_past_end = match.shared < len(drive.pose)
    first, last = route.spine.station(match.progress[[0, -1]]).tolist()
    if last <= first + 1 and not runs_past_end:
        raise RecordingError(f"{drive.source}: a correction must rejoin the route further on than it left")
    # A person never leaves or rejoins exactly on the route, so each joint gets room to slope gently.
    run_up, run_out = np.rint(_JOINT_LENGTH * match.off[[0, -1]] / SPACING).astype(int).tolist()
    first, last = max(first - run_up, 0), min(last + run_out, len(poses) - 1)
    resumed = len(poses) if runs_past_end else last + 1

    spine = Spine.through(np.vstack([poses[first], drive.pose, poses[:0] if runs_past_end else poses[last]]))
    progress = spine.follow(drive.pose, 0.0)[0]
    detour = RouteFeatures.around(spine, drive.pose, progress)
    samples = Samples.gather(detour, [drive], [route_states(drive.pose, progress)], limits)
    new = _summary(samples.with_imagined(detour, limits), old, len(drive.pose))
    new.centres[:, PROGRESS] += first * SPACING
    # As heavy per metre as the rest, or the robot would shy away from entering it.
    new.weights[:] *= old.weights.sum() / route.spine.length * spine.length / new.weights.sum()

    along = old.centres[:, PROGRESS]
    before, after = along < first * SPACING, (along > last * SPACING) & (not runs_past_end)
    centres = old.centres.copy()
    centres[after, PROGRESS] += spine.length - (last - first) * SPACING
    whole = np.vstack([poses[:first], spine.poses, poses[resumed:]])
    whole[:, 2] = np.unwrap(whole[:, 2])
    room = np.vstack([route.room[:first], detour.room, route.room[resumed:]])
    return RouteFeatures(whole, room), _joined(replace(old, centres=centres), before | after, new)
