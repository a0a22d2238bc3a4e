"""Where the teacher passed nearer than the margin to something, as in a door or at a dock."""

import math

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.obstacles.footprint import gap_to
from dmpl_ros.control.situation import Setup
from dmpl_ros.geometry import Array, Pose

# The robot keeps this much less than the teacher's gap, in metres, but never less than the least.
_SLACK, _LEAST_GAP = 0.03, 0.002
# Noise puts a wall that was all but touched this far inside the footprint. Anything further in had moved.
_DEEPEST = -0.02
# A keyframe shows what stood there while the teacher drove this far to either side of it.
_WITNESSED = 0.6
_SPEED = 0.2
_CELL = 1.0


class TightPlaces:
    """The taught returns that the robot may come nearer to than the margin, slowly."""

    def __init__(self, setup: Setup) -> None:
        self._obstacles, self._cells = setup.obstacles, dict[tuple[int, int], Array]()
        network, keyframes, (margin, shape) = (
            setup.model.features.network,
            setup.model.keyframes,
            (setup.settings.margin, setup.obstacles.footprint),
        )
        self._slow: cKDTree | None = None
        if network is None or keyframes is None or not setup.settings.check_obstacles:
            return
        found, slow = [], np.zeros(len(network.stations), bool)
        for number, near in enumerate(network.positions.query_ball_point(keyframes.poses[:, :2], _WITNESSED)):
            stations, points = np.array(near, int), np.asarray(keyframes.points(number), float)
            gaps, nearest = _least_gaps(
                points, network.stations[stations, :3], shape.edges, shape.radius, margin + _SLACK
            )
            close = (gaps > _DEEPEST) & (gaps < margin + _SLACK)
            if close.any():
                found.append(
                    np.column_stack([points[close], margin - np.maximum(gaps[close] - _SLACK, _LEAST_GAP)])
                )
                slow[stations[nearest[close & (gaps < margin)]]] = True
        if slow.any():
            self._slow = cKDTree(network.stations[slow, :2])
        self._index(np.vstack([np.empty((0, 3)), *found]), setup.obstacles.reach)

    def fastest(self, poses: Array) -> Array:
        """Give the (N,) highest pace at (N, 3) `poses`."""
        if self._slow is None:
            return np.full(len(poses), np.inf)
        return np.where(self._slow.query(poses[:, :2], distance_upper_bound=0.15)[0] < np.inf, _SPEED, np.inf)

    def tolerate(self, pose: Pose) -> None:
        """Tell the obstacles which of them, within reach of `pose`, may be passed closely."""
        if (
            self._cells
            and (taught := self._cells.get((math.floor(pose[0] / _CELL), math.floor(pose[1] / _CELL))))
            is not None
        ):
            self._obstacles.tolerate(taught)

    def _index(self, taught: Array, reach: float) -> None:
        """List, for each cell of the floor, the taught returns within `reach` of it."""
        order = np.argsort(-taught[:, 2])
        taught = taught[order[np.unique((taught[order, :2] / 0.02).round(), axis=0, return_index=True)[1]]]
        spread = math.ceil(reach / _CELL)
        around = np.indices((2 * spread + 1,) * 2).reshape(2, -1).T - spread
        own = np.unique(np.floor(taught[:, :2] / _CELL), axis=0)
        cells = np.unique((own[:, None] + around).reshape(-1, 2), axis=0)
        for cell, near in zip(
            cells.astype(int).tolist(),
            cKDTree(taught[:, :2]).query_ball_point((cells + 0.5) * _CELL, reach + _CELL),
            strict=True,
        ):
            if near:
                self._cells[cell[0], cell[1]] = taught[near]


@compiled
def _least_gaps(
    points: Array, poses: Array, edges: Array, radius: float, limit: float
) -> tuple[Array, Array]:
    """Give each point's least gap, up to `limit`, to the footprint at (M, 3) `poses`, and at which it is."""
    gaps, nearest = np.full(len(points), limit), np.zeros(len(points), np.int64)
    for m in range(len(poses)):
        cos, sin = cos_sin(poses[m, 2])
        for i in range(len(points)):
            dx, dy = points[i, 0] - poses[m, 0], points[i, 1] - poses[m, 1]
            if dx * dx + dy * dy < (radius + limit) ** 2:
                gap = gap_to(cos * dx + sin * dy, cos * dy - sin * dx, edges, radius)
                if gap < gaps[i]:
                    gaps[i], nearest[i] = gap, m
    return gaps, nearest
