"""Kernel centres sorted into a tree of boxes, so that far groups can be skipped together."""

import math
from typing import Any, NamedTuple

import numpy as np

from dmpl_ros.compiled import inlined
from dmpl_ros.geometry import Array
from dmpl_ros.simd import WIDTH, load, maximum, splat

# Trying this many nodes costs no more than one further level would.
_MOST_ROOTS = 4


class Tree(NamedTuple):
    """Leaves of `WIDTH` neighbouring centres, under nodes of `WIDTH` children.

    Coordinates are scaled so that a centre c adds 2**(log2 weight - |x - c|**2) at x. Unused
    places have no weight.

    Attributes:
        scaling: (2, D) float64 origin and factor, with x = (query - origin) * factor.
        leaves: (L, D + 1, WIDTH) log2 weights, then coordinates.
        nodes: (N, 2 D + 1, WIDTH) each child's log2 total weight, then its lowest and highest
            coordinate on each axis. Each level follows the one above it.
        levels: The index of each level's first node, and then N.
    """

    scaling: Array
    leaves: Array
    nodes: Array
    levels: Array

    def in_float32(self) -> "Tree":
        """Give the same tree at the precision that runs fastest."""
        return self._replace(leaves=_aligned(self.leaves, np.float32), nodes=_aligned(self.nodes, np.float32))


@inlined
def box_bounds(nodes: Array, node: int, corners: Array, low: int, high: int, axes: int) -> Any:
    """Give the log2 of the most that each child of `node` could add anywhere in a box.

    Its corners, on the first `axes` axes, begin at flat positions `low` and `high` of `corners`.
    """
    at = node * nodes.shape[1] * WIDTH
    bound = load(nodes, at)
    for d in range(axes):
        lowest, highest = load(nodes, at + (2 * d + 1) * WIDTH), load(nodes, at + (2 * d + 2) * WIDTH)
        gap = maximum(maximum(lowest - splat(corners, high + d), splat(corners, low + d) - highest), 0.0)
        bound = bound - gap * gap
    return bound


def build_tree(samples: Array, weights: Array, bandwidth: Array, axes: int | None = None) -> Tree:
    """Sort (N, D) `samples` with positive `weights` into a float64 tree, cut along the first `axes`."""
    # Centring first keeps float32 precise at UTM coordinates.
    origin, factor = (samples.min(axis=0) + samples.max(axis=0)) / 2, np.sqrt(np.log2(np.e) / 2) / bandwidth
    leaves = _leaves(np.vstack([weights, ((samples - origin) * factor).T]), axes or len(origin))
    mass, low, high = leaves[0], leaves[1:], leaves[1:]
    levels: list[Array] = []
    while not levels or len(mass) > _MOST_ROOTS:
        spare = (0, -len(mass) % WIDTH)
        mass = np.pad(mass.sum(axis=1), spare).reshape(-1, WIDTH)
        low, high = (
            np.pad(each, ((0, 0), spare), "edge").reshape(len(each), -1, WIDTH)
            for each in (low.min(axis=2), high.max(axis=2))
        )
        levels.insert(0, np.vstack([mass[None], np.stack([low, high], axis=1).reshape(-1, *mass.shape)]))
    nodes = np.hstack(levels)
    with np.errstate(divide="ignore"):
        leaves[0], nodes[0] = np.log2(leaves[0]), np.log2(nodes[0])
    firsts = np.cumsum([0, *(level.shape[1] for level in levels)])
    leaves, nodes = (_aligned(each.swapaxes(0, 1), np.float64) for each in (leaves, nodes))
    return Tree(np.array([origin, factor]), leaves, nodes, firsts)


def _leaves(rows: Array, axes: int) -> Array:
    """Arrange (1 + D, N) weights and coordinates as (1 + D, L, WIDTH), cutting along the widest axis."""
    count = rows.shape[1]
    # A first cut into 4 to 8 slabs lets all later cuts be halvings, with few places left unused.
    halvings = max(math.ceil(math.log2(count / (8 * WIDTH))), 0)
    slabs = math.ceil(count / (WIDTH << halvings))
    filler = rows[:, np.linspace(0, count - 1, (slabs * WIDTH << halvings) - count).astype(int)]
    filler[0] = 0.0
    groups = np.hstack([rows, filler])[:, None]
    for parts in [slabs] + [2] * halvings:
        each, size = np.arange(groups.shape[1]), groups.shape[2] // parts
        widest = groups[1 + groups[1 : 1 + axes].std(axis=2).argmax(axis=0), each]
        order = np.argpartition(widest, size * np.arange(parts), axis=1) + widest.shape[1] * each[:, None]
        groups = groups.reshape(len(rows), -1).take(order.reshape(-1, size), axis=1)
    return groups


def _aligned(values: Array, dtype: type) -> Array:
    """Copy `values` to where no row straddles two cache lines."""
    size = values.size * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    copy: Array = memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(values.shape)
    copy[...] = values
    return copy
