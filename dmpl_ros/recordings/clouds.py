"""A PointCloud2 as a planar scan: the nearest returns within a band of heights, without the floor."""

import math
from typing import Any, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from dmpl_ros.compiled import bearing, compiled
from dmpl_ros.geometry import Array
from dmpl_ros.lidar import BODY_REACH, Band, FieldOfView, Mount

CLOUD = "sensor_msgs/msg/PointCloud2"
SECTORS = 72
LONGEST_SWEEP = 0.5
_BEARINGS = 720
# The robot's own body must not hide what lies beyond it, so each ring that it may reach keeps a return.
_RINGS = 10
# A base that pitches by this many radians lifts the floor ahead by as much for each metre.
_FLOOR_SLOPE = 0.025
_NEAREST_RETURN = 0.01
_EVERY_HEIGHT = Band(-np.inf, np.inf)
_WIDEST_GAP = 3
_FARTHEST_BLIND = 10.0
_FLOATS = {7: "f4", 8: "f8"}
_TIMES = {6: "u4", **_FLOATS}
_TIME_FIELDS = ("time", "t", "timestamp", "offset_time", "time_stamp")


class Slice(NamedTuple):
    """What is kept of a cloud.

    Attributes:
        points: (N, 2) returns in the base frame.
        delays: (N,) the seconds from the cloud's stamp to each return.
        slopes: (SECTORS,) the rise per metre of the lowest beam in each sector, or infinity if it has none.
        planar: Whether the cloud is really a planar scan.
    """

    points: Array
    delays: Array
    slopes: Array
    planar: bool


def coordinates(cloud: Any) -> list[Array] | None:
    """Give x, y and z of every point in the cloud's own frame; None if the message does not hold them."""
    columns = [_column(cloud, name, _FLOATS) for name in "xyz"]
    found = [each.astype(np.float32, order="C").ravel() for each in columns if each is not None]
    return found if len(found) == 3 else None


def slice_cloud(cloud: Any, mount: Mount, band: Band) -> Slice:
    """Keep the nearest return in the band for every half degree."""
    if not (xyz := coordinates(cloud)):
        return Slice(np.empty((0, 2)), np.empty(0), np.full(SECTORS, np.inf), False)
    planar = _is_planar(xyz)
    kept, _, slopes = _select(xyz, mount, _EVERY_HEIGHT if planar else band, _FLOOR_SLOPE)
    points = np.column_stack([each[kept] for each in xyz]) @ euler2mat(*mount[3:])[:2].T + mount[:2]
    return Slice(points, _delays(cloud, kept), slopes, planar)


def reduced_points(cloud: Any, mount: Mount | None, band: Band) -> Array:
    """Give (N, 4) float32 x, y, z and delay of the few points from which `slice_cloud` gives the same.

    Without a mount the band cannot be placed, so the nearest returns at every height are kept.
    """
    if not (xyz := coordinates(cloud)):
        return np.empty((0, 4), np.float32)
    bands = [band] if mount else [Band(low, low + 0.2) for low in np.arange(-2.0, 2.0, 0.2).tolist()]
    bands = [_EVERY_HEIGHT] if _is_planar(xyz) else bands
    found = [_select(xyz, mount or Mount(), each, _FLOOR_SLOPE if mount else 0.0)[:2] for each in bands]
    kept = np.unique(np.concatenate([indices for pair in found for indices in pair]))
    return np.column_stack([*(each[kept] for each in xyz), _delays(cloud, kept)]).astype(np.float32)


