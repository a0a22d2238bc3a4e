"""What the parts of a control step are given: the things that last, and the present moment."""

from typing import NamedTuple

from dmpl_ros.control.obstacles.obstacles import Obstacles
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.model.model import Model
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings


class Setup(NamedTuple):
    """What stays the same for as long as one model is driven."""

    model: Model
    settings: ControllerSettings
    motion: MotionModel
    obstacles: Obstacles


class Situation(NamedTuple):
    """What one step plans from. Poses are in the model's frame.

    Attributes:
        observation: Without the returns from the robot's own body.
        pose: Where the robot will be when a new command takes effect.
        action: (A,) what it is doing until then.
        elapsed: The seconds since the last step.
        frame: The pose of odometry's frame.
    """

    observation: Observation
    pose: Pose
    action: Array
    elapsed: float
    frame: Pose
