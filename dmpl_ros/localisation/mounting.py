"""Noticing a lidar that is mounted otherwise than its recording says. Its scans would bend the route."""

import numpy as np

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import as_pose, compose, relative
from dmpl_ros.localisation.lesson import Lesson
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.matching import FEWEST_MATCHED, match_scan

# How a step of (forward, left, turn) looks to a lidar with each wrong mount.
_MOUNTS = {
    "facing backwards": np.diag([-1, -1, 1]),
    "facing left": np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]),
    "facing right": np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]),
    "upside down": np.diag([1, -1, -1]),
    "upside down and facing backwards": np.diag([-1, 1, -1]),
}
_MOST_STEPS = 60
_SPREAD = np.diag([0.02, 0.02, 0.01]) ** 2
# A step speaks for one mount if its scans fit this many times better so. This many more steps must speak
# for another mount than twice those that speak against it.
_CLEARLY, _FEWEST_STEPS = 1.3, 3


def require_true_mount(lesson: Lesson) -> None:
    """Refuse a lesson whose scans follow from one another far better with another mount."""
    keyframes, scores = lesson.keyframes, []
    for index in range(1, len(keyframes), 1 + len(keyframes) // _MOST_STEPS):
        local, points = LocalMap.of(keyframes, np.array([index - 1])), lesson.sight(index).points
        before = keyframes.poses[index - 1]
        step = relative(before, keyframes.poses[index])
        guesses = map(as_pose, compose(before, [step, *(each @ step for each in _MOUNTS.values())]))
        scores.append([match_scan(local, points, each, _SPREAD).score + FEWEST_MATCHED for each in guesses])
    stated, *others = np.reshape(scores, (-1, 1 + len(_MOUNTS))).T
    leads = [(each > _CLEARLY * stated).sum() - 2 * (stated > _CLEARLY * each).sum() for each in others]
    if max(leads) >= _FEWEST_STEPS:
        raise RecordingError(
            f"{lesson.drive.source}: its scans move as if the lidar were mounted "
            f"{list(_MOUNTS)[np.argmax(leads)]}, compared with what the recording says. Correct the lidar's "
            "transform, or give its true pose with --lidar-mount."
        )
