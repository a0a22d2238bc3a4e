"""The motion models by name, and telling which one some drives were made with."""

from collections.abc import Sequence

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.motion.ackermann import Ackermann
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.omni import Omnidirectional

MOTION_MODELS: dict[str, type[MotionModel]] = {
    each.name: each for each in (Differential, Omnidirectional, Ackermann)
}


def motion_of(drives: Sequence[Demonstration], named: str) -> type[MotionModel]:
    """Give the motion model of that name, or for `auto` the one that the drives show."""
    if named in MOTION_MODELS:
        return MOTION_MODELS[named]
    return next((each for each in MOTION_MODELS.values() if each.shown_by(drives)), Differential)
