"""The course to steer at every place near the robot: a navigation function over the next few metres."""

import math

import numpy as np

from dmpl_ros.compiled import bearing, compiled, cos_sin, inlined, wrapped
from dmpl_ros.features.goal.grid import BERTH, CELL, Grid
from dmpl_ros.features.goal.marching import COST, EAST, NORTH, finish_line, march
from dmpl_ros.features.goal.way import SPACING
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.motion.limits import Limits

LOOKAHEAD = 4.0
LEEWAY = 1.5
# A goal that the robot does not fit on counts as reached from this many metres away.
GOAL_TOLERANCE = 0.25
# The field goes this far beyond the leeway, so that it leads a robot back from there.
_FRINGE = 0.3
# The finish line's half width is at most this share of its distance from the robot, and from the goal.
_SPLAY = 0.4
# These are shares of the top speed.
_PURSUIT_SPEEDS = (0.12, 0.25, 0.45, 0.7, 1.0)
# Cutting a corner of the path may save this many metres.
_SHORT_CUT = 0.35
_FEWEST_POINTS = 8
_TANGENT_POINTS = 4
_RETREAT_POINTS = 5
_AROUND_GOAL = CELL / 2 * (np.indices((9, 9)).reshape(2, -1).T - 4.0)
_AROUND_GOAL = _AROUND_GOAL[np.argsort(-np.hypot(*_AROUND_GOAL.T))]
_AROUND_GOAL = _AROUND_GOAL[np.hypot(*_AROUND_GOAL.T) <= GOAL_TOLERANCE - CELL / 2]


class Course:
    """Leads round obstacles to a line across the path, a few metres on or just round its next corner.

    Ending at a line, and not at a point, leaves it to the lessons where in a corridor to drive.

    Args:
        stretch: (K, 2) the next points of the path.
        beyond: The metres of path that follow the stretch.
        obstacles: (N, 2).
        radius: How far from obstacles the robot has to stay.
        leeway: How far from the path it may go.

    Attributes:
        open_for: How many metres of the stretch can be reached; infinite if all of it.
    """

    def __init__(
        self,
        position: tuple[float, float],
        stretch: Array,
        beyond: float,
        obstacles: Array,
        radius: float,
        leeway: float,
    ) -> None:
        joining = np.linspace(position, stretch[0], 1 + int(math.dist(position, stretch[0]) / (2 * SPACING)))
        spine, reach = np.vstack([joining, stretch[::-2]]), leeway + _FRINGE
        self.grid = grid = Grid.around(spine, reach + 2 * CELL, obstacles, radius + BERTH)
        strayed, local = grid.to(spine, reach + CELL) - np.float32(leeway), stretch - grid[:2]
        self._goal, self.open_for = (math.inf, math.inf), math.inf
        # Where an obstacle covers the finish line, one further on will do, or else one before it.
        first = _before_bend(stretch)
        further = range(len(stretch) - 1, first, -_RETREAT_POINTS)[::-1]
        for last in (first, *further, *range(first - _RETREAT_POINTS, -1, -_RETREAT_POINTS)):
            left = beyond + (len(stretch) - 1 - last) * SPACING
            if left:
                x, y = local[last].tolist()
                dx, dy = (local[last] - local[max(last - _TANGENT_POINTS, 0)]).tolist()
                length = math.hypot(dx, dy) + 1e-9
                width = min(leeway, _SPLAY * min(math.dist(position, stretch[last]), left))
                seeds = finish_line(grid.distances, x, y, dx / length, dy / length, max(width, 2 * radius))
            else:
                # Only where the goal itself is too tight is a place beside it the cheapest.
                offsets = np.hypot(*_AROUND_GOAL.T)[:, None]
                seeds = np.hstack([local[last] + _AROUND_GOAL, offsets, -_AROUND_GOAL / GOAL_TOLERANCE])
            self._field = march(grid.distances, strayed, _FRINGE, radius, seeds)
            if self.costs(np.array([position]))[0] < math.inf:
                self._goal = self._goal if left else tuple(local[last].tolist())
                self.open_for = math.inf if last >= first else last * SPACING
                return
        self.open_for = 0.0

    def costs(self, places: Array) -> Array:
        """Give the cost to go from (N, 2) `places`, in metres of open ground."""
        return self.grid._replace(distances=self._field[COST]).at(places)

    def errors(self, poses: Array) -> Array:
        """Give (T, K) how far to the left of the course the (3, T, K) `poses` of rollouts point.

        It is pi where no way leads on, and zero once a rollout has got to the goal.
        """
        return _errors(self._field, self.grid.x, self.grid.y, *self._goal, poses)

    def error(self, pose: Pose) -> float:
        """Give the same for one pose."""
        return float(self.errors(np.array(pose).reshape(3, 1, 1))[0, 0])

    def pursuits(self, pose: Pose, velocity: Array, limits: Limits, period: float, steps: int) -> Array:
        """Give the (3, N, steps) velocities with which trackers, slow to fast, would keep to the course.

        They are offered to the reward as candidates, so that some candidate always fits a narrow gap.
        """
        start = pose[0] - self.grid.x, pose[1] - self.grid.y, pose[2]
        rates = limits.max_acceleration, limits.max_turn_acceleration, limits.max_turn_rate
        return _pursuits(self._field, start, velocity, limits.max_speed, rates, period, steps)


