"""Refusing motion that no ground robot makes, which comes from a file in the wrong units."""

import numpy as np
from scipy.ndimage import median_filter

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array

_FASTEST = 90.0
_BRISK = 4.0
_MOST_GRIP = 15.0
_RAMP_ROWS = 3


def require_ground_speeds(velocity: Array, units_assumed: bool, commands: Array | None = None) -> None:
    """Refuse (N, 3) velocities that are too fast for any robot.

    A slow robot in centimetres has a car's speed. So if the file names no unit, its motion must also be
    within what tyres can grip, and of the same size as its `commands`.
    """
    speed = median_filter(np.hypot(velocity[:, 0], velocity[:, 1]), 5, mode="mirror")
    top, sign = float(speed.max()), ""
    if top > _FASTEST:
        sign = "which no ground robot does"
    elif units_assumed and top > _BRISK:
        ramps = np.abs(speed[_RAMP_ROWS:] - speed[:-_RAMP_ROWS]) / (_RAMP_ROWS * SAMPLE_PERIOD)
        cornering = median_filter(speed * np.abs(velocity[:, 2]), 11, mode="mirror") / 1.5
        asked = 0.0 if commands is None else float(np.nan_to_num(np.abs(commands[:, 0])).max())
        if 0 < asked < top / 20:
            sign = f"although it is never told to go over {asked:.3g} m/s"
        elif max(ramps.max(initial=0), cornering.max()) > _MOST_GRIP:
            sign = "and speeds up, brakes or turns harder than tyres allow"
    if sign:
        guesses = f"millimetres ({top / 1000:.2g} m/s) or centimetres ({top / 100:.2g} m/s)"
        remedy = "Name the unit of x and y in the header, as in `x (mm)`, `x (cm)` or `x (m)`"
        raise RecordingError(
            f"the robot reaches {top:,.0f} m/s, {sign}. The positions are probably in {guesses}. "
            + (remedy if units_assumed else "Check the units of position and time")
        )
