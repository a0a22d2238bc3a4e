"""Scripted teachers who know the map. They share no code with the way that a goal model finds its course."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from dmpl_ros import Observation
from dmpl_ros.geometry import Array, Twist, relative
from dmpl_ros.sim.drivers import Hand
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.world import World

_OFFSETS = np.linspace(-1.2, 1.2, 49)
_STATION = 0.2


class Manner(NamedTuple):
    """Speeds in the open and in a gap, and the distances to keep from things and from a right-hand wall."""

    speed: float
    gap_speed: float
    berth: float
    right_wall: float | None = None
    turn_rate: float = 1.0
    acceleration: float = 0.8


MANNERS = {
    "keep_right": Manner(0.5, 0.45, 0.5, right_wall=0.5),
    "keep_clear": Manner(0.5, 0.45, 1.2),
    "slow_in_gaps": Manner(0.7, 0.25, 0.7),
}


class Ways:
    """The shortest ways over a floor, as a grid planner gives them: jagged, and grazing every corner."""

    def __init__(self, floor: Floor) -> None:
        self._spots, self._tree = floor.spots, cKDTree(floor.spots)
        first, second = self._tree.query_pairs(0.15, output_type="ndarray").T
        lengths = np.hypot(*(floor.spots[first] - floor.spots[second]).T)
        self._graph = sparse.csr_matrix((lengths, (first, second)), (len(floor.spots),) * 2)

    def between(self, start: Array, goal: Array) -> Array:
        """Give (N, 2) cell centres."""
        first, last = self._tree.query([start[:2], goal[:2]])[1]
        way, onward = [first], dijkstra(self._graph, False, last, return_predecessors=True)[1]
        while way[-1] != last:
            way.append(onward[way[-1]])
        return self._spots[way]


def length_of(path: Array) -> float:
    return float(np.hypot(*np.diff(path[:, :2], axis=0).T).sum())


def _smoothed(line: Array, metres: float, spacing: float) -> Array:
    along = np.append(0.0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    stations = np.linspace(0, along[-1], round(along[-1] / spacing) + 2)
    even = np.column_stack([np.interp(stations, along, each) for each in line.T])
    padded = np.pad(even, ((40, 40), (0, 0)), "reflect", reflect_type="odd")
    return ndimage.gaussian_filter1d(padded, metres / spacing, axis=0)[40:-40]


def line_in_manner(walls: cKDTree, path: Array, manner: Manner) -> Array:
    """Shift a path sideways to where this teacher likes to be, by dynamic programming over its offsets."""
    spine = _smoothed(path, 0.6, _STATION)
    tangents = np.gradient(spine, axis=0)
    lefts = tangents[:, ::-1] * (-1, 1) / np.hypot(*tangents.T)[:, None]
    places = spine[:, None] + _OFFSETS[:, None] * lefts[:, None]
    room, nearest = walls.query(places)
    costs = 4 * np.maximum(1 - room / manner.berth, 0) ** 2 + 300 * np.maximum(0.42 - room, 0) ** 2
    costs += 0.05 * _OFFSETS**2
    if manner.right_wall:
        is_right = ((walls.data[nearest] - places) * lefts[:, None]).sum(axis=2) < 0
        costs += np.where(is_right, np.minimum(np.abs(room - manner.right_wall), 1.0), 1.0)
    costs[[0, -1]] += 100 * _OFFSETS**2
    steps = np.linalg.norm(places[1:, :, None] - places[:-1, None], axis=3)
    total, choices = costs[0], []
    for row, step in zip(costs[1:], steps, strict=True):
        options = total + 25 * step**2 + 1e3 * (np.abs(_OFFSETS - _OFFSETS[:, None]) > 0.21)
        choices.append(options.argmin(axis=1))
        total = row + options.min(axis=1)
    chosen = [total.argmin()]
    for each in choices[::-1]:
        chosen.append(each[chosen[-1]])
    return _smoothed(places[np.arange(len(places)), chosen[::-1]], 0.2, 0.05)


class PathTeacher:
    """Drives along a path in a manner, by pure pursuit with a wobbly stick, and stops at its end.

    Args:
        pauses: The times at which to stand still for three seconds.
    """

    def __init__(
        self, world: World, path: Array, manner: Manner, seed: int, pauses: tuple[float, ...] = ()
    ) -> None:
        walls = cKDTree(world.outline(0.05))
        self.done, self._manner, self._pauses, self._index = False, manner, pauses, 0
        self._line = line_in_manner(walls, path, manner)
        self._hand = Hand("joystick", manner.speed, manner.turn_rate, np.random.default_rng(seed))
        steps = np.diff(self._line, axis=0)
        lengths, headings = np.hypot(*steps.T), np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
        bends = np.abs(np.gradient(headings)) / lengths + 1e-6
        speeds = np.interp(walls.query(self._line[1:])[0], (0.5, 0.9), (manner.gap_speed, manner.speed))
        self._speeds = np.append(np.minimum(speeds, np.maximum(0.7 * manner.turn_rate / bends, 0.15)), 0.0)
        for i in range(len(lengths) - 1, -1, -1):
            reachable = math.sqrt(self._speeds[i + 1] ** 2 + 1.6 * manner.acceleration * lengths[i])
            self._speeds[i] = min(self._speeds[i], reachable)
        self._speed = self._time = 0.0

    def command(self, observation: Observation) -> Twist:
        manner, (time, pose) = self._manner, (observation.time, observation.pose)
        self._index += int(np.hypot(*(self._line[self._index : self._index + 30] - pose[:2]).T).argmin())
        last, reach = len(self._line) - 1, round((0.3 + 0.35 * self._speed) / 0.05)
        ahead, left, _ = relative(pose, (*self._line[min(self._index + reach, last)], 0.0))
        bearing, wanted = math.atan2(left, ahead), self._speeds[min(self._index + reach // 2, last - 1)]
        is_resting = self._index >= last - 3 or any(0 <= time - each < 3.0 for each in self._pauses)
        wanted = 0.0 if is_resting else wanted * np.interp(abs(bearing), (0.4, 0.9), (1.0, 0.0))
        most, self._time = manner.acceleration * (time - self._time), time
        self._speed += float(np.clip(wanted - self._speed, -1.5 * most, most))
        turn = (2 * self._speed / max(math.hypot(ahead, left), 0.3) + 0.8) * bearing * (not is_resting)
        self.done = self._index >= last - 3 and abs(observation.twist[0]) < 0.01
        return self._hand.move(time, (self._speed, float(np.clip(turn, -manner.turn_rate, manner.turn_rate))))
