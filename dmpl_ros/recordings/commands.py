"""Which topic holds the teacher's commands, and how the base responded to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from dmpl_ros.demonstration import IDLE_SPEED, IDLE_TURN_RATE, SAMPLE_PERIOD, Response
from dmpl_ros.geometry import Array, as_velocity
from dmpl_ros.recordings.motion import held_commands, weighted_median
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.track import Track

_IDLE = np.array([IDLE_SPEED, IDLE_SPEED, IDLE_TURN_RATE])
_LAGS = np.arange(0.0, 1.01, 0.02)
_USUAL_LAG = 0.2
_MOST_ROWS = 6000
_LEAST_ROWS = 10
# Outside these, the base is held back by a cap or takes other units, and scaling commands would be unsafe.
_GAINS = (0.5, 1.5)
_RESPONSE_ROWS = 6
_SHARE_OFF = 0.15


class Commands(NamedTuple):
    """One topic's commands at each row.

    Attributes:
        velocity: (N, 3) the vx, vy and w that were asked for; NaN for what the topic does not say.
        steering: (N,) the steering angle, if the topic gives one.
        share: How much of the drive they explain.
    """

    stream: Stream
    velocity: Array
    steering: Array | None
    response: Response
    share: float


def choose_commands(rows: Rows, track: Track, candidates: Sequence[Stream], note: Note) -> Commands | None:
    """Give the commands that the motion bears out best."""
    moving = (np.abs(rows.velocity) > 2 * _IDLE).any(axis=1) & rows.learnable
    if not candidates or not moving.any():
        return None

    def merit(each: Commands) -> float:
        # Measured velocities are Twists too, and match the motion even better than the commands do.
        named = any(word in each.stream.topic for word in ("cmd", "command", "teleop"))
        return each.share + 0.5 * (named and each.share > 0.1)

    best = max((_matched(stream, rows, track, moving) for stream in candidates), key=merit)
    if best.share < 0.9:
        found = f"the motion does not match {best.stream.topic} for {1 - best.share:.0%} of the drive"
        note(found, "learned the motion")
    return best


def _matched(stream: Stream, rows: Rows, track: Track, moving: Array) -> Commands:
    times, values = track.time_of(stream, by_stamp=False), stream.values
    values = np.where(np.abs(values) < 1e3, values, np.nan)
    moments = SAMPLE_PERIOD * np.array([0.125, 0.375, 0.625, 0.875])
    held = np.mean([held_commands(rows.time + each, times, values) for each in moments], axis=0)
    velocity, steering = held[:, :3], np.nan_to_num(held[:, 3]) if np.isfinite(held[:, 3]).any() else None
    # The controller's own driving says nothing about how the base follows the teacher.
    asked = np.where(rows.learnable[:, None], velocity, np.nan)
    response = base_response(asked, rows.velocity, steering)
    expected = asked * response.gains
    # Every base smooths a stick's jitter away. Only what is large beside the whole drive counts.
    allowed = _IDLE + _SHARE_OFF * np.abs(rows.velocity[moving]).max(axis=0)
    recent = {"size": 2 * _RESPONSE_ROWS + 1, "axis": 0, "origin": _RESPONSE_ROWS - 2}
    low, high = (each(np.nan_to_num(expected), **recent) for each in (minimum_filter1d, maximum_filter1d))
    matches = (low - allowed <= rows.velocity) & (rows.velocity <= high + allowed)
    matches |= np.isnan(expected).all(axis=0) | (False, True, False) & (expected == 0)
    share = (matches.all(axis=1) & np.isfinite(expected).any(axis=1))[moving].mean()
    return Commands(stream, velocity, steering, response, float(share))


def base_response(commands: Array, motion: Array, steering: Array | None = None) -> Response:
    """Fit a gain for each of vx, vy and w, and one first-order lag, to (N, 3) commands and motion."""
    first = max(int((np.abs(motion) > _IDLE).any(axis=1).argmax()) - _LEAST_ROWS, 0)
    used = slice(first, first + _MOST_ROWS)
    known, commands, motion = np.isfinite(commands[used]), np.nan_to_num(commands[used]), motion[used]

    def gains_at(lag: float) -> Array:
        lagged = _lagged(commands, lag) * known
        found = np.array([_gain(lagged[:, i], motion[:, i], _IDLE[i]) for i in range(3)])
        return np.where((_GAINS[0] <= found) & (found <= _GAINS[1]), found, 1.0)

    # Misses are capped, so that a ramp at the base's acceleration limit does not pass for a long lag.
    gains, cap = gains_at(_USUAL_LAG), 5 * _IDLE
    telling = known & commands.any(axis=0)
    misses = np.array(
        [
            (np.minimum(np.abs(gains * _lagged(commands, lag) - motion) / cap, 1) * telling).sum()
            for lag in _LAGS
        ]
    )
    lag = float(_LAGS[misses.argmin()]) if misses.min() < misses[-1] - 2 else None
    wheelbase = None
    if steering is not None:
        swing = motion[:, 0] * _lagged(np.tan(steering[used, None]), _USUAL_LAG)[:, 0]
        per_metre = _gain(swing, motion[:, 2], IDLE_SPEED)
        wheelbase = 1 / per_metre if 0.1 < per_metre < 20 else None
    return Response(as_velocity(gains_at(_USUAL_LAG if lag is None else lag).tolist()), lag, wheelbase)


def _gain(asked: Array, motion: Array, idle: float) -> float:
    """Give the usual ratio of `motion` to `asked`, trusting steady motion most; NaN if nothing shows it."""
    asked, motion = uniform_filter1d(asked, 5), uniform_filter1d(motion, 5)
    telling = (np.abs(asked) > 5 * idle) & (asked * motion > 0) & (np.abs(motion) > idle)
    if telling.sum() < _LEAST_ROWS:
        return np.nan
    size = np.abs(motion[telling])
    change = maximum_filter1d(np.abs(np.gradient(asked)) + np.abs(np.gradient(motion)), 5)[telling]
    ratios, weights = motion[telling] / asked[telling], 1 / (0.01 + (change + idle / 5) / size) ** 2
    usual = weighted_median(ratios, weights)
    # A base at its top speed falls short for another reason, which slower steady stretches give away.
    slower = (size < 0.8 * size.max()) & (change < 0.01 * size)
    uncapped = weighted_median(ratios[slower], weights[slower]) if slower.sum() >= _LEAST_ROWS else usual
    return uncapped if uncapped > 1.15 * usual else usual


def _lagged(commands: Array, lag: float) -> Array:
    """Pass each column through a first-order lag whose mean delay is `lag` seconds."""
    kept = lag / (lag + SAMPLE_PERIOD)
    weights = (1 - kept) * kept ** np.arange(1 + round(8 * lag / SAMPLE_PERIOD))
    changes = commands - commands[0]
    return commands[0] + np.column_stack([np.convolve(each, weights)[: len(each)] for each in changes.T])
