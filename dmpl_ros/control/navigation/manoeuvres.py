"""Choosing a few turns and short moves that fit the footprint, for where driving on is not possible."""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from dmpl_ros.compiled import along_arc, compiled
from dmpl_ros.control.navigation.legs import Leg, Manoeuvre
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.goal.course import Course
from dmpl_ros.geometry import Array, Pose, as_pose, relative, wrap

# Moves are (K, L, 2): the metres and the turn of each of L legs, for K candidates.
_POSES_PER_LEG = 8
_TURNS = (0.0, *(side * each for each in (0.12, 0.25, 0.5, 0.8, 1.2, 1.6, 2.2, 2.8) for side in (1, -1)))
_SHIFTS = (0.0, 0.1, 0.2, 0.4, 0.7, -0.1, -0.25, -0.5, -1.0, -2.0)
# A car's arcs, as shares of its turning radius, and its curvatures, as shares of the sharpest.
_ARCS, _LOCKS = (0.15, 0.4, 0.8, 1.3, -0.15, -0.4, -0.8, -1.3), (-0.9, 0.0, 0.9)
# After a manoeuvre the robot must be able to go this many metres along the course.
_ONWARD = 0.25
# What turning by a radian, ending a radian off course, and having no room to go on cost, in metres.
_TURN_COST, _ERROR_COST, _CRAMPED_COST = 0.3, 3.0, 10.0
_CHECKED_AT_ONCE, _MOST_CHECKED = 16, 384


def onto_course(
    setup: Setup, now: Situation, course: Course, speed: float, must_shift: bool
) -> Manoeuvre | None:
    """Give the least that faces the robot along the course with room to go on, or gets it nearer to that.

    Args:
        must_shift: Whether turning on the spot is known not to be enough.
    """
    motion = setup.motion
    if motion.sharpest < math.inf:
        moves = _car_moves(motion.sharpest, 2)
        ends = _poses(now.pose, moves, 1)[:, -1:].copy()
        costs = _ERROR_COST * np.abs(course.errors(ends)[0]) / motion.sharpest
    else:
        moves = np.array(
            [[(0, turn), (shift, 0), (0, 0), (_ONWARD, 0)] for turn in _TURNS for shift in _SHIFTS]
        )
        moves = moves[(moves[:, 1, 0] != 0) | ((moves[:, 0, 1] == 0) & (not must_shift))]
        ends = _poses(now.pose, moves[:, :2].copy(), 1)[:, -1:].copy()
        errors = course.errors(ends)[0]
        # It turns to the course by the shorter way or the longer, or, where there is no room, not at all.
        moves, ends = np.tile(moves, (3, 1, 1)), np.tile(ends, 3)
        moves[:, 2, 1] = np.concatenate([-errors, np.copysign(math.tau, errors) - errors, 0 * errors])
        moves[-len(errors) :, 3, 0] = 0.0
        costs = np.append(np.zeros(2 * len(errors)), _CRAMPED_COST + _TURN_COST * np.abs(errors))
        costs[~moves[:, :3].any(axis=(1, 2))] = math.inf
    costs += course.costs(ends[:2, 0].T) + _effort(moves) + 2 * np.abs(moves[:, :3, 0]).sum(axis=1)
    return _cheapest_clear(setup, now, moves, costs, speed, lambda legs: legs[:3])


