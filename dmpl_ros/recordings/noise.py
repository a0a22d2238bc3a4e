"""How noisy a series of poses is, told from the poses alone."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from dmpl_ros.geometry import Array
from dmpl_ros.recordings.motion import body_steps

# Positions with more noise than this, in metres, also wander by far more than their noise.
GNSS_NOISE = 0.03
_SHORTEST_SHUFFLE = 0.05
_MEDIAN_TO_DEVIATION = 1.4826
_WINDOW = 41
_BURST_WINDOW = 13
_LEAST_BURST = 0.003
_SLOW_NOISE_PERIOD = 0.2
_MOST_CORRELATED = 3.0


def wobble(time: Array, values: Array, stride: int = 1) -> Array:
    """Give how far each four values, `stride` apart, are from a parabola. White noise keeps its size."""
    count = len(time) - 3 * stride
    if count < 1:
        return np.zeros(1)
    fours = [slice(i * stride, i * stride + count) for i in range(4)]
    weights = [
        1 / np.prod([time[each] - time[other] for other in fours if other is not each], axis=0)
        for each in fours
    ]
    departure = np.sum([weight * values[each] for weight, each in zip(weights, fours, strict=True)], axis=0)
    return np.abs(departure) / np.linalg.norm(weights, axis=0)


def noise_level(time: Array, values: Array, stride: int = 1) -> float:
    """Give the usual standard deviation of the noise in `values`."""
    return _MEDIAN_TO_DEVIATION * float(np.median(wobble(time, values, stride)))


def local_noise(time: Array, values: Array) -> Array:
    """Give the noise at each value. It is more where the series is rougher, as from stamps that jitter."""
    rough = wobble(time, values)
    middles, levels = _window_levels(rough, _WINDOW)
    levels = median_filter(levels, 3, mode="nearest")
    usual = np.interp(np.arange(len(time)), middles, np.maximum(levels, np.median(levels)))
    # Some estimators are noisy only while the robot stands, which may be for less than a second.
    middles, levels = _window_levels(rough, _BURST_WINDOW)
    bursts = np.interp(np.arange(len(time)), middles, maximum_filter1d(levels, 5))
    return np.where(bursts > 4 * usual + _LEAST_BURST, bursts, usual)


def _window_levels(rough: Array, size: int) -> tuple[Array, Array]:
    """Give the middle and the noise of windows that overlap by three quarters."""
    windows = np.lib.stride_tricks.sliding_window_view(rough, min(size, len(rough)))[:: size // 4]
    middles = np.arange(len(windows)) * (size // 4) + windows.shape[1] / 2 + 1
    return middles, _MEDIAN_TO_DEVIATION * np.sort(windows, axis=1)[:, windows.shape[1] // 2]


def sideways_noise(time: Array, pose: Array) -> float:
    """Give the noise across the path. Stamps that jitter and changes of speed show only along it."""
    return noise_level(time, np.append(0.0, body_steps(pose)[:, 1].cumsum()))


def pose_noise(time: Array, pose: Array) -> tuple[float, float]:
    """Give the noise in the positions and in the unwrapped headings."""
    return max(noise_level(time, each) for each in pose.T[:2]), noise_level(time, pose[:, 2])


def least_real_move(time: Array, sideways: Array) -> float:
    """Give the shortest move that is not the sensor straying slowly.

    Args:
        sideways: The distance that the base seems to have gone sideways, which most bases cannot.
    """
    noise, stride = noise_level(time, sideways), max(round(1.0 / float(np.median(np.diff(time)))), 1)
    if noise > GNSS_NOISE:
        return 15 * noise
    return (
        min(5 * noise_level(time, sideways, stride), _SHORTEST_SHUFFLE) if noise > _LEAST_BURST / 4 else 0.0
    )


def timing_noise(time: Array, values: Array) -> Array:
    """Give the noise at each value that comes from wrong stamps, which grows with the speed."""
    if len(time) < 8:
        return np.zeros(len(time))
    speed = np.abs(median_filter(np.gradient(values, time), 5, mode="nearest"))
    # Four values that include a real change of speed say nothing about the stamps.
    steady = minimum_filter1d(speed, 4)[2:-1]
    fast = steady > 0.4 * np.percentile(speed, 99)
    if fast.sum() < 5:
        return np.zeros(len(time))
    rough = wobble(time, values)
    excess = (rough[fast] - 2 * np.median(rough)).clip(0)
    return float(np.percentile(excess / steady[fast], 90)) * maximum_filter1d(speed, 3)


def slow_noise_factor(time: Array, values: Array) -> float:
    """Give how much more noise there is than neighbours show, because it changes slowly."""
    stride = round(_SLOW_NOISE_PERIOD / float(np.median(np.diff(time))))
    fine = noise_level(time, values)
    if stride < 2 or not fine:
        return 1.0
    return float(np.clip((noise_level(time, values, stride) / fine) ** 2, 1.0, _MOST_CORRELATED))
