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
from dmpl_ros.simd import (
    WIDTH,
    bits_less,
    ceil,
    count_bits,
    exp2,
    first,
    largest,
    like,
    load,
    maximum,
    minimum,
    splat,
    store,
    summed,
    trailing_zeros,
    where_less,
)

# The most, in nats, by which skipping may lower a result.
SKIPPING_ERROR = 3e-4
_LN2 = math.log(2.0)
_BATCH = 32
# Terms this many bits below the largest cannot change a float32 sum.
_NEGLIGIBLE = 60.0
_HEADROOM_BITS = 2.0

# Each query of a batch has these rows of lanes. Its sum so far is total * 2**top, and `skipped` is
# on the same scale.
_TOP, _TOTAL, _SKIPPED, _BEST_ROOT, _ROWS = range(0, 5 * WIDTH, WIDTH)


@compiled
def log_kernel_sums(
    origin: Any,
    factor: Array,
    leaves: Array,
    nodes: Array,
    levels: Array,
    queries: Array,
    order: Array,
    sums: Array,
) -> float:
    """Fill (M,) `sums` with log sum_i weight_i exp(-|(query - centre_i) / bandwidth|**2 / 2).

    Args:
        origin, factor, leaves, nodes, levels: From a `Tree`, whose precision is that of the work. An
            `origin` that is a tuple has this compiled for its length, which runs a quarter faster.
        queries: (M, D).
        order: Which queries to do, and in what order. It is overwritten.

    Returns:
        The lowest of those sums, or NaN if a query is not finite.
    """
    dimensions, lowest = len(origin), np.inf
    x = np.empty(_BATCH * dimensions, leaves.dtype)
    state = np.empty(_BATCH * _ROWS, leaves.dtype)
    bounds = np.empty(_BATCH * (levels[-1] - levels[-2]) * WIDTH, leaves.dtype)
    current = np.empty(_BATCH * len(leaves) + WIDTH, np.uint32)
    following = np.empty(len(current), np.uint32)

    pending, cut = len(order), _HEADROOM_BITS - math.log2(SKIPPING_ERROR)
    while pending:
        unsettled = 0
        for start in range(0, pending, _BATCH):
            size, finite = min(_BATCH, pending - start), True
            for q in range(size):
                for d in range(dimensions):
                    value = queries[np.uint64(order[start + q]), d]
                    finite &= abs(value) < np.inf
                    x[q * dimensions + d] = (value - origin[d]) * factor[d]
            if not finite:
                return np.nan
            _sum_batch(leaves, nodes, levels, x, dimensions, size, cut, state, bounds, current, following)
            for q in range(size):
                query, total = order[start + q], summed(load(state, q * _ROWS + _TOTAL))
                found = math.log(total) + _LN2 * first(load(state, q * _ROWS + _TOP))
                sums[query], order[unsettled] = found, query
                unsettled += summed(load(state, q * _ROWS + _SKIPPED)) > SKIPPING_ERROR * total
                if not found >= lowest:
                    lowest = found if found < lowest else -np.inf
        pending, cut = unsettled if cut < _NEGLIGIBLE else 0, cut + 2 * _HEADROOM_BITS
    return lowest


@inlined
def _sum_batch(
    leaves: Array,
    nodes: Array,
    levels: Array,
    x: Array,
    dimensions: int,
    size: int,
    cut: float,
    state: Array,
    bounds: Array,
    current: Array,
    following: Array,
) -> None:
    """Fill `state` for the first `size` queries in `x`. A visit is coded as node * _BATCH + query."""
    depth, roots, length = len(levels) - 1, levels[1], 0
    for q in range(size):
        for root in range(roots):
            store(bounds, length * WIDTH, _bounds(nodes, root, x, dimensions, q))
            current[length] = root * _BATCH + q
            length += 1

    # The first descent follows only each query's best box.
    for q in range(size):
        best, best_root = load(bounds, q * roots * WIDTH), like(bounds, 0.0)
        for root in range(1, roots):
            bound = load(bounds, (q * roots + root) * WIDTH)
            best, best_root = maximum(bound, best), where_less(best, bound, root, best_root)
        lane = _best_lane(best)
        store(state, q * _ROWS + _BEST_ROOT, best_root)
        following[q] = int(state[q * _ROWS + _BEST_ROOT + lane]) * WIDTH + lane
    for level in range(1, depth):
        for q in range(size):
            node = np.int64(following[q])
            following[q] = node * WIDTH + _best_lane(_bounds(nodes, levels[level] + node, x, dimensions, q))
    for q in range(size):
        terms = _terms(leaves, following[q] * _BATCH + q, x, dimensions)
        store(state, q * _ROWS + _TOP, ceil(largest(terms)))
        store(state, q * _ROWS + _TOTAL, 0.0)
        store(state, q * _ROWS + _SKIPPED, 0.0)

    for level in range(depth):
        for i in range(length if level else 0):
            node, q = _decoded(current[i])
            store(bounds, i * WIDTH, _bounds(nodes, levels[level] + node, x, dimensions, q))
        length = _open_boxes(current, length, following, bounds, cut, state)
        current, following = following, current

    for i in range(length):
        q, terms = _decoded(current[i])[1], _terms(leaves, current[i], x, dimensions)
        if bits_less(load(state, q * _ROWS + _TOP) + _NEGLIGIBLE / 2, terms):
            _raise_top(state, q, terms)
        added = _scaled(terms, load(state, q * _ROWS + _TOP))
        store(state, q * _ROWS + _TOTAL, load(state, q * _ROWS + _TOTAL) + added)


@inlined
def _best_lane(values: Any) -> int:
    return trailing_zeros(~bits_less(values, largest(values)))


@inlined
def _bounds(nodes: Array, node: int, x: Array, dimensions: int, q: int) -> Any:
    """Give the log2 of the most that each child of `node` could add at one query."""
    at = node * (2 * dimensions + 1) * WIDTH
    bound = load(nodes, at)
    for d in range(dimensions):
        lowest, highest = load(nodes, at + (2 * d + 1) * WIDTH), load(nodes, at + (2 * d + 2) * WIDTH)
        query = splat(x, q * dimensions + d)
        gap = query - minimum(maximum(lowest, query), highest)
        bound = bound - gap * gap
    return bound


@inlined
def _decoded(visit: int) -> tuple[Any, Any]:
    return np.int64(visit // _BATCH), np.int64(visit % _BATCH)


@inlined
def _terms(leaves: Array, visit: int, x: Array, dimensions: int) -> Any:
    """Give the log2 terms that one leaf's centres add at one query."""
    leaf, q = _decoded(visit)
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
def _open_boxes(visited: Array, count: int, children: Array, bounds: Array, cut: float, state: Array) -> int:
    """List the children that matter, count the rest as skipped, and give the list's length."""
    length = 0
    for i in range(count):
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
