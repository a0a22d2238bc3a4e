"""The weighted Gaussian kernel density, and the paper's proximal reward."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array
from dmpl_ros.rewards.kernel import log_kernel_sums
from dmpl_ros.rewards.tree import Tree, build_tree

# The promised 1e-3 nats is shared between skipped centres, float32 rounding and `exp2`.
_ROUNDING_ERROR = 6e-4
_FLOAT32_ROUNDING = 2.0**-24
# Up to this many dimensions, the kernel is compiled for each number of them.
_MOST_UNROLLED = 16
# A tree with more bytes than this does not stay in a core's cache, so queries are sorted by place.
_CACHE_BYTES, _FEWEST_SORTED, _CELLS = 2**20, 1000, 16


class KernelDensity:
    """p(x) = sum_i weight_i N(x; sample_i, diag(bandwidth**2)), with weights that sum to one.

    Args:
        samples: (N, D).
        bandwidth: Each dimension's standard deviation, (D,), or one for all.
        weights: (N,), not negative; equal if omitted.
    """

    def __init__(self, samples: ArrayLike, bandwidth: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.samples = np.array(samples, float)
        if self.samples.ndim != 2 or not self.samples.size or not np.isfinite(self.samples).all():
            raise DmplError(
                f"samples must be a finite, non-empty (N, D) array; got shape {self.samples.shape}"
            )
        count, dimensions = self.samples.shape
        self.bandwidth = (
            np.array(bandwidth, float) if np.ndim(bandwidth) else np.full(dimensions, bandwidth, float)
        )
        if (
            self.bandwidth.shape != (dimensions,)
            or not ((self.bandwidth > 0) & (self.bandwidth < np.inf)).all()
        ):
            raise DmplError(f"bandwidth must be {dimensions} positive, finite numbers; got {bandwidth!r}")
        weights = np.ones(count) if weights is None else np.asarray(weights, float)
        if weights.shape != (count,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise DmplError(f"weights must be {count} finite numbers, none negative and not all zero")
        self.weights = weights / weights.sum()

        used = self.weights > 0
        tree = build_tree(self.samples[used], self.weights[used], self.bandwidth)
        origin, factor = tree.scaling
        self._exact = origin, factor, *tree[1:]
        unrolled = tuple(origin.tolist()) if dimensions <= _MOST_UNROLLED else origin
        self._fast = unrolled, factor, *tree.in_float32()[1:]
        self._is_large = tree.leaves.nbytes / 2 > _CACHE_BYTES
        self._log_volume = float(np.log(np.sqrt(2 * np.pi) * self.bandwidth).sum())
        self._trusted_above = _lowest_trusted_in_float32(tree)

    def log_density(self, queries: ArrayLike) -> Array:
        """Give log p at (M, D) `queries`, in nats, to within 1e-3 however far they are from the data."""
        queries = np.array(queries, float, order="C", ndmin=2)
        if queries.shape[1:] == self.bandwidth.shape:
            sums, in_float32 = np.empty(len(queries)), self._trusted_above < 0
            tree = self._fast if in_float32 else self._exact
            lowest = log_kernel_sums(*tree, queries, self._order(queries), sums)
            if in_float32 and lowest <= self._trusted_above:
                log_kernel_sums(*self._exact, queries, np.flatnonzero(~(sums > self._trusted_above)), sums)
            if not math.isnan(lowest):
                return sums - self._log_volume
        raise DmplError(
            f"queries must be a finite (M, {len(self.bandwidth)}) array; got shape {queries.shape}"
        )

    def _order(self, queries: Array) -> Array:
        """Give the order in which to take `queries`: for a large tree, one that keeps neighbours together."""
        if not self._is_large or len(queries) < _FEWEST_SORTED:
            return np.arange(len(queries))
        cells = np.zeros(len(queries), np.uint8)
        for axis, low, high in self._widest_axes:
            # Whatever is not finite is refused later.
            with np.errstate(all="ignore"):
                cell = ((queries[:, axis] - low) * (_CELLS / (high - low))).clip(0, _CELLS - 1)
                cells = cells * _CELLS + cell.astype(np.uint8)
        return np.argsort(cells, kind="stable")

    @cached_property
    def _widest_axes(self) -> list[tuple[int, float, float]]:
        """The two axes on which the samples span most bandwidths, each with its range."""
        widest = np.argsort(self.samples.std(axis=0) / self.bandwidth)[-2:]
        return [(axis, self.samples[:, axis].min(), self.samples[:, axis].max()) for axis in widest]

    def log_reward(self, queries: ArrayLike) -> Array:
        """Give the log of the proximal reward R = p / ||p||_2, which maximises <p, R> at unit norm."""
        return self.log_density(queries) - self.log_norm

    def reward(self, queries: ArrayLike) -> Array:
        """Give the proximal reward itself."""
        return np.exp(self.log_reward(queries))

    @cached_property
    def log_norm(self) -> float:
        """log ||p||_2. The integral of two Gaussians' product is a Gaussian of twice the variance."""
        wider = KernelDensity(self.samples, np.sqrt(2) * self.bandwidth, self.weights)
        return float(logsumexp(wider.log_density(self.samples), b=self.weights)) / 2

    def marginal(self, dimensions: Sequence[int]) -> "KernelDensity":
        """Give the density over some of the dimensions, with the others integrated out."""
        kept = list(dimensions)
        return KernelDensity(self.samples[:, kept], self.bandwidth[kept], self.weights)


def _lowest_trusted_in_float32(tree: Tree) -> float:
    """Give the log sum below which rounding may exceed its share of the error.

    A term at distance r from the query, in data of radius R, is off by about u (2 r R + 4 r**2) bits
    at most, where u is float32's rounding; the terms that matter have r**2 close to -log2 sum.
    """
    radius = float(np.linalg.norm(tree.nodes[0, 2::2].max(axis=1)))
    allowed = _ROUNDING_ERROR / np.log(2) / _FLOAT32_ROUNDING
    distance = (np.sqrt(radius**2 + 4 * allowed) - radius) / 4
    return -float(distance**2 * np.log(2))
