"""The shortest way through a network, along its branches and across wherever they share ground."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from dmpl_ros.control.following.reference import SHARPEST_JOINT
from dmpl_ros.control.situation import Setup
from dmpl_ros.features.network import SHARED
from dmpl_ros.features.places import Place
from dmpl_ros.geometry import Array, Pose, wrap
from dmpl_ros.localisation.coverage import two_way_keyframes
from dmpl_ros.recordings.frames import drifts

_STATIONS_PER_NODE = 4
_NEIGHBOURS = 16
# In metres: for each metre against the taught direction, for stepping across, for each metre of that step,
# and for each radian of turning on the spot.
_AGAINST, _CROSSING, _ASIDE, _TURNING = 1.02, 0.1, 1.5, 0.05

Visit = tuple[int, int, int]
"""A branch, and the stations from which and to which it is driven."""


class Graph:
    """Every few stations are two nodes: node i goes the taught way, and node N + i against it."""

    def __init__(self, setup: Setup) -> None:
        network = setup.model.features.network
        assert network
        self._network, self._turns = network, setup.motion.sharpest == math.inf
        self._clearance = setup.obstacles.footprint.radius
        self._firsts = np.cumsum([0, *(len(each.room) for each in network.branches)])
        special = [self._firsts[each.branch] + each.station for each in network.places]
        cusps = [first + each.cusps for first, each in zip(self._firsts, network.branches, strict=False)]
        regular = np.flatnonzero(network.stations[:, 4] % _STATIONS_PER_NODE == 0)
        self._index = np.unique(np.concatenate([regular, self._firsts[1:] - 1, special, *cusps]).astype(int))
        self._nodes, count = network.stations[self._index], len(self._index)
        self._positions = cKDTree(self._nodes[:, :2])
        forwards = np.concatenate([each.velocities[:, 0] >= -0.01 for each in network.branches])[self._index]
        self._headings = np.concatenate([self._nodes[:, 2], self._nodes[:, 2] + math.pi * forwards])
        self._edges = [
            np.concatenate(each) for each in zip(*self._along(setup), *self._across(setup), strict=True)
        ]
        self._count = count

    def shortest_way(self, pose: Pose, place: Place, closed: list[Array]) -> list[Visit] | None:
        """Give the way from `pose` to a place that avoids the `closed` points, or None."""
        count, (sources, targets, costs) = self._count, self._edges
        apart, nearest = self._positions.query(pose[:2], _NEIGHBOURS)
        nearest, apart = (np.tile(each[apart <= apart[0] + 0.25], 2) for each in (nearest, apart))
        nearest[len(nearest) // 2 :] += count
        entering = _ASIDE * apart + self._turn_cost(self._headings[nearest] - pose[2], 1.0)
        sources, targets = np.append(sources, np.full(len(nearest), 2 * count)), np.append(targets, nearest)
        costs = np.append(costs, entering)
        shut = np.zeros(count, bool)
        for point in closed:
            shut[self._positions.query_ball_point(point, self._clearance + 0.1)] = True
        usable = np.isfinite(costs) & ~shut[targets % count]
        matrix = csr_array((costs[usable] + 1e-9, (sources[usable], targets[usable])), (2 * count + 1,) * 2)
        matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        distances, before = dijkstra(matrix, indices=2 * count, return_predecessors=True)

        station = self._firsts[place.branch] + place.station
        ends = np.abs(self._index - station).argmin() + np.array([0, count])
        totals = distances[ends] + self._turn_cost(self._headings[ends] - place.pose[2], 1.0)
        if totals.min() == math.inf:
            return None
        nodes = [int(ends[totals.argmin()])]
        while before[nodes[-1]] != 2 * count:
            nodes.append(int(before[nodes[-1]]))
        return self._visits(np.array(nodes[::-1]))

    def _visits(self, nodes: Array) -> list[Visit]:
        branches, stations = self._nodes[nodes % self._count, 3:].astype(int).T
        onward = np.diff(nodes) == np.where(nodes[:-1] < self._count, 1, -1)
        cuts = [0, *(np.flatnonzero(~onward | (np.diff(branches) != 0)) + 1).tolist(), len(nodes)]
        return [
            (int(branches[a]), int(stations[a]), int(stations[b - 1])) for a, b in pairwise(cuts) if b - a > 1
        ]

    def _turn_cost(self, turns: Array, most: float) -> Array:
        """A base that cannot turn on the spot can take up no more than `most` radians."""
        turns = np.abs(wrap(turns))
        return np.where(self._turns or turns <= most, _TURNING * turns, math.inf)

    def _along(self, setup: Setup) -> list[tuple[Array, Array, Array]]:
        nodes, count = self._nodes, len(self._nodes)
        first = np.flatnonzero(np.diff(nodes[:, 3]) == 0)
        steps = nodes[first + 1] - nodes[first]
        costs = np.hypot(steps[:, 0], steps[:, 1]) + _TURNING * np.abs(steps[:, 2])
        one_way = np.concatenate([each.one_way for each in self._network.branches])[self._index]
        one_way |= ~two_way_by_scans(setup, nodes)
        back = ~(one_way[first] & one_way[first + 1])
        return [
            (first, first + 1, costs),
            (count + first[back] + 1, count + first[back], _AGAINST * costs[back]),
        ]

    def _across(self, setup: Setup) -> list[tuple[Array, Array, Array]]:
        count = len(self._nodes)
        # Two passes that are nearer together than the robot is wide can have nothing between them.
        reach = min(SHARED, 2 * setup.obstacles.footprint.thickness + 0.1)
        apart, others = self._positions.query(self._nodes[:, :2], _NEIGHBOURS, distance_upper_bound=reach)
        own, rank = np.nonzero(apart < reach)
        others, apart = others[own, rank], apart[own, rank]
        same_pass = (self._nodes[own, 3] == self._nodes[others, 3]) & (
            np.abs(own - others) <= 1 + reach / 0.2
        )
        edges = []
        for leaving, joining in ((0, 0), (0, count), (count, 0), (count, count)):
            wanted = ~same_pass | ((own == others) & (leaving != joining))
            sources, targets = own[wanted] + leaving, others[wanted] + joining
            turning = self._turn_cost(self._headings[targets] - self._headings[sources], SHARPEST_JOINT / 2)
            edges.append((sources, targets, _CROSSING + _ASIDE * apart[wanted] + turning))
        return edges


def two_way_by_scans(setup: Setup, nodes: Array) -> Array:
    """Tell at which nodes the robot can find its position while facing the other way."""
    keyframes, lidar = setup.model.keyframes, setup.model.lidar
    if keyframes is None or not drifts(setup.model.frame):
        return np.ones(len(nodes), bool)
    nearest = cKDTree(keyframes.poses[:, :2]).query(nodes[:, :2])[1]
    return two_way_keyframes(keyframes, lidar.view if lidar else None)[nearest]
