"""Doing for `Demonstration`s that a program made what reading does for recordings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import wrap
from dmpl_ros.recordings.bases import is_omni
from dmpl_ros.recordings.freezes import frozen
from dmpl_ros.recordings.motion import body_steps, spans
from dmpl_ros.recordings.noise import pose_noise, sideways_noise
from dmpl_ros.recordings.plausibility import require_ground_speeds
from dmpl_ros.recordings.smoothing import smoothed_rows

_NOISY = 0.001


def cleaned(demonstrations: Sequence[Demonstration], motion: str = "auto") -> list[Demonstration]:
    """Smooth noisy poses, mend freezes, and set `vy` if the base moves sideways on purpose.

    A drive with clean poses keeps them, and its actions. Other drives get the motion that their poses show.
    """
    found = []
    for each in demonstrations:
        try:
            found.append(_cleaned(each, motion))
        except RecordingError as error:
            raise RecordingError(f"{each.source}: {error}") from error
    return found


def _cleaned(drive: Demonstration, motion: str) -> Demonstration:
    pose, velocity, waits = drive.pose.astype(float), drive.velocity.astype(float), np.diff(drive.time)
    shown = body_steps(pose) / waits[:, None]
    shown = np.vstack([shown, shown[-1]])
    if drive.vy is None:
        velocity[:, 1] = shown[:, 1]
    removed = drive.noise
    for run in spans(np.append(0, (np.abs(waits - SAMPLE_PERIOD) > 1e-3).cumsum())):
        time, given = drive.time[run], np.column_stack([pose[run, :2], np.unwrap(pose[run, 2])])
        fresh = ~frozen(time, given)
        if len(time) >= 10 and (not fresh.all() or sideways_noise(time, given) > _NOISY):
            pose[run], velocity[run] = smoothed_rows(time, time[fresh], given[fresh])
            pose[run, 2], shown[run] = wrap(pose[run, 2]), velocity[run]
            removed = max(removed, pose_noise(time, given))
    require_ground_speeds(velocity, units_assumed=False)
    noise = sideways_noise(drive.time, drive.pose)
    omni = (drive.vy is not None and motion == "auto") or is_omni(shown, noise, motion, lambda *_: None)
    vy = velocity[:, 1] if omni else None
    return replace(drive, pose=pose, action=velocity[:, ::2].copy(), vy=vy, noise=removed)
