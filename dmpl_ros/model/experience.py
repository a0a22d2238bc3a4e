"""The demonstrations in summary: kernel centres, and what the teacher did next at each."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array

SNIPPET_PERIOD = 0.2
SNIPPET_STEPS = 10
_NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class Experience:
    """C centres in D dimensions, of which the first `states` are the state and the rest the action.

    Attributes:
        centres: (C, D).
        weights: (C,) the total weight of the rows that each stands for.
        bandwidth: (D,).
        snippets: (C, SNIPPET_STEPS, A) the actions that followed, every `SNIPPET_PERIOD`.
    """

    centres: Array
    weights: Array
    bandwidth: Array
    snippets: Array
    states: int

    def recall(self, state: Array) -> tuple[Array, float]:
        """Give the snippets of the centres nearest to an (S,) state, and how familiar it is, from 0 to 1."""
        centres, keys, snippets, scale, axis = self._index
        query = state * scale
        nearest, squared = _nearest(centres, axis, query, keys.searchsorted(query[axis]))
        return snippets.take(nearest, axis=0), math.exp(-squared / (2 * len(query)))

    @cached_property
    def _index(self) -> tuple[Array, Array, Array, Array, int]:
        scale = 1 / self.bandwidth[: self.states]
        scaled = self.centres[:, : self.states] * scale
        axis = int(np.ptp(scaled, axis=0).argmax())
        order = np.argsort(scaled[:, axis])
        return scaled[order], scaled[order, axis], self.snippets[order].astype(float), scale, axis


@compiled
def _nearest(centres: Array, axis: int, query: Array, above: int) -> tuple[Array, float]:
    """Search outwards from row `above` along the sorted `axis`, until it alone rules out the rest."""
    nearest = np.zeros(min(_NEIGHBOURS, len(centres)), np.int64)
    squares = np.full(len(nearest), np.inf)
    below = above - 1
    while below >= 0 or above < len(centres):
        if below < 0 or (
            above < len(centres) and centres[above, axis] + centres[below, axis] < 2 * query[axis]
        ):
            i, above = above, above + 1
        else:
            i, below = below, below - 1
        if (centres[i, axis] - query[axis]) ** 2 > squares[-1]:
            break
        squared = 0.0
        for d in range(len(query)):
            squared += (centres[i, d] - query[d]) ** 2
        rank = len(nearest) - 1
        if squared < squares[rank]:
            while rank and squared < squares[rank - 1]:
                squares[rank], nearest[rank] = squares[rank - 1], nearest[rank - 1]
                rank -= 1
            squares[rank], nearest[rank] = squared, i
    return nearest, squares[0]
