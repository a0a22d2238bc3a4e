"""The limits that a teacher showed: how fast they drove, and how hard they sped up and braked."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.geometry import Array, relative
from dmpl_ros.motion.limits import Limits

# A straight drive shows no turning, and one that is already under way no acceleration. The robot
# still has to steer and to get going.
_LEAST_TURN_RATE = 0.3
_LONGEST_RAMP = 1.0
_GENTLE_ACCELERATION = 1.0
# Where no braking was shown, only that of the weakest bases is counted on, in m/s^2 and rad/s^2.
WEAKEST_BRAKING, _WEAKEST_TURN_BRAKING = 0.25, 0.5
_RELIED_ON = 0.9
# A change of speed shows something if it is this share of the top speed, and this many times the noise.
_REAL_CHANGE, _NOISE_MARGIN = 0.3, 5.0
# A change of this many m/s is real at any speed. A car on a motorway never sheds a third of its own.
_LARGE_CHANGE = 2.0
_LEFT_BY_SMOOTHING = 0.5
_WINDOWS = (2, 3, 4, 6, 9, 13, 20, 30, 45, 70)
_LAG = 2


def demonstrated_limits(drives: Sequence[Demonstration]) -> Limits:
    """Give the extremes that were held for longer than a spike."""
    low, high, turn_rate, top_speed = 0.0, 0.0, _LEAST_TURN_RATE, 0.0
    for each in drives:
        vx, vy, w = each.velocity.T
        low, high = min(low, -peak(-vx)), max(high, peak(vx))
        turn_rate, top_speed = max(turn_rate, peak(np.abs(w))), max(top_speed, peak(np.hypot(vx, vy)))
    # A keyboard command is a step; the poses show how quickly the robot really followed it.
    twitches = np.concatenate([_accelerations(each) for each in drives])
    twitch, turn_twitch = np.percentile(twitches, 99.8, axis=0) if len(twitches) else (0.0, 0.0)
    speeding, braking = np.max(
        [_hardest_changes(each, each.pose[:, :2], top_speed, each.noise[0]) for each in drives], 0
    )
    turn_braking = max(
        _hardest_changes(each, np.unwrap(each.pose[:, 2:], axis=0), turn_rate, each.noise[1])[1]
        for each in drives
    )
    if steady := max(speeding, braking):
        acceleration = min(max(twitch, steady), 2 * steady)
    else:
        acceleration = min(max(top_speed / _LONGEST_RAMP, 0.05), _GENTLE_ACCELERATION)
    turn_acceleration = max(turn_twitch, turn_rate / _LONGEST_RAMP)
    braking = _RELIED_ON * braking or min(WEAKEST_BRAKING, acceleration)
    turn_braking = max(_RELIED_ON * turn_braking, min(_WEAKEST_TURN_BRAKING, turn_acceleration))
    return Limits(*map(float, (low, high, turn_rate, acceleration, turn_acceleration, braking, turn_braking)))


def peak(values: Array) -> float:
    """Give the largest of (N,) `values` that lasts for longer than a spike."""
    return float(median_filter(values, 5, mode="mirror").max())


def _accelerations(drive: Demonstration) -> Array:
    pose = np.column_stack([drive.pose[:, :2], np.unwrap(drive.pose[:, 2])])
    rates = relative(pose[:-1], pose[1:]) / np.diff(drive.time)[:, None]
    changes = np.abs((rates := median_filter(rates, (5, 1), mode="mirror"))[_LAG:] - rates[:-_LAG])
    return np.column_stack([changes[:, :2].max(axis=1), changes[:, 2]]) / (_LAG * SAMPLE_PERIOD)


def _hardest_changes(
    drive: Demonstration, places: Array, top_speed: float, smoothed: float
) -> tuple[float, float]:
    """Give the hardest speeding up and braking that (N, D) `places` prove, or zero for none.

    The change in mean speed from one window of time to the next is an average of the true
    acceleration, so it cannot exceed what the base did. Noise could add to it, and is taken off.
    So is some of the noise that was `smoothed` away, since smoothing can make a steady change a sudden one.
    """
    if len(places) <= 2 * _WINDOWS[0]:
        return 0.0, 0.0
    # A third difference holds 20 times the variance of the noise, and next to nothing of the motion.
    jitter = np.abs(np.diff(places, 3, axis=0))[drive.moving[3:]]
    noise = float(np.median(jitter, axis=0).max()) / (0.6745 * math.sqrt(20)) if len(jitter) else 0.0
    noise = max(noise, _LEFT_BY_SMOOTHING * smoothed)
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    # Across a dropout or a glitch, the poses prove nothing.
    glitch = steps > 1.5 * top_speed * SAMPLE_PERIOD + 2 * _NOISE_MARGIN * noise
    breaks = np.append(0, np.cumsum(glitch | (np.diff(drive.time) > 1.5 * SAMPLE_PERIOD)))
    hardest = [0.0, 0.0]
    for rows in (each for each in _WINDOWS if 2 * each < len(places)):
        span = rows * SAMPLE_PERIOD
        chords = np.linalg.norm(places[rows:] - places[:-rows], axis=1)
        # On a bend a chord is shorter than the path, and noise makes the sum of the steps longer.
        paths = (along := np.append(0.0, steps.cumsum()))[rows:] - along[:-rows]
        whole = breaks[2 * rows :] == breaks[: -2 * rows]
        for which, sign in enumerate((1, -1)):
            change = np.minimum(*(sign * (each[rows:] - each[:-rows]) for each in (chords, paths)))[whole]
            proven = (change.max(initial=0.0) - _NOISE_MARGIN * math.sqrt(6) * noise) / span
            if proven > min(_REAL_CHANGE * top_speed, _LARGE_CHANGE):
                hardest[which] = max(hardest[which], proven / span)
    return hardest[0], hardest[1]
