"""Wheel odometry that drifts as a real robot's does."""

import math

import numpy as np

from dmpl_ros.compiled import along_arc
from dmpl_ros.geometry import Pose
from dmpl_ros.settings.simulation import RobotSettings

# Standard deviations of the share by which distances are off, the radians gained in a metre, and the share
# by which turns are off. A robot has one such bias of its own, and another that differs from day to day.
BIAS_SPREAD = (0.01, 0.002, 0.01)
# In radians for each root metre.
HEADING_NOISE = 0.004


class Odometer:
    """Turns true motion into the motion that is reported. `seed` picks the day."""

    def __init__(self, settings: RobotSettings, seed: int) -> None:
        self._rng = np.random.default_rng([seed, 1])
        own = np.random.default_rng([settings.serial_number, 2]).normal(0, BIAS_SPREAD)
        bias = settings.random_drift * (own + self._rng.normal(0, BIAS_SPREAD))
        self._stretch, self._veer, self._overturn = (
            bias + settings.odometry_drift * np.array([1, 1, 0])
        ).tolist()
        self._noise = settings.random_drift * HEADING_NOISE

    def advance(self, pose: Pose, forward: float, left: float, turn: float) -> Pose:
        """Give the reported pose after a true step."""
        distance = math.hypot(forward, left)
        turn += (
            self._overturn * turn + self._veer * distance + self._rng.normal(0, self._noise * distance**0.5)
        )
        return along_arc(*pose, forward * (1 + self._stretch), left * (1 + self._stretch), turn)
