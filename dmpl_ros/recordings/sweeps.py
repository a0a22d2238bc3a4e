"""One lidar's messages, LaserScan or PointCloud2, as points in the base frame."""

from typing import Any

import numpy as np

from dmpl_ros.compiled import along_arc, compiled, cos_sin
from dmpl_ros.geometry import AT_REST, Array, Velocity
from dmpl_ros.lidar import Band, FieldOfView, Mount
from dmpl_ros.recordings import clouds, messages

_NEARLY_ROUND = 1.5 * np.pi
_NO_GAP = 0.1


def is_cloud(message: Any) -> bool:
    """Tell a PointCloud2 from a LaserScan."""
    return hasattr(message, "point_step")


def is_dead(message: Any) -> bool:
    """Tell whether a scan or cloud measures nothing. A 3-D lidar that works sees at least the floor."""
    if not is_cloud(message):
        return messages.scan_is_dead(message)
    xyz = clouds.coordinates(message)
    return not xyz or not ((np.abs(xyz[0]) > 0) & np.isfinite(xyz[0])).any()


class SweepReader:
    """Reads the messages of one lidar. Keep one for each lidar, since it learns how far that one sweeps."""

    def __init__(self, band: Band) -> None:
        self._band = band
        self._mount: Mount | None = None
        self._first: FieldOfView | None = None
        self._all_round = False
        self._swept = np.zeros(clouds.SECTORS, bool)

    def read(self, message: Any, mount: Mount, velocity: Velocity = AT_REST) -> tuple[Array, FieldOfView]:
        """Give the (N, 2) returns in the base frame as it stood at the message's stamp, and the view.

        Args:
            velocity: The base's (vx, vy, w) during the sweep, for which the returns are corrected.
        """
        if mount != self._mount:
            self._mount, self._first, self._swept[:] = mount, None, False
        if is_cloud(message):
            found = clouds.slice_cloud(message, mount, self._band)
            self._swept |= np.isfinite(found.slopes)
            points, delays = found.points, found.delays
            view = clouds.cloud_view(found, self._swept, mount, self._band)
        else:
            points, beams = messages.scan_returns(message, mount)
            timed = abs(message.time_increment) * len(message.ranges) <= clouds.LONGEST_SWEEP
            delays = beams * (message.time_increment if timed else 0.0)
            view = self._whole(messages.scan_view(message, mount))
        return (_deskewed(points, delays, *map(float, velocity)) if any(velocity) else points), view

    def _whole(self, view: FieldOfView) -> FieldOfView:
        """Some spinning lidars, such as the LDS-02, cut each scan to its first and last return.

        A sweep that is cut on purpose never changes, so one that does goes all round.
        """
        self._first = self._first or view
        changes = abs(view.width - self._first.width) > 1e-4 and view.width > _NEARLY_ROUND
        self._all_round |= changes or view.width > 2 * np.pi - min(3 * view.resolution, _NO_GAP)
        return view._replace(centre=0.0, width=2 * np.pi) if self._all_round else view


@compiled
def _deskewed(points: Array, delays: Array, vx: float, vy: float, w: float) -> Array:
    """Express each point, which was measured from where the base was after its delay, from the start."""
    moved = np.empty_like(points)
    for i in range(len(points)):
        x, y, yaw = along_arc(0.0, 0.0, 0.0, vx * delays[i], vy * delays[i], w * delays[i])
        cos, sin = cos_sin(yaw)
        moved[i, 0] = x + cos * points[i, 0] - sin * points[i, 1]
        moved[i, 1] = y + sin * points[i, 0] + cos * points[i, 1]
    return moved
