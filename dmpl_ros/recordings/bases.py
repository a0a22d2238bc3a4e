"""Telling the kind of base from its drives."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from dmpl_ros.demonstration import IDLE_SPEED, SAMPLE_PERIOD, Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.motion import averaged_along, body_steps, spans, weighted_median
from dmpl_ros.recordings.noise import GNSS_NOISE
from dmpl_ros.recordings.problems import Note

_BIASED, _WRONG_YAW = 0.12, 0.6
_LEAST_SIDESTEP = 0.1
_LEAST_SIDESTEP_ROWS = 5
_TIGHTEST_CAR = 0.3
_CHORD = 0.3


def base_kind(demonstrations: Sequence[Demonstration], motion: str = "auto") -> str:
    """Give `differential`, `omni` or `ackermann`. Any `motion` but `auto` is given back as it is."""
    if motion != "auto":
        return motion
    if any(each.vy is not None for each in demonstrations):
        return "omni"
    if any(each.steering is not None for each in demonstrations):
        return "ackermann"
    actions = [uniform_filter1d(each.action, 5, axis=0) for each in demonstrations]
    like_a_car = any(map(_shunts, actions)) and not any(map(_pivots, actions))
    return "ackermann" if like_a_car else "differential"


def on_one_base(demonstrations: Sequence[Demonstration]) -> list[Demonstration]:
    """If the base moves sideways in one drive, say that it did not in the others."""
    omni = any(each.vy is not None for each in demonstrations)
    return [
        replace(each, vy=np.zeros(len(each.time))) if omni and each.vy is None else each
        for each in demonstrations
    ]


def is_omni(velocity: Array, noise: float, motion: str, note: Note, commands: Array | None = None) -> bool:
    """Tell whether (N, 3) velocities show a base that moves sideways on purpose, unless `motion` says.

    Args:
        noise: The metres of noise in the positions that they came from.
        commands: (N, 3) commands that the motion bears out; NaN for what they do not say.
    """
    if motion == "omni":
        return True
    if commands is not None and np.isfinite(commands[:, 1]).any():
        asked = np.abs(commands[:, 1]) > IDLE_SPEED
        sideways = (np.sign(commands[asked, 1]) * velocity[asked, 1]).sum() * SAMPLE_PERIOD
        if sideways > _LEAST_SIDESTEP / 2 and motion == "auto":
            return True
    slip, share = _usual_slip(velocity)
    if abs(slip) > _WRONG_YAW and share > 0.9 and np.ptp(velocity[:, 2].cumsum()) * SAMPLE_PERIOD > 1.0:
        raise RecordingError(
            f"the heading is {abs(np.degrees(slip)):.0f} degrees off the line of travel through every turn,"
            " so the yaw is probably that of another frame. If the robot moves sideways, use --motion omni"
        )
    sidesteps = abs(slip) > _WRONG_YAW or _sidesteps(velocity, slip, noise)
    if sidesteps and motion != "auto":
        note("the robot moves sideways", f"that motion is not learned, because --motion is {motion}")
    elif sidesteps and commands is not None:
        remedy = "took the base to be omnidirectional; if it only slid, use --motion differential"
        note("the robot moves sideways, although its commands never ask it to", remedy)
    return sidesteps and motion == "auto"


def facing_forwards(pose: Array, velocity: Array, noise: float, note: Note) -> tuple[Array, Array]:
    """Give poses and velocities for a base that cannot move sideways.

    A heading that is biased, or positions that wander as a GNSS's do, get the heading of the path.
    """
    slip, speed, w = _usual_slip(velocity)[0], velocity[:, 0], velocity[:, 2]
    if biased := _BIASED < abs(slip) <= _WRONG_YAW:
        found = f"the heading is usually {abs(np.degrees(slip)):.0f} degrees off the line of travel"
        note(found, "turned it onto that line")
    if biased or noise > GNSS_NOISE:
        turn = _slip_along(pose, speed)
        pose = np.column_stack([pose[:, :2], pose[:, 2] + turn])
        speed = np.sign(speed) * np.hypot(speed, velocity[:, 1])
        w = w + np.diff(turn, append=turn[-1]) / SAMPLE_PERIOD
    return pose, np.column_stack([speed, np.zeros(len(speed)), w])


def _slip_along(pose: Array, speed: Array) -> Array:
    """Give the angle from the heading to the line of travel at each row, averaged along the path."""
    steps = body_steps(pose)[:, :2] * np.sign(speed[:-1, None])
    # A jump in the poses is no travel.
    steps[np.hypot(*steps.T) > 0.1 + 2 * SAMPLE_PERIOD * np.abs(speed).max()] = 0.0
    lengths = np.hypot(*steps.T)
    distance, moved = np.append(0.0, lengths.cumsum()), lengths > 0
    if not moved.any():
        return np.zeros(len(pose))
    ways = steps[moved] / lengths[moved, None]
    forwards, left = averaged_along(distance, (distance[1:] - lengths / 2)[moved], ways, _CHORD).T
    return np.unwrap(np.arctan2(left, forwards))


def _usual_slip(velocity: Array) -> tuple[float, float]:
    """Give the usual angle from the heading to the line of travel, and the share of the way near it."""
    vx, vy, w = velocity.T
    speed = np.hypot(vx, vy)
    # In a sharp turn, a pose that is not over the axle moves sideways on any base.
    weights = speed * (np.abs(w) < 2 * speed)
    if weights.sum() * SAMPLE_PERIOD < _CHORD:
        return 0.0, 0.0
    doubled = (vx + 1j * vy) ** 2
    middle = np.angle((doubled / np.maximum(speed, 1e-9) * (weights > 0)).sum())
    departures = np.angle(doubled * np.exp(-1j * middle)) / 2
    usual = weighted_median(departures, weights)
    return float(middle / 2 + usual), float(np.average(np.abs(departures - usual) < 0.2, weights=weights))


def _sidesteps(velocity: Array, slip: float, noise: float) -> bool:
    """Look for sideways travel that no biased heading, offset sensor or skid in a turn explains."""
    vx, vy, w = uniform_filter1d(velocity, 5, axis=0).T
    travel = (vx + 1j * vy) * np.exp(-1j * slip)
    ahead, aside, turning = np.abs(travel.real), travel.imag, np.abs(w) > 0.1
    offset = abs(weighted_median(aside[turning] / w[turning], np.abs(w[turning]))) if turning.any() else 0.0
    unexplained = np.abs(aside) > IDLE_SPEED + 0.3 * ahead + (0.2 + 1.5 * offset + 0.5 * ahead) * np.abs(w)
    least = _LEAST_SIDESTEP + 5 * noise
    if noise > GNSS_NOISE:
        # A sensor as noisy as a GNSS also wanders by metres, which under way looks like driving at a slant.
        unexplained, least = unexplained & (np.abs(aside) > 2 * ahead), 5 * least
    return any(
        unexplained[each.start]
        # The faster the robot goes, the longer it may slide by accident.
        and each.stop - each.start >= _LEAST_SIDESTEP_ROWS * (1 + 3 * min(ahead[each].mean(), 1.0))
        and abs(aside[each].sum()) * SAMPLE_PERIOD > least
        for each in spans(unexplained)
    )


def _pivots(action: Array) -> bool:
    """Tell whether the base ever turns more tightly than a car can."""
    v, w = np.abs(action.T)
    return bool((w - maximum_filter1d(v, 7) / _TIGHTEST_CAR).clip(0).sum() * SAMPLE_PERIOD > 0.1)


def _shunts(action: Array) -> bool:
    """Tell whether the base turns the same way before and after it reverses, as in a three-point turn."""
    v, w = action[np.abs(action[:, 0]) > IDLE_SPEED].T
    legs = spans(v > 0)
    return any(
        min(abs(before), abs(after)) > 0.2 and before * after > 0
        for before, after in (
            (w[first][-30:].sum() * SAMPLE_PERIOD, w[second][:30].sum() * SAMPLE_PERIOD)
            for first, second in pairwise(legs)
        )
    )
