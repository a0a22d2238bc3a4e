"""What the robot saw at each row: lidar returns and other cars. A second pass decodes only what rows need."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.features.thinning import BEARING_BINS, thin_points
from dmpl_ros.geometry import Array, relative
from dmpl_ros.lidar import Lidar, Mount
from dmpl_ros.observation import VEHICLE_COLUMNS
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.bag import UNDECODABLE, Bag, decoder
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.problems import MAX_VEHICLES, Note, enforce
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.track import Track

_FRESH = 0.3
_BODY_REACH = 1.0
_BODY_MARGIN = 0.04
_FARTHEST = 1000.0


def describe_lidar(scans: Stream, mount: Mount | None, rows: Rows, track: Track) -> Lidar:
    """Work out what the lidar sweeps, and where it sees the robot itself."""
    alive = {index: scan for index, scan in scans.samples.items() if not messages.scan_is_dead(scan)}
    if mount is None or not alive:
        return Lidar(scans.frame, mount)
    views = sorted((messages.scan_view(scan, mount) for scan in alive.values()), key=lambda view: view.width)
    points = np.array([thin_points(messages.scan_points(scan, mount)) for scan in alive.values()])
    at = np.searchsorted(rows.time, track.time_of(scans)[list(alive)]).clip(max=len(rows.time) - 1)
    return Lidar(scans.frame, mount, views[len(views) // 2], _body(points, rows.action[at]))


def _body(points: Array, twists: Array) -> Array:
    """Find the returns of (S, K, 2) thinned scans that stay put however the robot moves.

    A wall also stays put while the robot follows it, and a pillar while it circles. Nothing in the
    world does so on two different curvatures, so without those nothing is taken for the body.
    """
    v, turn = twists[:, 0], METRES_PER_RADIAN * twists[:, 1]
    moving = np.hypot(v, turn) > 0.05
    if moving.sum() < 20:
        return np.empty((0, 2))
    points, bend = points[moving], np.arctan2(turn * np.where(v < -0.02, -1, 1), np.abs(v))[moving]
    order, few = bend.argsort(), max(len(bend) // 10, 5)
    ranges = np.nan_to_num(np.hypot(points[..., 0], points[..., 1]), nan=_FARTHEST)
    usual = np.median(ranges, axis=0)
    fixed = (np.abs(ranges - usual) < _BODY_MARGIN / 2) & (usual < _BODY_REACH)
    groups = order, order[:few], order[-few:]
    body = np.all([fixed[group].mean(axis=0) >= 0.8 for group in groups], axis=0)
    if bend[groups[2]].mean() - bend[groups[1]].mean() < 0.3 or not body.any():
        return np.empty((0, 2))
    return np.nanmedian(np.where(fixed[:, body, None], points[:, body], np.nan), axis=0)


def read_points(bag: Bag, scans: Stream, lidar: Lidar, rows: Rows, track: Track, note: Note) -> Array:
    """Give each row the nearest scan in time, seen from its own pose. Rows with none are ruled out."""
    if lidar.mount is None:
        raise RecordingError(
            f"no static transform says where the lidar ({scans.frame}) sits on the robot;"
            " record /tf_static, or give --lidar-mount X Y Z ROLL PITCH YAW"
        )
    times = track.time_of(scans)
    chosen = _nearest(times, rows, track)
    shifts = relative(rows.pose, poses_at(times[chosen], track.time, track.pose))
    shifts[:, 2] = np.interp(times[chosen], rows.time, rows.pose[:, 2]) - rows.pose[:, 2]
    points = np.full((len(rows.time), BEARING_BINS, 2), np.nan, np.float16)
    seen = np.zeros(len(rows.time), bool)
    for scan, served in _decoded(bag, scans, chosen):
        if not messages.scan_is_dead(scan):
            returns = messages.scan_points(scan, lidar.mount)
            for row in served:
                points[row] = thin_points(_moved(returns, shifts[row], lidar.body))
                seen[row] = True
    _require(rows, seen, f"fresh, live scan on {scans.topic}", note)
    return points


@compiled
def _moved(points: Array, shift: Array, body: Array) -> Array:
    """Express `points` from the pose `shift` in its parent, less the body's and absurdly far ones."""
    cos, sin = np.cos(shift[2]), np.sin(shift[2])
    moved, count = np.empty_like(points), 0
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        keep = abs(x) + abs(y) < _FARTHEST
        for j in range(len(body) if abs(x) + abs(y) < 2 * _BODY_REACH else 0):
            keep &= (x - body[j, 0]) ** 2 + (y - body[j, 1]) ** 2 > _BODY_MARGIN**2
        moved[count, 0], moved[count, 1] = shift[0] + cos * x - sin * y, shift[1] + sin * x + cos * y
        count += keep
    return moved[:count]


