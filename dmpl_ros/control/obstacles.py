"""Telling obstacles from the robot's own body, and checking motion against them."""

import math

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.footprint import Footprint, clearances, gap_to
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.lidar import each_view
from dmpl_ros.observation import Observation

_CELL = 0.02
_BODY_BLUR = 2
# A return inside the footprint that is this near to an obstacle of the last scan has come from outside.
_INTRUSION = 0.2
_MERGE = 0.01
_MEMORY_S = 10.0
NO_POINTS = np.empty((0, 2))


class Obstacles:
    """The latest scan, less the robot's body, with what has lately passed out of the lidar's view.

    The body is what stayed fixed during the demonstrations, and whatever shows inside the footprint
    without having come from outside it.
    """

    def __init__(self, footprint: Footprint, margin: float, body: Array) -> None:
        self.footprint, self.margin = footprint, margin
        extent = max(footprint.radius, min(np.abs(body).max(initial=0.0), 5.0))
        cells = 2 * (math.ceil(extent / _CELL) + _BODY_BLUR + 1)
        self._body = np.zeros((cells, cells), bool)
        for x, y in body.tolist():
            _mark(self._body, x, y)
        self.forget()

    def forget(self) -> None:
        """Drop what has been seen, since the robot may have been moved."""
        self.points, self._scan, self._unseen = NO_POINTS, NO_POINTS, np.empty((0, 3))
        self._last: Observation | None = None
        self._pose, self._gap = (0.0, 0.0, 0.0), math.inf

    def see(self, observation: Observation, pose: Pose) -> Array | None:
        """Take in an observation made at `pose` of the planning frame. Give its points, less the body's."""
        shape, last, view = self.footprint, self._last, each_view(observation.view)[0]
        if observation.points is None:
            self.forget()
            return None
        scan = _outside_body(observation.points, self._scan, self._body, shape.edges, shape.radius)
        self.points = scan
        if last and view and view.width < math.tau:
            motion, sweep = (last.pose, observation.pose), (float(view.centre), float(view.width))
            self._unseen = _out_of_view(self._unseen, self._scan, *motion, observation.time, *sweep)
            self.points = np.concatenate([scan, self._unseen[:, :2]])
        self._scan, self._last, self._pose = scan, observation, pose
        self._gap = self.gaps(np.array(pose).reshape(3, 1, 1), self.margin + 0.01).item()
        return scan

    def gaps(self, poses: Array, limit: float) -> Array:
        """Give the (T, K) gaps, up to `limit`, that the footprint has at (3, T, K) `poses`."""
        return clearances(poses, self._pose, self.points, self.footprint.edges, self.footprint.radius, limit)

    def free_steps(self, start: Array, poses: Array) -> Array:
        """Give (K,) how many steps each path, from `start` through (3, T, K) `poses`, is clear for."""
        # A robot that is already within the margin may still move away.
        required = max(min(self.margin, self._gap - 1e-4), 0.0)
        shape = self.footprint
        spacing = max(math.sqrt(shape.thickness * self.margin), 0.02)
        return _free_steps(
            start, poses, self._pose, self.points, shape.edges, shape.radius, spacing, required
        )


@compiled
def _mark(body: Array, x: float, y: float) -> None:
    i, j = int(x / _CELL + len(body) / 2), int(y / _CELL + len(body) / 2)
    body[max(i - _BODY_BLUR, 0) : i + _BODY_BLUR + 1, max(j - _BODY_BLUR, 0) : j + _BODY_BLUR + 1] = True


