"""The motion models by name."""

from dmpl_ros.motion.ackermann import Ackermann
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.motion.differential import Differential
from dmpl_ros.motion.omni import Omnidirectional

MOTION_MODELS: dict[str, type[MotionModel]] = {
    each.name: each for each in (Differential, Omnidirectional, Ackermann)
}
