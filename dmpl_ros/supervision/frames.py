"""Placing the poses that people and programs give, in whichever frame they name."""

import numpy as np
from numpy.typing import ArrayLike

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import IDENTITY, Array, Pose, compose, compose_pose, relative, relative_pose
from dmpl_ros.recordings.messages import frame_name
from dmpl_ros.supervision.pilot import Pilot

# Where no localiser has a frame of this name, it stands for the model's own, which never drifts.
MAP = "map"


def in_odometry_frame(pilot: Pilot, frame: str, poses: ArrayLike) -> Array:
    """Express (..., 3) `poses` in the odometry's frame, or raise `DmplError`. No frame means that one."""
    frame, odometry, fix = frame_name(frame), pilot.senses.odometry, pilot.senses.localiser.fix
    if odometry.pose is None:
        raise DmplError("No odometry has arrived, so the pose cannot be placed.")
    if frame in ("", odometry.frame):
        return np.asarray(poses, float)
    if frame == odometry.base_frame:
        return compose(odometry.pose, poses)
    if fix and frame == fix.frame:
        return relative(fix.correction, poses)
    if not _names_the_models_frame(pilot, frame):
        raise DmplError(f"The frame {frame!r} is unknown. Give the pose in {odometry.frame!r}.")
    if not (pilot.controller and pilot.controller.located):
        raise DmplError(f"The robot does not know where it is in {frame!r} yet.")
    return compose(_origin_in_odometry(pilot), poses)


def in_model_frame(pilot: Pilot, frame: str, pose: Pose, shown_origin: Pose) -> Array:
    """Express a pose in the model's frame. One picked on a display goes by where the model is drawn."""
    if not np.isfinite(pose).all():
        raise DmplError("The pose is not finite, or has no rotation.")
    if _names_the_models_frame(pilot, frame_name(frame)) and frame_name(frame) != pilot.senses.odometry.frame:
        return np.asarray(pose)
    return relative(shown_origin, in_odometry_frame(pilot, frame, pose))


def _names_the_models_frame(pilot: Pilot, frame: str) -> bool:
    model, fix = pilot.controller and pilot.controller.model, pilot.senses.localiser.fix
    is_free_name = frame == MAP and not (fix and fix.frame == MAP)
    return bool(model and model.features.uses_frame and (frame == model.frame or is_free_name))


def _origin_in_odometry(pilot: Pilot) -> Pose:
    assert pilot.controller
    correction = (pilot.observation and pilot.observation.correction) or IDENTITY
    return compose_pose(relative_pose(correction, IDENTITY), pilot.controller.origin)