@compiled
def _before_bend(stretch: Array) -> int:
    """Give the last point to which the straight line is hardly a short cut."""
    for i in range(_FEWEST_POINTS, len(stretch)):
        chord = math.sqrt((stretch[i, 0] - stretch[0, 0]) ** 2 + (stretch[i, 1] - stretch[0, 1]) ** 2)
        if i * SPACING - chord > _SHORT_CUT:
            return i
    return len(stretch) - 1


@inlined
def _direction(field: Array, x: float, y: float) -> tuple[float, float]:
    """Interpolate between the four cells round a place. Those that lead nowhere have no direction."""
    rows, columns = field.shape[1:]
    u, v = min(max(x / CELL, 0.0), columns - 1.001), min(max(y / CELL, 0.0), rows - 1.001)
    column, row = int(u), int(v)
    east = north = 0.0
    for up in range(2):
        for right in range(2):
            weight = abs(column + 1 - right - u) * abs(row + 1 - up - v)
            east += weight * field[EAST, row + up, column + right]
            north += weight * field[NORTH, row + up, column + right]
    return east, north


@inlined
def _error(east: float, north: float, yaw: float) -> float:
    return wrapped(yaw - bearing(east, north)) if east != 0 or north != 0 else math.pi


@compiled
def _errors(field: Array, x: float, y: float, goal_x: float, goal_y: float, poses: Array) -> Array:
    steps, count = poses.shape[1:]
    errors, easts, norths, under_way = (
        np.empty((steps, count)),
        np.empty(count),
        np.empty(count),
        np.ones(count),
    )
    for t in range(steps):
        for k in range(count):
            at_x, at_y = poses[0, t, k] - x, poses[1, t, k] - y
            easts[k], norths[k] = _direction(field, at_x, at_y)
            under_way[k] *= (at_x - goal_x) ** 2 + (at_y - goal_y) ** 2 >= GOAL_TOLERANCE**2
        # In a loop of its own, this part vectorises.
        for k in range(count):
            errors[t, k] = under_way[k] * _error(easts[k], norths[k], poses[2, t, k])
    return errors


@compiled
def _pursuits(
    field: Array,
    start: Pose,
    velocity: Array,
    top_speed: float,
    rates: tuple[float, float, float],
    period: float,
    steps: int,
) -> Array:
    velocities, tick = np.zeros((3, len(_PURSUIT_SPEEDS), steps)), period / 2
    speed_change, turn_change, top_turn_rate = rates[0] * tick, rates[1] * tick, rates[2]
    for n in range(len(_PURSUIT_SPEEDS)):
        (x, y, yaw), v, w, speed = start, velocity[0], velocity[2], top_speed * _PURSUIT_SPEEDS[n]
        for t in range(2 * steps):
            cos, sin = cos_sin(yaw)
            east, north = _direction(field, x + period * v * cos, y + period * v * sin)
            error = _error(east, north, yaw + tick * w)
            wanted_w = min(max(-(1.5 + 2.5 * speed) * error, -top_turn_rate), top_turn_rate)
            v += min(max(speed * max(1 - error * error, 0.0) - v, -speed_change), speed_change)
            w += min(max(wanted_w - w, -turn_change), turn_change)
            x, y, yaw = x + v * tick * cos, y + v * tick * sin, yaw + w * tick
            velocities[0, n, t // 2], velocities[2, n, t // 2] = v, w
    return velocities
