"""Moving poses until they agree best with what was measured between them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from dmpl_ros.geometry import Array, relative, wrap

_MOST_ITERATIONS = 12
# A closure that is off by this many standard deviations has half its weight, so one wrong match does no harm.
_OUTLIER_SIGMAS = 4.0


class Edge(NamedTuple):
    """The measured pose of `second` in the frame of `first`, with its (3, 3) information in that frame."""

    first: int
    second: int
    step: Array
    information: Array
    closure: bool = False


def turned(matrices: Array, yaw: Array) -> Array:
    """Express (..., 3, 3) covariances or informations along the axes of frames that are turned by `yaw`."""
    rotations = _into(np.asarray(yaw))
    return rotations @ matrices @ np.swapaxes(rotations, -1, -2)


def _into(yaw: Array) -> Array:
    rotations = np.zeros((*yaw.shape, 3, 3))
    rotations[..., 0, 0] = rotations[..., 1, 1] = np.cos(yaw)
    rotations[..., 0, 1], rotations[..., 1, 0], rotations[..., 2, 2] = np.sin(yaw), -np.sin(yaw), 1.0
    return rotations


def optimise(poses: Array, edges: Sequence[Edge], fixed: int) -> Array:
    """Give the (K, 3) poses that fit `edges` best, by Gauss-Newton steps. The first `fixed` stay put."""
    poses = poses.copy()
    if not edges or fixed == len(poses):
        return poses
    first, second, steps, information, closure = map(np.array, zip(*edges, strict=True))
    rows = np.broadcast_to(np.arange(3 * len(edges)).reshape(-1, 3, 1), (len(edges), 3, 6))
    columns = np.broadcast_to(
        (3 * np.repeat([first, second], 3, axis=0).T + [0, 1, 2] * 2)[:, None], rows.shape
    )
    blocks = np.arange(len(edges) + 1)
    for iteration in range(_MOST_ITERATIONS):
        between = relative(poses[first], poses[second])
        errors = between - steps
        errors[:, 2] = wrap(errors[:, 2])
        squares = np.einsum("ni,nij,nj->n", errors, information, errors)
        weights = 1 / (1 + closure * (iteration > 1) * squares / _OUTLIER_SIGMAS**2)
        by_second = _into(poses[first, 2])
        by_first = -by_second
        by_first[:, 0, 2], by_first[:, 1, 2] = between[:, 1], -between[:, 0]
        values = np.concatenate([by_first, by_second], axis=2).ravel()
        shape = 3 * len(edges), poses.size
        jacobian = sparse.csc_matrix((values, (rows.ravel(), columns.ravel())), shape)[:, 3 * fixed :]
        weighted = jacobian.T @ sparse.bsr_matrix((weights[:, None, None] * information, blocks[:-1], blocks))
        # The damping holds still whatever no edge fixes, such as a lesson's place along a bare corridor.
        normal = weighted @ jacobian + 1e-4 * sparse.identity(jacobian.shape[1])
        change = spsolve(normal.tocsc(), weighted @ errors.ravel(), "MMD_AT_PLUS_A").reshape(-1, 3)
        poses[fixed:] -= change
        if iteration > 1 and np.abs(change).max() < 1e-3:
            break
    return poses
