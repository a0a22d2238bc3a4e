"""How noisy a series of poses is, told from the poses alone."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from dmpl_ros.geometry import Array

_MEDIAN_TO_DEVIATION = 1.4826
_WINDOW = 41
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
    # Windows that overlap by three quarters are fine enough, and ten times as quick as one for every value.
    size = min(_WINDOW, len(rough))
    windows = np.lib.stride_tricks.sliding_window_view(rough, size)[:: _WINDOW // 4]
    middles = np.arange(len(windows)) * (_WINDOW // 4) + size / 2 + 1
    levels = _MEDIAN_TO_DEVIATION * median_filter(np.median(windows, axis=1), 3, mode="nearest")
    return np.interp(np.arange(len(time)), middles, np.maximum(levels, np.median(levels)))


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
