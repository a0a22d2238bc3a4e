"""Fitting a curve on evenly spaced rows to noisy values, as smoothly as they allow.

The curve minimises the squared misses, each in units of its noise, plus a penalty on acceleration. The
penalty's weight is then set again from the acceleration that was found, so that it grows where the rate is
steady and shrinks where the rate really changes. A long creep is thus averaged over many seconds while a
short reverse stays sharp. This is iteratively reweighted trend filtering.
"""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.geometry import Array

_ROUNDS = 6
_SETTLING_ROUNDS = 5
# What bending for one row costs, in squared misses. Below about 0.3 the curve begins to follow the noise.
_PENALTY = 0.6
# Acceleration is averaged over this many rows, so that a ramp does not become a staircase.
_CHANGE_ROWS = 1.5
# In m/s^2: what the first round expects everywhere, and what is always allowed.
_FIRST_ACCELERATION = 0.3
_LEAST_ACCELERATION = 0.001
# The largest weight, as a multiple of the values' own, that double precision can still solve for.
_RIGID = 1e7
# Slower than this, in m/s, is rest. So is a move that is shorter than `_LEAST_MOVE` times the noise.
_SLOWEST = 0.008
_LEAST_MOVE = 2.0
_COASTING_ROWS = 4
# How much of a change in the commands is expected to show as acceleration.
_TRUST = 0.15
# What moving for one row costs, in squared misses, at any speed well above `_DRAG_SPEED`.
_DRAG = 0.8
_DRAG_SPEED = 0.015


class Trend:
    """Values at `times` with their noise, to be fitted at `rows`, which span those times.

    Values are in metres. An angle is first multiplied by a length.
    """

    def __init__(self, rows: Array, times: Array, values: Array, noise: Array) -> None:
        place = (times - rows[0]) / SAMPLE_PERIOD
        before = place.astype(int).clip(0, len(rows) - 2)
        # Only the misses from a first guess are solved for, which keeps far from the origin exact.
        self._guess = np.interp(rows, times, values)
        self._noise = np.interp(rows, times, noise)
        share, misses = place - before, values - np.interp(times, rows, self._guess)

        def summed(to_before: Array, to_after: Array) -> Array:
            ends = (before, to_before), (before + 1, to_after)
            return np.sum([np.bincount(at, part / noise**2, len(rows)) for at, part in ends], axis=0)

        self._pull = summed((1 - share) * misses, share * misses)
        self._bands = np.zeros((3, len(rows)))
        self._bands[0] = summed((1 - share) ** 2, share**2) + 1e-3
        self._bands[1] = summed(share * (1 - share), 0 * share)
        self._measured = np.bincount(before, minlength=len(rows) - 1) > 0
        self._change_rows = max(_CHANGE_ROWS, float(np.median(np.diff(place))))
        self._stiffest = _RIGID * float(self._bands[0].max())
        self._bending = _weight(np.full(len(rows) - 2, _FIRST_ACCELERATION**2))

    def solve(self, stretching: Array, bending: Array) -> Array:
        """Give the curve, with these weights on the squares of its first and second differences."""
        bands, pull = self._bands.copy(), self._pull.copy()
        for weights, stencil in ((stretching, (-1, 1)), (bending, (1, -2, 1))):
            weights = np.minimum(weights, self._stiffest)
            force = weights * np.diff(self._guess, len(stencil) - 1)
            for i, first in enumerate(stencil):
                pull[i : i + len(weights)] -= first * force
                for j, second in enumerate(stencil[i:]):
                    bands[j, i : i + len(weights)] += first * second * weights
        return self._guess + solveh_banded(bands, pull, lower=True, check_finite=False)

    def adapted(self, commands: Array) -> Array:
        """Give the curve that bends only where the values show that it must.

        Args:
            commands: (N,) the rate that was asked for at each row, or NaN. It may bend where they change.
        """
        changes = np.nan_to_num(np.diff(commands[:-1]) / SAMPLE_PERIOD).clip(-10, 10) ** 2
        self._expected = _TRUST * np.convolve(changes, (0.4, 0.3, 0.2, 0.1))[: len(changes)]
        released = commands[:-1] == 0
        self._unasked = minimum_filter1d(released, _COASTING_ROWS, origin=(_COASTING_ROWS - 1) // 2)
        for _ in range(_ROUNDS):
            curve = self._refit(np.zeros(len(released)))
        return curve

    def with_rests(self, curve: Array, may_rest: Array, least_move: float = 0.0) -> Array:
        """Refit the `adapted` curve to be exactly level wherever its movement may be only noise.

        Args:
            may_rest: (N - 1,) the steps between rows in which a rest is possible.
            least_move: A shorter move is the sensor straying, however little noise there is.
        """
        resting, noise = np.zeros(len(may_rest), bool), self._noise[1:]
        least = np.maximum(_LEAST_MOVE * noise, least_move)
        for _ in range(_SETTLING_ROUNDS):
            steps = np.diff(curve)
            way = np.sign(steps) * (np.abs(steps) > SAMPLE_PERIOD * np.minimum(_SLOWEST, 4 * noise))
            kind = way + 3 * may_rest
            move = np.cumsum(np.diff(kind, prepend=kind[0]) != 0)
            slight = np.abs(np.bincount(move, steps))[move] < least
            coasted = self._unasked & (_still_to_go(np.abs(steps), self._unasked) < _LEAST_MOVE * noise)
            resting |= may_rest & ((way == 0) | slight | coasted)
            # Smoothing smears a stop out. Making slow movement costly sharpens it again.
            drag = (may_rest & self._measured) * _DRAG / (steps**2 + (_DRAG_SPEED * SAMPLE_PERIOD) ** 2)
            curve = self._refit(np.where(resting, np.inf, drag))
        return curve[0] + np.append(0.0, np.where(resting, 0.0, np.diff(curve)).cumsum())

    def _refit(self, stretching: Array) -> Array:
        curve = self.solve(stretching, self._bending)
        squares = (np.diff(curve, 2) / SAMPLE_PERIOD**2) ** 2
        self._bending = _weight(
            gaussian_filter1d(squares, self._change_rows, mode="nearest") + self._expected
        )
        return curve


def _weight(squared_acceleration: Array) -> Array:
    return _PENALTY / SAMPLE_PERIOD**4 / (squared_acceleration + _LEAST_ACCELERATION**2)


def _still_to_go(lengths: Array, within: Array) -> Array:
    """Give the sum of `lengths` from each step to the end of its stretch of steps `within`."""
    total, ends = np.append(0.0, lengths.cumsum()), np.append(~within, True).nonzero()[0]
    return total[ends[np.searchsorted(ends, np.arange(len(lengths)))]] - total[:-1]
