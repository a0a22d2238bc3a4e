"""How far odometry's drift will take a robot from a route that has nothing else to go by."""

import numpy as np

from dmpl_ros.geometry import IDENTITY, Array, relative
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.odometry import Odometer

_DAYS = 100
_MOST_STEPS = 300


def drift_distance(route: Array, robot: RobotSettings) -> float:
    """Give the metres from (N, 3) `route` that the robot stays within on 19 days of 20, from an exact start.

    The robot's own bias was the same in the lesson, so only the difference between two days counts.
    """
    poses = route[np.unique(np.linspace(0, len(route) - 1, _MOST_STEPS).astype(int))]
    steps = relative(poses[:-1], poses[1:]).tolist()
    paths = np.empty((_DAYS, len(steps), 3))
    for day, path in enumerate(paths):
        odometer, pose = Odometer(robot, day), IDENTITY
        for row, step in enumerate(steps):
            path[row] = pose = odometer.advance(pose, *step)
    apart = np.linalg.norm((paths - np.roll(paths, 1, axis=0))[..., :2], axis=2)
    return float(np.percentile(apart.max(axis=1), 95))