def onto_heading(setup: Setup, now: Situation, goal: Pose, speed: float) -> Manoeuvre | None:
    """Give what brings a robot that is at the goal to the goal's heading, or nearer to it."""
    motion, error = setup.motion, wrap(goal[2] - now.pose[2])
    if motion.sharpest < math.inf:
        moves = _car_moves(motion.sharpest, 2, min(abs(error) / 1.5, 1.0))
        # A last arc, through the goal's position, closes each candidate.
        ahead, left, _ = relative(_poses(now.pose, moves, 1)[:, -1].T, goal).T
        turn = 2 * np.arctan(left / (ahead + 1e-9))
        last = np.column_stack([ahead / np.sinc(turn / math.pi), turn])
        moves = np.concatenate([moves, last[:, None]], axis=1)
        left_over = np.abs(wrap(error - moves[:, :, 1].sum(axis=1)))
        is_useful = (np.abs(turn) <= motion.sharpest * np.abs(last[:, 0])) & (left_over < 0.8 * abs(error))
        costs = np.where(is_useful, 10 * left_over / motion.sharpest + _effort(moves), math.inf)
    else:
        turns = (error, error - math.copysign(math.tau, error))
        shifts = (0.0, 0.1, -0.1, 0.2, -0.2)
        moves = np.array([[(shift, 0.0), (0.0, turn)] for turn in turns for shift in shifts])
        costs = _effort(moves) + 20 * np.abs(moves[:, 0, 0])
    return _cheapest_clear(setup, now, moves, costs, speed)


def onto_place(setup: Setup, now: Situation, place: Array, speed: float) -> Manoeuvre | None:
    """Give the arc, or else the turn and the straight line, that ends on a (2,) place near by."""
    ahead, left, _ = relative(now.pose, (*place, 0.0)).tolist()
    distance, bearing, sharpest = math.hypot(ahead, left), math.atan2(left, ahead), setup.motion.sharpest
    turn = 2 * math.atan(left / (ahead + 1e-9))
    arc = ahead / float(np.sinc(turn / math.pi))
    moves = np.array([[(0.0, 0.0), (arc, turn)], [(0.0, bearing), (distance, 0.0)]])
    if sharpest < math.inf:
        allowed = [abs(turn) <= sharpest * abs(arc), False]
    else:
        allowed = [abs(bearing) < 0.6, setup.motion.is_at_rest(now.action)]
    return _cheapest_clear(setup, now, moves, np.where(allowed, (0.0, 1.0), math.inf), speed)


def _car_moves(sharpest: float, legs: int, scale: float = 1.0) -> Array:
    arcs = [(scale * arc / sharpest, scale * arc * lock) for arc in _ARCS for lock in _LOCKS]
    return np.array(list(product(arcs, repeat=legs)))


def _effort(moves: Array) -> Array:
    return np.abs(moves).sum(axis=1) @ (1.0, _TURN_COST)


def _cheapest_clear(
    setup: Setup,
    now: Situation,
    moves: Array,
    costs: Array,
    speed: float,
    driven: Callable[[list[Leg | None]], list[Leg | None]] = list,
) -> Manoeuvre | None:
    limits = setup.motion.limits
    costs[(moves[:, :, 0] < 0).any(axis=1) & (limits.min_speed == 0)] = math.inf
    order = np.argsort(costs)[: min(np.isfinite(costs).sum(), _MOST_CHECKED)]
    for first in range(0, len(order), _CHECKED_AT_ONCE):
        some = moves[order[first : first + _CHECKED_AT_ONCE]]
        poses = _poses(now.pose, some, _POSES_PER_LEG)
        if (clear := setup.obstacles.free_steps(now.pose, poses) == poses.shape[1]).any():
            ends = poses[:, _POSES_PER_LEG - 1 :: _POSES_PER_LEG, clear.argmax()].T
            legs = [
                Leg(as_pose(end), max(np.sign(length) * speed, limits.min_speed)) if length or turn else None
                for end, (length, turn) in zip(ends, some[clear.argmax()], strict=True)
            ]
            return Manoeuvre([each for each in driven(legs) if each], now.pose[2])
    return None


@compiled
def _poses(start: Pose, moves: Array, parts: int) -> Array:
    """Give the (3, L * parts, K) poses along each candidate's legs."""
    poses = np.empty((3, moves.shape[1] * parts, len(moves)))
    for k in range(len(moves)):
        x, y, yaw = start
        for t in range(poses.shape[1]):
            x, y, yaw = along_arc(
                x, y, yaw, moves[k, t // parts, 0] / parts, 0.0, moves[k, t // parts, 1] / parts
            )
            poses[0, t, k], poses[1, t, k], poses[2, t, k] = x, y, yaw
    return poses