def read_vehicles(bag: Bag, markers: Stream, frame: str, rows: Rows, track: Track, note: Note) -> Array:
    """Give each row the other cars at its time. Rows with no fresh list of them are ruled out."""
    times = track.time_of(markers)
    chosen = _nearest(times, rows, track)
    tracker, cars = messages.VehicleTracker(), {}
    # The array before each chosen one gives the speeds.
    for array, served in _decoded(bag, markers, np.concatenate([chosen, chosen - 1])):
        frames = {messages.frame_name(marker.header.frame_id) for marker in array.markers} - {frame, ""}
        if frames and frame:
            raise RecordingError(
                f"{markers.topic} is in the frame {frames.pop()}, but the poses are in {frame}"
            )
        row = served[0] % len(chosen)
        time = times[chosen[row] - (served[0] >= len(chosen))]
        found = tracker.update(array, time)
        enforce(len(found), MAX_VEHICLES, "other cars")
        cars.update({row: found for row in served if row < len(chosen)})
    shape = len(chosen), max(map(len, cars.values()), default=0), len(VEHICLE_COLUMNS)
    vehicles, seen = np.full(shape, np.nan), np.zeros(len(chosen), bool)
    for row, found in cars.items():
        vehicles[row, : len(found)], seen[row] = found, True
    yaw, driven = vehicles[..., 2], vehicles[..., 3] * (rows.time - times[chosen])[:, None]
    vehicles[..., :2] += driven[..., None] * np.stack([np.cos(yaw), np.sin(yaw)], axis=-1)
    _require(rows, seen, f"fresh list of cars on {markers.topic}", note)
    return vehicles


def _nearest(times: Array, rows: Rows, track: Track) -> Array:
    """Give each row the index of the nearest of `times` in its own run; -1 if none is fresh."""
    order = times.argsort(kind="stable")
    ordered = times[order]
    chosen = order[np.searchsorted((ordered[:-1] + ordered[1:]) / 2, rows.time)]
    # Between the last pose of one run and the first of the next, the robot's place is unknown.
    breaks = np.append(track.dropout | track.clock_jump | track.pose_jump, False)
    edges = np.column_stack([track.time[breaks], track.time[np.roll(breaks, 1)]]).ravel()
    same_run = np.searchsorted(edges, times[chosen]) == 2 * rows.run
    return np.where(same_run & (np.abs(times[chosen] - rows.time) <= _FRESH) & rows.learnable, chosen, -1)


def _decoded(bag: Bag, stream: Stream, chosen: Array) -> Iterator[tuple[Any, list[int]]]:
    """Give each message whose index is in `chosen`, with the places where it is."""
    order = chosen.argsort(kind="stable")
    starts = np.searchsorted(chosen[order], np.arange(len(stream.received) + 1))
    decode, count = decoder(stream.channel), len(stream.received)
    raw = with_progress(bag.messages(lambda channel: channel == stream.channel), stream.topic, count)
    # A bag that is still being written may have grown since the first pass.
    for index, (_, _, data) in zip(range(count), raw, strict=False):
        if starts[index] < starts[index + 1]:
            message = None
            with suppress(*UNDECODABLE):
                message = decode(data)
            if message is not None:
                yield message, order[starts[index] : starts[index + 1]].tolist()


def _require(rows: Rows, seen: Array, what: str, note: Note) -> None:
    if rows.learnable.any() and not seen.any():
        raise RecordingError(f"there is never a {what}")
    if lost := (rows.learnable & ~seen).sum():
        note(f"no {what} for {lost * SAMPLE_PERIOD:.1f} s", "not learned from")
    rows.learnable &= seen
