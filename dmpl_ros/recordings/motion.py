"""The arithmetic of a series of poses that several stages of reading share."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dmpl_ros.geometry import Array, Pose, wrap


def spans(labels: Array) -> list[slice]:
    """Give the stretches over which `labels` stay the same."""
    edges = [0, *(np.diff(labels).nonzero()[0] + 1).tolist(), len(labels)]
    return [slice(start, end) for start, end in pairwise(edges) if end > start]


def body_steps(pose: Array) -> Array:
    """Give (N - 1, 3) how far the base goes forwards, left and round on the arc to each next pose."""
    change = np.diff(pose, axis=0)
    turn = wrap(change[:, 2])
    arc = (change[:, 0] + 1j * change[:, 1]) / _chord(pose[:-1, 2], turn)
    return np.column_stack([arc.real, arc.imag, turn])


def dead_reckoned(start: Pose, steps: Array) -> Array:
    """Give the poses that `body_steps` lead through."""
    yaw = start[2] + np.append(0.0, steps[:, 2].cumsum())
    moves = (steps[:, 0] + 1j * steps[:, 1]) * _chord(yaw[:-1], steps[:, 2])
    place = complex(*start[:2]) + np.append(0.0, moves.cumsum())
    return np.column_stack([place.real, place.imag, yaw])


def _chord(yaw: Array, turn: Array) -> Array:
    """Give the chord of an arc of unit length, as a complex number."""
    return np.exp(1j * (yaw + turn / 2)) * np.sinc(turn / (2 * np.pi))


def held_commands(times: Array, command_times: Array, commands: Array) -> Array:
    """Give the last command at each of `times`; NaN before the first."""
    padded = np.concatenate([np.full((1, commands.shape[1]), np.nan), commands])
    return padded[np.searchsorted(command_times, times + 1e-6, side="right")]


def weighted_median(values: Array, weights: Array) -> float:
    """Give the value that has half of the weight on either side."""
    order = values.argsort()
    total = weights[order].cumsum()
    return float(values[order][np.searchsorted(total, total[-1] / 2)])


def averaged_along(distance: Array, known: Array, values: Array, metres: float) -> Array:
    """Smooth (M, D) `values` at the distances `known` over `metres`, and give them at each `distance`."""
    grid = np.linspace(0, distance[-1], min(int(distance[-1] / 0.05), 4 * len(distance)) + 2)
    width = metres / max(grid[1], 0.05)
    spread = (gaussian_filter1d(np.interp(grid, known, each), width, mode="nearest") for each in values.T)
    return np.column_stack([np.interp(distance, grid, each) for each in spread])
