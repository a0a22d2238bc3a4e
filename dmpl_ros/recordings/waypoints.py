"""Waypoints, which have a speed and no time, as the drive that passes them at those speeds."""

import numpy as np

from dmpl_ros.demonstration import IDLE_SPEED, SAMPLE_PERIOD
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.motion import spans
from dmpl_ros.recordings.problems import MAX_HOURS, Note, NothingToLearn, enforce

_SAME_PLACE = 0.005
_ALONG_PATH = 0.15
_SHARP_CORNER = 0.5
_CORNER_SPACING = 0.5


def agrees_with_path(positions: Array, yaw: Array) -> bool:
    """Tell whether headings lie along the path, forwards or backwards."""
    chords = np.diff(positions[:, 0] + 1j * positions[:, 1])
    off = np.abs(np.sin(np.angle(chords) - yaw[1:]))[np.abs(chords) > _SAME_PLACE]
    return bool(len(off) and np.isfinite(yaw).all() and np.median(off) < _ALONG_PATH)


def timed(positions: Array, yaw: Array | None, speeds: Array, note: Note) -> tuple[Array, Array, Array]:
    """Give times and poses along the waypoints, and the time at which each waypoint is passed.

    Args:
        yaw: The headings, or None to face along the path.
        speeds: Negative in reverse.
    """
    places = positions[:, 0] + 1j * positions[:, 1]
    distinct = np.abs(np.diff(places, prepend=np.inf)) > _SAME_PLACE
    places, speeds = places[distinct], speeds[distinct]
    if len(places) < 2 or not (np.abs(speeds) > IDLE_SPEED).any():
        raise NothingToLearn("needs two or more waypoints, and a speed that is not zero")
    lengths, sizes = np.abs(np.diff(places)), np.abs(speeds)
    ends = np.column_stack([sizes[:-1], sizes[1:]])
    if (stopped := ends.max(axis=1) <= IDLE_SPEED).any():
        ends[stopped] = slowest = sizes[sizes > IDLE_SPEED].min()
        note(
            f"{lengths[stopped].sum():.1f} m of the waypoints have no speed", f"took {slowest:.2g} m/s there"
        )
    passed, along = np.append(0.0, (lengths / ends.mean(axis=1)).cumsum()), np.append(0.0, lengths.cumsum())
    enforce(passed[-1] / 3600, MAX_HOURS, "hours of recording")

    # The speed changes evenly between waypoints. It is a little lower, so that the last falls on a row.
    rows = int(np.ceil(passed[-1] / SAMPLE_PERIOD - 1e-6))
    time, slowed = np.linspace(0.0, passed[-1], rows + 1), rows * SAMPLE_PERIOD / passed[-1]
    leg = (np.searchsorted(passed, time, side="right") - 1).clip(max=len(lengths) - 1)
    since = time - passed[leg]
    gained = (ends[leg, 1] - ends[leg, 0]) * since / np.diff(passed)[leg]
    distance = along[leg] + (ends[leg, 0] + gained / 2) * since
    backwards = (speeds[:-1] + speeds[1:]) < 0
    path, tangent = _curve(along, places, distance, leg)
    heading = np.angle(np.where(backwards[leg], -tangent, tangent))
    if yaw is not None:
        heading = np.interp(distance, along, np.unwrap(yaw[distinct]))
    return (
        slowed * time,
        np.column_stack([path.real, path.imag, heading]),
        slowed * passed[distinct.cumsum() - 1],
    )


def _curve(along: Array, places: Array, distance: Array, leg: Array) -> tuple[Array, Array]:
    """Give points and tangents of a spline through the waypoints, which is broken where they turn back."""
    # Importing this takes longer than reading most recordings.
    from scipy.interpolate import CubicSpline

    chords = np.diff(places)
    corners = np.abs(np.angle(chords[1:] / chords[:-1]))
    sharp = np.pad(corners > _SHARP_CORNER, 1)
    path, tangent = np.empty((2, len(distance)), complex)
    for run in spans(np.append(0, (corners > 2.5).cumsum())):
        # More points along the sides of a sharp corner keep the curve from swinging wide.
        knots = [along[run.start : run.start + 1]]
        for i in range(run.start, run.stop):
            parts = min(int(abs(chords[i]) / _CORNER_SPACING), 1000) if sharp[i : i + 2].any() else 1
            knots.append(np.linspace(along[i], along[i + 1], max(parts, 1) + 1)[1:])
        at = np.concatenate(knots)
        spline, here = CubicSpline(at, np.interp(at, along, places)), (run.start <= leg) & (leg < run.stop)
        path[here], tangent[here] = spline(distance[here]), spline(distance[here], 1)
    return path, tangent
