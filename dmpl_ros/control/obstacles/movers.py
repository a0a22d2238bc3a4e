"""Tracking what moves. A thing moves if it keeps appearing where the lidar saw free space a moment ago."""

import math
from collections import deque

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.obstacles.sight import FREE, Sight, look
from dmpl_ros.geometry import Array, Pose, relative_pose

# A row of the tracks: position and velocity in the odometry frame, radius, the Kalman filter's covariance
# for one axis, the number of updates, the seconds since it was seen, and the share of it that advances.
_X, _Y, _VX, _VY, _RADIUS, _PP, _PV, _VV, _UPDATES, _UNSEEN, _ADVANCING = range(11)
_RANGE = 8.0
# What comes into range is not advancing, so the last metres of the range prove nothing.
_RANGE_DOUBT = 0.4
# Each scan is held against a recent one, which shows what is quick, and an older one, which shows what is
# slow. A few are kept for that, this many seconds apart.
_LOOKING_BACK, _KEPT_SCANS = 0.35, 6
# Beams are pooled over this angle, so that a small error in heading makes no wall seem to advance.
_POOLED = math.radians(2.0)
# This share of a track's returns must be advancing.
_EVIDENT = 0.2
_LEAST_RADIUS, _MOST_RADIUS, _GATE = 0.12, 0.45, 0.2
_CENTRE_NOISE, _UNKNOWN_SPEED = 0.04, 1.5
# A mover's acceleration, in m/s², is the first of these plus the second times its speed.
_LEAST_ACCELERATION, _ACCELERATION = 0.15, 0.7
_SLOWEST, _LEAST_UPDATES = 0.05, 3
_LONGEST_UNSEEN = 1.0
# The share that advances is averaged over about this many seconds.
_EVIDENCE_TIME = 0.6
_MOST_TRACKS = 64
# More scans a second, or more returns in a scan, than these would only cost time.
_SHORTEST_PERIOD, _MOST_RETURNS = 0.07, 500


class Movers:
    """The things near the robot that move, such as people."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forget them all."""
        self._tracks, self._time = np.empty((0, 11)), -math.inf
        self._earlier: deque[tuple[float, Pose, Array]] = deque(maxlen=_KEPT_SCANS)

    def update(self, time: float, pose: Pose, scan: Array, sights: list[Sight], reach: float) -> None:
        """Take in a new scan of (N, 2) returns in the base frame, from lidars that see as far as `reach`."""
        if 0 <= time - self._time < _SHORTEST_PERIOD:
            return
        if not 0 < time - self._time < _LONGEST_UNSEEN:
            self.clear()
        if not self._earlier or time - self._earlier[-1][0] >= _LOOKING_BACK:
            self._earlier.append((time, pose, scan))
        near = _nearby(scan)
        verdicts, widths = np.zeros(len(near), np.uint8), np.full(len(near), math.inf)
        for _, then, earlier in (self._earlier[0], self._earlier[max(len(self._earlier) - 2, 0)]):
            places = _moved(near, relative_pose(then, pose))
            for sight in sights:
                pooled = sight._replace(resolution=max(sight.resolution, _POOLED))
                look(earlier, places, widths, pooled, reach - _RANGE_DOUBT, verdicts)
        elapsed, self._time = min(time - self._time, _LONGEST_UNSEEN), time
        self._tracks = _updated(self._tracks, near, verdicts == FREE, pose, elapsed)

    def at(self, time: float, frame: Pose) -> Array:
        """Give (M, 5) x, y, vx, vy and radius at `time`. `frame` is the pose of odometry's frame."""
        return _moving(self._tracks, time - self._time, frame) if len(self._tracks) else self._tracks[:, :5]