@compiled
def _outside_body(points: Array, before: Array, body: Array, edges: Array, radius: float) -> Array:
    """Give the returns that are obstacles, leaving out any that all but repeats the one before."""
    kept = np.empty((len(points), 2))
    count, extent = 0, _CELL * (len(body) / 2 - 1)
    last_x = last_y = math.inf
    for i in range(len(points)):
        x, y = points[i, 0], points[i, 1]
        if not abs(x) + abs(y) < math.inf or (x - last_x) ** 2 + (y - last_y) ** 2 < _MERGE**2:
            continue
        if (
            max(abs(x), abs(y)) < extent
            and body[int(x / _CELL + len(body) / 2), int(y / _CELL + len(body) / 2)]
        ):
            continue
        if x * x + y * y < radius * radius and gap_to(x, y, edges, radius) < 0:
            intruder = False
            for j in range(len(before)):
                intruder |= (x - before[j, 0]) ** 2 + (y - before[j, 1]) ** 2 < _INTRUSION**2
            if not intruder:
                _mark(body, x, y)
                continue
        kept[count, 0], kept[count, 1] = last_x, last_y = x, y
        count += 1
    return kept[:count]


@compiled
def _out_of_view(
    unseen: Array, scan: Array, then: Pose, pose: Pose, time: float, centre: float, width: float
) -> Array:
    """Move `unseen` rows of (x, y, time last seen) and a `scan` from the base frame at `then` to that at
    `pose`, and give the rows that are now out of view.
    """
    cos, sin = cos_sin(pose[2])
    dx, dy = then[0] - pose[0], then[1] - pose[1]
    shift_x, shift_y = cos * dx + sin * dy, cos * dy - sin * dx
    cos, sin = cos_sin(then[2] - pose[2])
    ahead_x, ahead_y, edge = math.cos(centre), math.sin(centre), math.cos(width / 2)
    moved, count = np.empty((len(unseen) + len(scan), 3)), 0
    for i in range(len(moved)):
        j = i - len(unseen)
        x, y, seen = (unseen[i, 0], unseen[i, 1], unseen[i, 2]) if j < 0 else (scan[j, 0], scan[j, 1], time)
        x, y = shift_x + cos * x - sin * y, shift_y + sin * x + cos * y
        if x * ahead_x + y * ahead_y < edge * math.sqrt(x * x + y * y) and time - seen < _MEMORY_S:
            moved[count, 0], moved[count, 1], moved[count, 2] = x, y, seen
            count += 1
    kept = thin_points(moved[:count])
    return kept[~np.isnan(kept[:, 0])]


@compiled
def _free_steps(
    start: Array,
    poses: Array,
    origin: tuple[float, float, float],
    points: Array,
    edges: Array,
    radius: float,
    spacing: float,
    required: float,
) -> Array:
    steps, count = poses.shape[1:]
    path = np.empty((3, steps + 1, count))
    for row in range(3):
        path[row, 0] = start[row]
        for t in range(steps):
            for k in range(count):
                path[row, t + 1, k] = poses[row, t, k]
    longest, corner = 0.0, radius if len(edges) else 0.0
    for t in range(steps):
        for k in range(count):
            squared = (path[0, t + 1, k] - path[0, t, k]) ** 2 + (path[1, t + 1, k] - path[1, t, k]) ** 2
            longest = max(longest, squared + (corner * (path[2, t + 1, k] - path[2, t, k])) ** 2)
    # Poses are put in between until nothing could slip through unnoticed.
    parts = max(math.ceil(math.sqrt(longest) / spacing), 1)
    dense = np.empty((3, steps * parts, count))
    for row in range(3):
        for i in range(steps * parts):
            t, share = i // parts, (i % parts + 1) / parts
            for k in range(count):
                dense[row, i, k] = path[row, t, k] + share * (path[row, t + 1, k] - path[row, t, k])
    # A single path fills the lanes with its own poses.
    rows = 1 if count == 1 else steps * parts
    gaps = clearances(dense.reshape(3, rows, -1), origin, points, edges, radius, required + 0.01).reshape(
        -1, count
    )
    free = np.full(count, steps)
    for i in range(steps * parts - 1, -1, -1):
        for k in range(count):
            free[k] = i // parts if gaps[i, k] < required else free[k]
    return free
