"""The compiled sum of Gaussian kernels, in the log domain, to a stated tolerance.

A query first follows its most promising boxes down to one leaf, which shows how large its largest
term is at least. It then opens only the boxes that could add something comparable. What the others
could add is summed too, and a query for which that is over the tolerance is done again more
carefully, so the error from skipping is bounded, not estimated.

One vector operation tests sixteen boxes or adds sixteen centres. Queries go down the tree in
batches, a level at a time, so that the loops hardly branch and their iterations overlap.
"""

import math
from typing import Any

import numpy as np

from dmpl_ros.compiled import compiled, inlined
from dmpl_ros.geometry import Array
from dmpl_ros.rewards.tree import box_bounds
from dmpl_ros.simd import (
    WIDTH,
    bits_less,
    ceil,
    count_bits,
    exp2,
    first,
    largest,
    load,
    maximum,
    splat,
    store,
    summed,
    trailing_zeros,
    where_less,
)

_LN2 = math.log(2.0)
_BATCH = 32
# Terms this many bits below the largest cannot change a float32 sum.
_NEGLIGIBLE = 60.0
_HEADROOM_BITS = 2.0

# Each query of a batch has these rows of lanes. Its sum so far is total * 2**top, and `skipped` is
# on the same scale.
_TOP, _TOTAL, _SKIPPED, _BEST_BOUND, _BEST_NODE, _ROWS = range(0, 6 * WIDTH, WIDTH)


@compiled
def log_kernel_sums(
    scaling: Array, leaves: Array, nodes: Array, levels: Array, queries: Array, tolerance: float
) -> Array:
    """Give (M,) log sum_i weight_i exp(-|(query - centre_i) / bandwidth|**2 / 2).

    Args:
        scaling, leaves, nodes, levels: A `Tree`, whose precision is the precision of the work.
        queries: (M, D).
        tolerance: The most, in nats, by which skipping may lower a result.
    """
    sums = np.empty(len(queries))
    x = np.empty((_BATCH, queries.shape[1]), leaves.dtype)
    state = np.empty(_BATCH * _ROWS, leaves.dtype)
    bounds = np.empty(_BATCH * (levels[-1] - levels[-2]) * WIDTH, leaves.dtype)
    visits = np.empty((2, _BATCH * len(leaves) + WIDTH), np.uint32)

    pending, cut = np.arange(len(queries)), _HEADROOM_BITS - math.log2(tolerance)
    while len(pending):
        unsettled = 0
        for start in range(0, len(pending), _BATCH):
            size = min(_BATCH, len(pending) - start)
            for d in range(x.shape[1]):
                for q in range(size):
                    x[q, d] = (queries[np.uint64(pending[start + q]), d] - scaling[0, d]) * scaling[1, d]
            _sum_batch(leaves, nodes, levels, x, size, cut, state, bounds, visits)
            for q in range(size):
                query, total = pending[start + q], summed(load(state, q * _ROWS + _TOTAL))
                sums[query] = math.log(total) + _LN2 * first(load(state, q * _ROWS + _TOP))
                pending[unsettled] = query
                unsettled += summed(load(state, q * _ROWS + _SKIPPED)) > tolerance * total
        pending, cut = pending[: unsettled if cut < _NEGLIGIBLE else 0], cut + 2 * _HEADROOM_BITS
    return sums


