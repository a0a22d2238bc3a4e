"""A Kalman filter that carries a pose forward by odometry, and learns how that odometry errs."""

import math

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.localisation.matching import Match, inverse

# The biases: the share by which distances are off, the radians turned in each metre, and the share by which
# turns are off. These are their standard deviations at first, and how far they wander in a metre.
_BIAS_SPREAD = (0.03, 0.015, 0.03)
_BIAS_WANDER = (3e-4, 1e-4, 5e-4)
# Random error in metres and in radians for each root metre: at first, and at least.
_FIRST_NOISE = (0.02, 0.02)
_LEAST_NOISE = (0.008, 0.005)
_NOISE_MEMORY = 0.85
_METRES_PER_RADIAN = 0.5
# A correction of this many standard deviations is a slip or a bump, and teaches nothing about the biases.
_SLIP_SIGMAS = 5.0


class PoseFilter:
    """The estimate of a pose, and of three biases of the odometry.

    Attributes:
        covariance: (6, 6) of x, y, yaw and the biases.
    """

    def __init__(self, pose: Pose, spread: Pose = (0.0, 0.0, 0.0)) -> None:
        self._state = np.array([*pose, 0.0, 0.0, 0.0])
        self.covariance = np.diag(np.square([*spread, *_BIAS_SPREAD]))
        self._noise = np.square(_FIRST_NOISE)
        # The travel since the noise was last estimated, and the sum of the corrections made on the way.
        self._window = np.zeros(4)

    @property
    def pose(self) -> Pose:
        """The present estimate."""
        x, y, yaw = self._state[:3].tolist()
        return x, y, yaw

    @property
    def uncertainty(self) -> float:
        """The standard deviation of the position, in metres."""
        return math.sqrt(self.covariance.item(0, 0) + self.covariance.item(1, 1))

    def move(self, step: Pose) -> None:
        """Follow a step that odometry measured, in the base frame at which it began."""
        _predict(self._state, self.covariance, self._noise, self._window, step)

    def is_surprised(self, match: Match) -> bool:
        """Tell whether a match lies further from the estimate than anything but a slip explains."""
        error = np.subtract(match.pose, self.pose)
        return bool(error @ _gain(self.covariance, match.information) @ error > _SLIP_SIGMAS**2)

    def correct(self, match: Match) -> None:
        """Take in what a scan says."""
        _update(self._state, self.covariance, self._noise, self._window, match.pose, match.information)

    def pin(self) -> None:
        """Take the present pose as exact, so that the covariance becomes that of the motion from here."""
        self.covariance[:3], self.covariance[:, :3] = 0.0, 0.0


@inlined
def _sandwiched(outer: Array, inner: Array, i: int, j: int) -> float:
    """Give one entry of outer @ inner @ outer.T. Compiling numba's own `@` takes seconds."""
    total = 0.0
    for k in range(len(inner)):
        for m in range(len(inner)):
            total += outer[i, k] * inner[k, m] * outer[j, m]
    return total


@compiled
def _predict(state: Array, covariance: Array, noise: Array, window: Array, step: Pose) -> None:
    forward, left, turn = step
    distance = math.hypot(forward, left)
    veer = state[4] * forward + state[5] * turn
    cos, sin = math.cos(state[2] + veer / 2), math.sin(state[2] + veer / 2)
    dx, dy = cos * forward - sin * left, sin * forward + cos * left
    state[0] += (1 + state[3]) * dx
    state[1] += (1 + state[3]) * dy
    state[2] += turn + veer
    jacobian, before = np.zeros((6, 6)), covariance.copy()
    for i in range(6):
        jacobian[i, i] = 1.0
    jacobian[0, 2], jacobian[0, 3], jacobian[0, 4] = -dy, dx, -dy * forward / 2
    jacobian[1, 2], jacobian[1, 3], jacobian[1, 4] = dx, dy, dx * forward / 2
    jacobian[2, 4], jacobian[2, 5] = forward, turn
    travel = distance + _METRES_PER_RADIAN * abs(turn)
    window[0] += travel
    for i in range(6):
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = _sandwiched(jacobian, before, i, j)
        # A little is added even at rest, so that the estimate never stops listening to the scans.
        covariance[i, i] += noise[i // 2] * (travel + 1e-3) if i < 3 else _BIAS_WANDER[i - 3] ** 2 * travel


@compiled
def _update(
    state: Array, covariance: Array, noise: Array, window: Array, measured: Pose, information: Array
) -> None:
    error, gain = np.empty((1, 3)), _gain(covariance, information)
    for i in range(3):
        error[0, i] = measured[i] - state[i]
    if _sandwiched(error, gain, 0, 0) > _SLIP_SIGMAS**2:
        for i in range(3):
            for j in range(3):
                covariance[i, j] += error[0, i] * error[0, j]
        gain = _gain(covariance, information)
    before = covariance.copy()
    for i in range(6):
        change = 0.0
        for k in range(9):
            change += before[i, k // 3] * gain[k // 3, k % 3] * error[0, k % 3]
        state[i] += change
        if i < 3:
            window[i + 1] += change
        for j in range(6):
            covariance[i, j] -= _sandwiched(before, gain, i, j)
    if window[0] >= 1:
        for i, square in enumerate(((window[1] ** 2 + window[2] ** 2) / 2, window[3] ** 2)):
            sample = min(square / window[0], 10 * noise[i])
            noise[i] = max(_NOISE_MEMORY * noise[i] + (1 - _NOISE_MEMORY) * sample, _LEAST_NOISE[i] ** 2)
        window[0] = window[1] = window[2] = window[3] = 0.0


@compiled
def _gain(covariance: Array, information: Array) -> Array:
    """Give (P + R)^-1 as (I + R^-1 P)^-1 R^-1, which holds even where the information R^-1 is singular."""
    total, gain = np.zeros((3, 3)), np.zeros((3, 3))
    _add_product(total, information, covariance)
    for i in range(3):
        total[i, i] += 1
    _add_product(gain, inverse(total), information)
    return gain


@inlined
def _add_product(total: Array, left: Array, right: Array) -> None:
    for i in range(3):
        for j in range(3):
            for k in range(3):
                total[i, j] += left[i, k] * right[k, j]
