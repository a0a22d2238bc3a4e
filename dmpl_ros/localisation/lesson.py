"""One demonstration's keyframes, with the drift taken out by matching each scan to those before it."""

from dataclasses import dataclass, replace

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.geometry import Array, as_pose, compose, relative
from dmpl_ros.localisation.evidence import Sight
from dmpl_ros.localisation.keyframes import Keyframes
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.localisation.passers_by import without_passers_by
from dmpl_ros.localisation.pose_filter import PoseFilter
from dmpl_ros.localisation.surfaces import surfaces_of
from dmpl_ros.localisation.tracker import observe
from dmpl_ros.recordings.localiser import poses_at

_KEYFRAME_M = 0.45
_KEYFRAME_RAD = 0.35
# Each scan is matched against the keyframes this many before it. The older ones come first, as what a
# scan shares with them ties it to the start through fewer matches.
_MATCHED_BACK = np.array([4, 2, 7, 1])
# Errors that matching cannot see, such as a scan's skew: variances of x, y and yaw for each step.
_STEP_FLOOR = np.diag([0.002, 0.002, 0.0007]) ** 2


@dataclass(frozen=True, eq=False)
class Lesson:
    """A demonstration and its keyframes, in a frame that starts as the demonstration's own.

    Attributes:
        times: (K,) when each keyframe's scan was taken.
        recorded: (K, 3) the demonstration's poses at those times.
        covariances: (K, 3, 3) of the step that leads to each keyframe, along the axes of the frame.
    """

    drive: Demonstration
    keyframes: Keyframes
    times: Array
    recorded: Array
    covariances: Array

    @classmethod
    def of(cls, drive: Demonstration) -> "Lesson | None":
        """Choose the keyframes, at the poses that were recorded. Give None if there are no scans."""
        if drive.scans:
            times, scans = (
                np.array([each.time for each in drive.scans]),
                [each.points for each in drive.scans],
            )
        elif drive.points is not None:
            times, scans = drive.time, list(drive.points)
        else:
            return None
        poses = poses_at(times, drive.time, drive.pose)
        chosen = _spaced(poses)
        links = np.column_stack([np.arange(len(chosen) - 1), np.arange(1, len(chosen))])
        keyframes = Keyframes.of(poses[chosen], [surfaces_of(scans[i]) for i in chosen], links)
        return cls(drive, keyframes, times[chosen], poses[chosen], np.tile(_STEP_FLOOR, (len(chosen), 1, 1)))

    def sight(self, index: int) -> Sight:
        """Give one keyframe's scan, ready for matching."""
        points = self.keyframes.scan(index)[:, :2].astype(float)
        return Sight(points, points, self.drive.lidar.view if self.drive.lidar else None)

    def straightened(self) -> "Lesson":
        """Give the lesson with each step between keyframes corrected by the scans, and without passers-by."""
        keyframes, covariances = replace(self.keyframes, poses=self.recorded.copy()), self.covariances.copy()
        estimate = PoseFilter(as_pose(self.recorded[0]))
        for index, (x, y, yaw) in enumerate(relative(self.recorded[:-1], self.recorded[1:]).tolist(), 1):
            estimate.move((x, y, yaw))
            local = LocalMap.of(keyframes, np.maximum(index - _MATCHED_BACK, 0))
            observe(estimate, local, self.sight(index), widely=True)
            keyframes.poses[index] = estimate.pose
            covariances[index] += estimate.covariance[:3, :3]
            estimate.pin()
        return replace(self, keyframes=without_passers_by(keyframes), covariances=covariances)

    def moved(self, poses: Array, frame: str) -> Demonstration:
        """Give the demonstration bent so that it passes through new (K, 3) `poses` of its keyframes."""
        rows = poses_at(self.drive.time, self.drive.time, self.drive.pose)
        # Progress is counted in motion and not in time, so that a robot at rest stays at rest.
        motion = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(rows, axis=0), axis=1) + 1e-9)]
        place = np.interp(motion, np.interp(self.times, self.drive.time, motion), np.arange(len(poses)))
        before = place.astype(int)
        after, share = np.minimum(before + 1, len(poses) - 1), (place - before)[:, None]
        early, late = (compose(poses[k], relative(self.recorded[k], rows)) for k in (before, after))
        return replace(self.drive, pose=early + share * (late - early), frame=frame)


def _spaced(poses: Array) -> list[int]:
    """Choose poses that are a keyframe's spacing apart, and the last, where a dock may be."""
    rows, chosen = poses.tolist(), [0]
    for index, (x, y, yaw) in enumerate(rows):
        last = rows[chosen[-1]]
        if (x - last[0]) ** 2 + (y - last[1]) ** 2 >= _KEYFRAME_M**2 or abs(yaw - last[2]) >= _KEYFRAME_RAD:
            chosen.append(index)
    return chosen if chosen[-1] == len(rows) - 1 else [*chosen, len(rows) - 1]
