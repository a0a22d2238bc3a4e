"""A rough, quick density for ranking rollouts.

`kernel` serves scattered queries to a guaranteed error. Rollout states come in tight bunches and
only need to be put in order, so here sixteen of them share one list of nearby leaves, and the
density and its state marginal come from one pass. Near the data the error is under 0.1 nats. Far
from it a sum can be too low, but it keeps falling with distance.
"""

import math
from typing import Any

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array
from dmpl_ros.rewards.tree import box_bounds, build_tree
from dmpl_ros.simd import (
    WIDTH,
    bits_less,
    first,
    from_bits,
    largest,
    like,
    load,
    maximum,
    splat,
    store,
    to_bits,
    trailing_zeros,
    where_less,
)

_LN2 = math.log(2.0)
# A leaf is left out if the most it can add in the queries' box is this many bits below the best.
_CUT = 7.0
# The bits of a float32 near 2**e spell (e + _BIAS) * _STEP. Exponents are kept on that scale, so that
# `from_bits` raises two to them, to 6%. `to_bits` takes the logarithm, and cancels most of that error.
_BIAS, _STEP = 127.0, 2.0**23
_ROOT_STEP = math.sqrt(_STEP)
# Below this a float32 sum runs out of range, and its largest term stands in for it.
_SMALLEST_SUM = (_BIAS - 100.0) * _STEP

Axes = tuple[tuple[int, ...], tuple[int, ...]]


class RoughDensity:
    """Kernel sums over (C, D) `centres`, of which the first `states` columns are the state."""

    def __init__(self, centres: Array, weights: Array, bandwidth: Array, states: int) -> None:
        tree = build_tree(centres, weights, bandwidth, states)
        tree.leaves[:, 0] = (tree.leaves[:, 0] + _BIAS) * _STEP
        tree.leaves[:, 1:] *= _ROOT_STEP
        self._tree = tree.in_float32()
        # A tuple's length is known when compiling, so the loops over axes are unrolled.
        self._axes = (0,) * states, (0,) * centres.shape[1]

    def log_sums(self, columns: Array) -> Array:
        """Give the (2, M) log sums at (D, M) `columns`: over all dimensions, and over the state alone."""
        count = columns.shape[1]
        if count < WIDTH:
            return self.log_sums(columns[:, np.arange(WIDTH) % count])[:, :count]
        return _log_sums(*self._tree, np.ascontiguousarray(columns, float), self._axes)


@compiled
def _log_sums(
    scaling: Array, leaves: Array, nodes: Array, levels: Array, columns: Array, axes: Axes
) -> Array:
    states, dimensions, count = len(axes[0]), len(axes[1]), columns.shape[1]
    sums = np.empty((2, count))
    x, box = np.empty((dimensions, WIDTH), np.float32), np.empty((2, dimensions), np.float32)
    bounds, lists = np.empty((len(nodes), WIDTH), np.float32), np.empty((2, len(leaves)), np.int64)
    for start in range(0, count, WIDTH):
        at = min(start, count - WIDTH)
        for d in range(dimensions):
            store(x, d * WIDTH, (load(columns, d * count + at) - scaling[0, d]) * scaling[1, d])
        for d in range(states):
            box[0, d], box[1, d] = (
                -first(largest(0.0 - load(x, d * WIDTH))),
                first(largest(load(x, d * WIDTH))),
            )
        chosen = _nearby_leaves(nodes, levels, box, states, bounds, lists)
        for d in range(dimensions):
            store(x, d * WIDTH, load(x, d * WIDTH) * _ROOT_STEP)
        joint, marginal = _sum_leaves(leaves, lists[(len(levels) - 1) % 2, :chosen], x, axes)
        store(sums, at, (joint * (1 / _STEP) - _BIAS) * _LN2)
        store(sums, count + at, (marginal * (1 / _STEP) - _BIAS) * _LN2)
    return sums


@inlined
def _nearby_leaves(nodes: Array, levels: Array, box: Array, states: int, bounds: Array, lists: Array) -> int:
    """List the leaves near the queries' box, level by level in alternate `lists`, and give their number."""
    length, depth = levels[1], len(levels) - 1
    for root in range(length):
        lists[0, root] = root
    for level in range(depth):
        current, following, best = lists[level % 2], lists[1 - level % 2], like(bounds, -np.inf)
        for i in range(length):
            bound = box_bounds(nodes, levels[level] + current[i], box, 0, box.shape[1], states)
            store(bounds, i * WIDTH, bound)
            best = maximum(bound, best)
        # Boxes further up are looser, and far from the data that looseness counts for more.
        least, opened = largest(best) * 1.2 - _CUT * (depth - level), 0
        for i in range(length):
            wanted = bits_less(least, load(bounds, i * WIDTH))
            while wanted:
                following[opened] = current[i] * WIDTH + trailing_zeros(wanted)
                wanted, opened = wanted & (wanted - 1), opened + 1
        length = opened
    return length


@inlined
def _sum_leaves(leaves: Array, chosen: Array, x: Array, axes: Axes) -> tuple[Any, Any]:
    """Take four centres at a time, so that the processor need not wait for its own results."""
    states, dimensions = len(axes[0]), len(axes[1])
    joint = marginal = like(x, 0.0), like(x, -np.inf)
    for leaf in chosen:
        for block in range(WIDTH // 4):
            at = leaf * (dimensions + 1) * WIDTH + 4 * block
            terms = _less_squares(_four(leaves, at), leaves, at, x, 0, states)
            marginal = _accumulate(marginal, terms)
            joint = _accumulate(joint, _less_squares(terms, leaves, at, x, states, dimensions))
    return _logarithm(joint), _logarithm(marginal)


@inlined
def _four(leaves: Array, at: int) -> Any:
    return splat(leaves, at), splat(leaves, at + 1), splat(leaves, at + 2), splat(leaves, at + 3)


@inlined
def _less_squares(terms: Any, leaves: Array, at: int, x: Array, low: int, high: int) -> Any:
    """Take the squared distances along some axes off the exponents."""
    a, b, c, d = terms
    for axis in range(low, high):
        here, centres = load(x, axis * WIDTH), _four(leaves, at + (axis + 1) * WIDTH)
        p, q, r, s = here - centres[0], here - centres[1], here - centres[2], here - centres[3]
        a, b, c, d = a - p * p, b - q * q, c - r * r, d - s * s
    return a, b, c, d


@inlined
def _accumulate(so_far: Any, terms: Any) -> tuple[Any, Any]:
    (total, top), (a, b, c, d) = so_far, terms
    added = (from_bits(a) + from_bits(b)) + (from_bits(c) + from_bits(d))
    return total + added, maximum(maximum(maximum(a, b), maximum(c, d)), top)


@inlined
def _logarithm(summed: Any) -> Any:
    total, top = summed
    return where_less(top, _SMALLEST_SUM, top, to_bits(total))
