"""Putting the drives of a fit into one frame."""

from collections.abc import Sequence

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.localisation.lining_up import line_up
from dmpl_ros.model.model import Model
from dmpl_ros.recordings.frames import drifts


def placed(
    drives: Sequence[Demonstration], kind: type[FeatureSet], model: Model | None = None
) -> tuple[list[Demonstration], Keyframes | None]:
    """Line up the drives by their scans, with each other or with a `model`, if `kind` keeps scans.

    Drives that an outside localiser or an anchor has placed stay where they are.
    """
    if not kind.keeps_scans or (model and model.keyframes is None):
        return list(drives), None
    keep_poses = not all(drifts(each.frame) for each in drives)
    return line_up(drives, model.keyframes if model else None, model.frame if model else None, keep_poses)
