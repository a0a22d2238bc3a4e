"""Placing a recording's rows in the frame of a localiser that ran while it was made."""

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.features.spine import travel
from dmpl_ros.geometry import Array, compose, transform_points, wrap
from dmpl_ros.recordings.localiser import odometry_origin, poses_at
from dmpl_ros.recordings.motion import averaged_along, spans
from dmpl_ros.recordings.problems import Note, counted
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Kind, Stream
from dmpl_ros.recordings.track import Track, valid_poses, without_glitches

_RELOCALISED = 0.75
_LOCALISER_SMOOTHING = 0.5


def localised(rows: Rows, track: Track, localiser: Stream, note: Note) -> Array:
    """Give the rows' poses in the localiser's frame. Pieces that it says nothing about are ruled out."""
    valid = valid_poses(localiser)
    times, fixes = track.time_of(localiser)[valid], localiser.values[valid]
    pose, before = rows.pose.copy(), rows.learnable.sum()
    # A localiser that speaks only on motion leaves its last pose for whoever subscribes later.
    at = times.clip(0)
    if localiser.kind is Kind.ORIGIN:
        fixes = compose(fixes, poses_at(at, rows.time, rows.pose))
    for span in spans(rows.piece):
        known = rows.time[span]
        nearest = known[np.searchsorted(known, at).clip(max=len(known) - 1)]
        usable = (np.abs(nearest - at) <= 2 * SAMPLE_PERIOD).nonzero()[0]
        if len(usable):
            usable = usable[at[usable].argsort(kind="stable")]
            pose[span] = _corrected(known, rows.pose[span], at[usable], fixes[usable], note)
        else:
            rows.learnable[span] = False
    if lost := before - rows.learnable.sum():
        note(f"{localiser.topic} is silent in episodes of {lost * SAMPLE_PERIOD:.1f} s", "left them out")
    return pose


def _corrected(time: Array, odometry: Array, fix_times: Array, fixes: Array, note: Note) -> Array:
    """Keep the odometry's smooth shape and take the localiser's placing, averaged along the path."""
    at_fixes = poses_at(fix_times, time, odometry)
    origins = odometry_origin(fixes, at_fixes)

    def leaps(i: Array) -> Array:
        miss = compose(origins[i[:-1]], at_fixes[i[1:]]) - fixes[i[1:]]
        allowed = _RELOCALISED + 0.2 * np.hypot(*np.diff(at_fixes[i, :2], axis=0).T)
        return np.hypot(miss[:, 0], miss[:, 1]) + np.abs(wrap(miss[:, 2])) > allowed

    steady = without_glitches(len(fixes), leaps)
    steady = steady[max(spans(np.append(0, leaps(steady).cumsum())), key=lambda span: span.stop - span.start)]
    if dropped := len(fixes) - len(steady):
        note(f"the localiser contradicts the odometry in {counted(dropped, 'pose')}", "used odometry there")
    # A point's image is linear in the origin's position, cosine and sine, so those can be averaged.
    x, y, yaw = origins[steady].T
    distance = travel(odometry)
    at = np.interp(fix_times[steady], time, distance)
    placings = np.column_stack([x, y, np.cos(yaw), np.sin(yaw)])
    x, y, cos, sin = averaged_along(distance, at, placings, _LOCALISER_SMOOTHING).T
    frames = np.column_stack([x, y, np.unwrap(np.arctan2(sin, cos))])
    positions = transform_points(frames, odometry[:, :2] * np.hypot(cos, sin)[:, None])
    return np.column_stack([positions, odometry[:, 2] + frames[:, 2]])
