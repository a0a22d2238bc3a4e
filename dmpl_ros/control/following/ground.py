"""A model's network as one robot can drive it. Every mission with that model shares this."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dmpl_ros.control.following.graph import Graph
from dmpl_ros.control.following.reference import Stretch, stretches
from dmpl_ros.control.following.tight_places import TightPlaces
from dmpl_ros.control.situation import Setup


class Ground:
    """The network, with its tight places and the graph of its junctions."""

    def __init__(self, setup: Setup) -> None:
        assert setup.model.features.network
        self._setup, self.network = setup, setup.model.features.network
        self.tight_places = TightPlaces(setup)
        if self.network.places:
            self.graph  # noqa: B018 - Built now, so that no step has to.

    @cached_property
    def graph(self) -> Graph:
        """The ways between the network's stations."""
        return Graph(self._setup)

    def stretches(self, branch: int, first: int, last: int) -> Iterator[Stretch]:
        """Give the way between two stations of a branch, slowed in its tight places."""
        for each in stretches(self.network, branch, first, last):
            yield each._replace(pace=np.minimum(each.pace, self.tight_places.fastest(each.poses)[:, None]))