@inlined
def _sum_batch(
    leaves: Array,
    nodes: Array,
    levels: Array,
    x: Array,
    size: int,
    cut: float,
    state: Array,
    bounds: Array,
    visits: Array,
) -> None:
    """Fill `state` for the first `size` rows of `x`. A visit is coded as node * _BATCH + query."""
    depth = len(levels) - 1
    for q in range(size):
        store(state, q * _ROWS + _TOP, np.finfo(leaves.dtype).min)
        store(state, q * _ROWS + _TOTAL, 0.0)
        store(state, q * _ROWS + _SKIPPED, 0.0)

    # The first descent follows only each query's best box. A tree of one level has no need of it.
    current, following, length = visits[0], visits[1], 0
    for descent in range(depth == 1, 2):
        length = 0
        for root in range(levels[1]):
            for q in range(size):
                current[length] = root * _BATCH + q
                length += 1
        for level in range(depth):
            for q in range(size):
                store(state, q * _ROWS + _BEST_BOUND, -np.inf)
                store(state, q * _ROWS + _BEST_NODE, 0.0)
            for i in range(length):
                node, q = _decoded(current[i])
                bound = box_bounds(nodes, levels[level] + node, x, q * x.shape[1], q * x.shape[1], x.shape[1])
                store(bounds, i * WIDTH, bound)
                best, best_node = load(state, q * _ROWS + _BEST_BOUND), load(state, q * _ROWS + _BEST_NODE)
                store(state, q * _ROWS + _BEST_NODE, where_less(best, bound, node, best_node))
                store(state, q * _ROWS + _BEST_BOUND, maximum(bound, best))

            at_bottom = level == depth - 1
            for q in range(size if descent == 0 or at_bottom else 0):
                best = load(state, q * _ROWS + _BEST_BOUND)
                lane = trailing_zeros(~bits_less(best, largest(best)))
                following[q] = (int(state[q * _ROWS + _BEST_NODE + lane]) * WIDTH + lane) * _BATCH + q
            for q in range(size if at_bottom else 0):
                _raise_top(state, q, _terms(leaves, following[q], x))
            length = _open_boxes(current[:length], following, bounds, cut, state) if descent else size
            current, following = following, current

    for i in range(length):
        q, terms = _decoded(current[i])[1], _terms(leaves, current[i], x)
        if bits_less(load(state, q * _ROWS + _TOP) + _NEGLIGIBLE / 2, terms):
            _raise_top(state, q, terms)
        added = _scaled(terms, load(state, q * _ROWS + _TOP))
        store(state, q * _ROWS + _TOTAL, load(state, q * _ROWS + _TOTAL) + added)


@inlined
def _decoded(visit: int) -> tuple[Any, Any]:
    return np.int64(visit // _BATCH), np.int64(visit % _BATCH)


@inlined
def _terms(leaves: Array, visit: int, x: Array) -> Any:
    """Give the log2 terms that one leaf's centres add at one query."""
    (leaf, q), dimensions = _decoded(visit), x.shape[1]
    at = leaf * (dimensions + 1) * WIDTH
    terms = load(leaves, at)
    for d in range(dimensions):
        gap = load(leaves, at + (d + 1) * WIDTH) - splat(x, q * dimensions + d)
        terms = terms - gap * gap
    return terms


@inlined
def _scaled(exponents: Any, top: Any) -> Any:
    return exp2(maximum(exponents - top, -_NEGLIGIBLE))


@inlined
def _raise_top(state: Array, q: int, terms: Any) -> None:
    # A whole-number top makes the rescaling exact, so its error cannot pile up.
    top = load(state, q * _ROWS + _TOP)
    higher = maximum(ceil(largest(terms)), top)
    rescale = _scaled(top, higher)
    store(state, q * _ROWS + _TOP, higher)
    store(state, q * _ROWS + _TOTAL, load(state, q * _ROWS + _TOTAL) * rescale)
    store(state, q * _ROWS + _SKIPPED, load(state, q * _ROWS + _SKIPPED) * rescale)


@inlined
def _open_boxes(visited: Array, children: Array, bounds: Array, cut: float, state: Array) -> int:
    """List the children that matter, count the rest as skipped, and give the list's length."""
    length = 0
    for i in range(len(visited)):
        node, q = _decoded(visited[i])
        bound, top = load(bounds, i * WIDTH), load(state, q * _ROWS + _TOP)
        # The factor keeps the cut from being lost in rounding, very far from the data.
        least = top * (1 + 1e-6) - cut
        wanted, left_out = bits_less(least, bound), where_less(least, bound, 0.0, _scaled(bound, top))
        store(state, q * _ROWS + _SKIPPED, load(state, q * _ROWS + _SKIPPED) + left_out)
        # Writing four at a time, wanted or not, is cheaper than a branch for each.
        end = length + count_bits(wanted)
        while True:
            for _ in range(4):
                children[np.uint64(length)] = (node * WIDTH + trailing_zeros(wanted)) * _BATCH + q
                wanted, length = wanted & (wanted - 1), length + 1
            if length >= end:
                break
        length = end
    return length