def cloud_view(found: Slice, swept: Array, mount: Mount, band: Band) -> FieldOfView:
    """Give the view of a lidar that has had returns in the `swept` sectors."""
    sector, seen = 2 * np.pi / SECTORS, swept.nonzero()[0]
    centre, width = 0.0, 0.0
    if len(seen):
        gaps = np.diff(seen, append=seen[0] + SECTORS)
        width = 2 * np.pi if gaps.max() <= _WIDEST_GAP else float(SECTORS - gaps.max()) * sector
        first = seen[(gaps.argmax() + 1) % len(seen)]
        centre = math.remainder((first + 0.5) * sector - np.pi + width / 2, 2 * np.pi) * (width < 2 * np.pi)
    nearest = 0.0
    if not found.planar and mount.z > band.low:
        slopes = np.sort(found.slopes[np.isfinite(found.slopes)])
        # A tilted lidar looks down less steeply on one side, and that side counts.
        descent = -float(slopes[len(slopes) * 9 // 10]) if len(slopes) else 0.0
        nearest = math.ceil(20 * min((mount.z - band.low) / max(descent, 1e-6), _FARTHEST_BLIND)) / 20
    return FieldOfView(centre, width, (mount.x, mount.y), nearest, 0.0, found.planar)


def _column(cloud: Any, name: str, types: dict[int, str]) -> Array | None:
    """Give one field as (height, width), without a copy."""
    for field in cloud.fields:
        if field.name == name and field.datatype in types:
            kind = np.dtype((">" if cloud.is_bigendian else "<") + types[field.datatype])
            steps = max(cloud.row_step, cloud.width * cloud.point_step), cloud.point_step
            if not cloud.height * cloud.width:
                return np.empty((0, 0), kind)
            last = (cloud.height - 1) * steps[0] + (cloud.width - 1) * steps[1] + field.offset
            if cloud.point_step and last + kind.itemsize <= len(cloud.data):
                return np.ndarray((cloud.height, cloud.width), kind, cloud.data, field.offset, steps)
    return None


def _delays(cloud: Any, kept: Array) -> Array:
    """Drivers give each point's time in seconds or nanoseconds, from the stamp or from the epoch."""
    stamp = cloud.header.stamp.sec + 1e-9 * cloud.header.stamp.nanosec
    for name in _TIME_FIELDS:
        if (column := _column(cloud, name, _TIMES)) is not None and len(kept):
            times = column[np.divmod(kept, cloud.width)].astype(float)
            for delays in (times, times - stamp, 1e-9 * times - stamp, 1e-9 * times):
                if (np.abs(delays) <= LONGEST_SWEEP).all():
                    return delays
    return np.zeros(len(kept))


def _is_planar(xyz: list[Array]) -> bool:
    """A scan that was converted to a cloud has no heights, and no floor to leave out."""
    return bool(len(xyz[2])) and not (np.abs(xyz[2]) > 0).any()


def _select(xyz: list[Array], mount: Mount, band: Band, floor_slope: float) -> tuple[Array, Array, Array]:
    """Give the indices of the nearest returns and of each sector's lowest beam, and those beams' slopes."""
    low, high = (float(height - mount.z) for height in band)
    return _select_points(xyz[0], xyz[1], xyz[2], euler2mat(*mount[3:]), low, high, floor_slope)


@compiled
def _select_points(
    xs: Array, ys: Array, zs: Array, rotation: Array, low: float, high: float, floor_slope: float
) -> tuple[Array, Array, Array]:
    least, nearest = np.full(_BEARINGS * (_RINGS + 1), np.inf), np.full(_BEARINGS * (_RINGS + 1), -1)
    slopes, lowest = np.full(SECTORS, np.inf), np.full(SECTORS, -1)
    for i in range(len(xs)):
        x = rotation[0, 0] * xs[i] + rotation[0, 1] * ys[i] + rotation[0, 2] * zs[i]
        y = rotation[1, 0] * xs[i] + rotation[1, 1] * ys[i] + rotation[1, 2] * zs[i]
        rise = rotation[2, 0] * xs[i] + rotation[2, 1] * ys[i] + rotation[2, 2] * zs[i]
        reach = math.sqrt(x * x + y * y)
        if not _NEAREST_RETURN < reach < 1e6:
            continue
        slot = min(max(int((bearing(x, y) / (2 * math.pi) + 0.5) * _BEARINGS), 0), _BEARINGS - 1)
        sector = slot * SECTORS // _BEARINGS
        if rise < slopes[sector] * reach:
            slopes[sector], lowest[sector] = rise / reach, i
        if low + floor_slope * reach <= rise <= high:
            cell = slot * (_RINGS + 1) + min(int(reach * (_RINGS / BODY_REACH)), _RINGS)
            if reach < least[cell]:
                least[cell], nearest[cell] = reach, i
    return nearest[nearest >= 0], lowest[lowest >= 0], slopes