@compiled
def _nearby(scan: Array) -> Array:
    near, count = np.empty((len(scan), 2)), 0
    for i in range(0, len(scan), 1 + len(scan) // _MOST_RETURNS):
        near[count, 0], near[count, 1] = scan[i, 0], scan[i, 1]
        count += scan[i, 0] ** 2 + scan[i, 1] ** 2 < _RANGE**2
    return near[:count]


@compiled
def _moved(points: Array, pose: Pose) -> Array:
    """Do what `transform_points` does, whose overhead would be a twentieth of a whole step."""
    moved, (cos, sin) = np.empty((len(points), 2)), cos_sin(pose[2])
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        moved[i, 0], moved[i, 1] = pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y
    return moved


@compiled
def _updated(old: Array, scan: Array, advancing: Array, pose: Pose, elapsed: float) -> Array:
    """Give each return to the nearest track, and begin a track at each advancing return that has none."""
    tracks, count, (cos, sin) = np.zeros((_MOST_TRACKS, 11)), len(old), cos_sin(pose[2])
    owners, gaps = np.full(len(scan), -1), np.zeros(len(scan))
    for m in range(count):
        for column in range(11):
            tracks[m, column] = old[m, column]
        _predict(tracks[m], elapsed)
        dx, dy = tracks[m, _X] - pose[0], tracks[m, _Y] - pose[1]
        reach = tracks[m, _RADIUS] + _GATE + min(math.sqrt(tracks[m, _PP]), _GATE)
        _claim(scan, cos * dx + sin * dy, cos * dy - sin * dx, reach, m, owners, gaps)
    for i in range(len(scan)):
        if advancing[i] and owners[i] < 0 and count < _MOST_TRACKS:
            _claim(scan, scan[i, 0], scan[i, 1], 2 * _LEAST_RADIUS + _GATE, count, owners, gaps)
            count += 1
    sums = np.zeros((count, 5))
    for i in range(len(scan)):
        if owners[i] >= 0:
            x, y, own = scan[i, 0], scan[i, 1], sums[owners[i]]
            own[0], own[1], own[2], own[3] = own[0] + 1, own[1] + x, own[2] + y, own[3] + x * x + y * y
            own[4] += advancing[i]
    kept = 0
    for m in range(count):
        track, (returns, x, y, squares, advanced) = tracks[m], sums[m]
        if returns:
            x, y = x / returns, y / returns
            radius = math.sqrt(2.6 * max(squares / returns - x * x - y * y, 0.0))
            # The lidar sees the near side only, so the centre lies further away.
            further = 1 + 0.75 * max(track[_RADIUS], _LEAST_RADIUS) / (math.sqrt(x * x + y * y) + 1e-6)
            x, y = further * x, further * y
            _correct(track, pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y, radius)
            weight = max(elapsed / _EVIDENCE_TIME, 1 / track[_UPDATES])
            track[_ADVANCING] += min(weight, 1.0) * (advanced / returns * (advanced > 1) - track[_ADVANCING])
        if (
            track[_UNSEEN] < min(_LONGEST_UNSEEN, elapsed * track[_UPDATES])
            and track[_ADVANCING] > _EVIDENT / 2
        ):
            for column in range(11):
                tracks[kept, column] = track[column]
            kept += 1
    return tracks[:kept]


@compiled
def _claim(scan: Array, x: float, y: float, reach: float, track: int, owners: Array, gaps: Array) -> None:
    for i in range(len(scan)):
        gap = (scan[i, 0] - x) ** 2 + (scan[i, 1] - y) ** 2
        if gap < reach * reach and (owners[i] < 0 or gap < gaps[i]):
            owners[i], gaps[i] = track, gap


@compiled
def _predict(track: Array, dt: float) -> None:
    noise = (_LEAST_ACCELERATION + _ACCELERATION * math.sqrt(track[_VX] ** 2 + track[_VY] ** 2)) ** 2 * 0.1
    track[_X], track[_Y] = track[_X] + dt * track[_VX], track[_Y] + dt * track[_VY]
    track[_PP] += dt * (2 * track[_PV] + dt * (track[_VV] + noise * dt / 3))
    track[_PV] += dt * (track[_VV] + noise * dt / 2)
    track[_VV], track[_UNSEEN] = track[_VV] + noise * dt, track[_UNSEEN] + dt


@compiled
def _correct(track: Array, x: float, y: float, radius: float) -> None:
    radius = min(max(radius, _LEAST_RADIUS), _MOST_RADIUS)
    if not track[_UPDATES]:
        track[_X], track[_Y], track[_RADIUS] = x, y, radius
        track[_PP], track[_VV] = 4 * _CENTRE_NOISE**2, _UNKNOWN_SPEED**2
    else:
        spread, dx, dy = track[_PP] + _CENTRE_NOISE**2, x - track[_X], y - track[_Y]
        moved, sped = track[_PP] / spread, track[_PV] / spread
        track[_X], track[_Y] = track[_X] + moved * dx, track[_Y] + moved * dy
        track[_VX], track[_VY] = track[_VX] + sped * dx, track[_VY] + sped * dy
        track[_VV] -= sped * track[_PV]
        track[_PP], track[_PV] = (1 - moved) * track[_PP], (1 - moved) * track[_PV]
        track[_RADIUS] += 0.2 * (radius - track[_RADIUS])
    track[_UPDATES], track[_UNSEEN] = track[_UPDATES] + 1, 0.0


@compiled
def _moving(tracks: Array, ahead: float, frame: Pose) -> Array:
    movers, count, (cos, sin) = np.empty((len(tracks), 5)), 0, cos_sin(frame[2])
    for track in tracks:
        vx, vy, row = track[_VX], track[_VY], movers[count]
        x, y = track[_X] + ahead * vx, track[_Y] + ahead * vy
        row[0], row[1] = frame[0] + cos * x - sin * y, frame[1] + sin * x + cos * y
        row[2], row[3], row[4] = cos * vx - sin * vy, sin * vx + cos * vy, track[_RADIUS]
        is_clear = vx * vx + vy * vy > _SLOWEST**2 + track[_VV] / 2 and track[_ADVANCING] > _EVIDENT
        count += is_clear and track[_UPDATES] >= _LEAST_UPDATES and ahead < _LONGEST_UNSEEN
    return movers[:count]
