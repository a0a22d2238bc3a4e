"""The scans that a model keeps, and which of them are neighbours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree

from dmpl_ros.compiled import compiled, wrapped
from dmpl_ros.geometry import Array, transform_points
from dmpl_ros.localisation.surfaces import MOST_POINTS

# A keyframe with fewer points than this saw too little to be recognised by.
FEWEST_POINTS = 20
_NEIGHBOURHOOD_M = 7.0
_MOST_VISITED = 160
_MOST_NEIGHBOURS = 20
# A normal is stored as its angle in this many steps to the half turn, and no normal as `_NO_NORMAL`.
_ANGLE_STEPS = 127
_NO_NORMAL = -128


@dataclass(frozen=True, eq=False)
class Keyframes:
    """Taught scans, about 0.5 m or 0.4 rad apart.

    Attributes:
        poses: (K, 3) where the robot was, in the model's frame.
        starts: (K + 1,) the row of `surfaces` at which each keyframe begins.
        surfaces: (P, 4) points and normals in their keyframe's base frame: see `surfaces_of`.
        links: (L, 2) pairs of keyframes that followed one another, or whose scans were matched. Only
            keyframes that a few links join are sure to agree with each other.
    """

    poses: Array
    starts: Array
    surfaces: Array
    links: Array

    @classmethod
    def of(cls, poses: Array, scans: Sequence[Array], links: Array) -> "Keyframes":
        """Gather the surfaces of each keyframe into one array."""
        starts = np.cumsum([0, *map(len, scans)])
        return cls(np.array(poses, float), starts, np.concatenate(scans), np.reshape(links, (-1, 2)))

    def __len__(self) -> int:
        return len(self.poses)

    def scan(self, index: int) -> Array:
        """Give one keyframe's rows of `surfaces`."""
        return self.surfaces[self.starts[index] : self.starts[index + 1]]

    def points(self, index: int) -> Array:
        """Give the (M, 2) points that one keyframe saw, in the model's frame."""
        return transform_points(self.poses[index], self.scan(index)[:, :2])

    def walls(self, spacing: float = 0.05) -> Array:
        """Give (M, 2) points of all that was seen, in the model's frame, one for each `spacing` square."""
        points = np.concatenate([self.points(index) for index in range(len(self))])
        cells = np.floor((points - self.poses[0, :2]) / spacing).astype(np.int64)
        return points[np.unique((cells[:, 0] << 32) + cells[:, 1], return_index=True)[1]]

    def nearest(self, pose: Sequence[float]) -> tuple[int, float]:
        """Give the keyframe that is nearest to a position, and its distance."""
        distance, index = self._tree.query(pose[:2])
        return int(index), float(distance)

    def neighbourhood(self, index: int) -> Array:
        """List keyframes linked to `index` within a few metres: itself first, and fewer further off."""
        return _neighbourhood(self.poses, self._graph.indptr, self._graph.indices, index)

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.poses[:, :2])

    @cached_property
    def _graph(self) -> csr_matrix:
        ends = np.vstack([self.links, self.links[:, ::-1]]).T.astype(np.int32)
        return csr_matrix((np.ones(ends.shape[1]), tuple(ends)), shape=(len(self), len(self)))

    def arrays(self) -> dict[str, Array]:
        """Give what a model file stores: five bytes for each point."""
        nx, ny = self.surfaces[:, 2:].T
        angles = np.rint(np.arctan2(ny, nx) * _ANGLE_STEPS / np.pi)
        return {
            "poses": self.poses,
            "counts": np.diff(self.starts).astype(np.int16),
            "points": np.rint(1000 * self.surfaces[:, :2]).astype(np.int16),
            "normals": np.where((nx == 0) & (ny == 0), _NO_NORMAL, angles).astype(np.int8),
            "links": self.links.astype(np.int32),
        }

    @classmethod
    def from_arrays(
        cls, poses: Array, counts: Array, points: Array, normals: Array, links: Array
    ) -> "Keyframes":
        """Rebuild keyframes from `arrays`. Compiled code trusts their sizes, so all are checked here."""
        starts, links = np.cumsum(np.r_[0, counts.astype(int)]), links.astype(int)
        shapes = poses.shape, points.shape, normals.shape, links.shape
        if not len(poses) or shapes != ((len(counts), 3), (starts[-1], 2), (starts[-1],), (len(links), 2)):
            raise ValueError("the keyframes' arrays do not fit together")
        if ((counts < 0) | (counts > MOST_POINTS)).any() or ((links < 0) | (links >= len(poses))).any():
            raise ValueError("a keyframe's size or link is out of range")
        angles, on_line = normals / _ANGLE_STEPS * np.pi, normals != _NO_NORMAL
        columns = [
            points.astype(np.int16) / np.float32(1000),
            on_line * np.cos(angles).astype(np.float32),
            on_line * np.sin(angles).astype(np.float32),
        ]
        surfaces = np.ascontiguousarray(np.column_stack(columns), np.float32)
        return cls(np.ascontiguousarray(poses, float), starts, surfaces, links)


@compiled
def _neighbourhood(poses: Array, first_link: Array, linked: Array, centre: int) -> Array:
    """Spread out along the links as Dijkstra's search does, and skip keyframes that add no new view."""
    found, distances = np.empty(_MOST_VISITED, np.int64), np.empty(_MOST_VISITED)
    chosen = np.empty(_MOST_NEIGHBOURS, np.int64)
    found[0], distances[0] = centre, 0.0
    count, taken = 1, 0
    while taken < _MOST_NEIGHBOURS:
        slot = 0
        for i in range(count):
            slot = i if distances[i] < distances[slot] else slot
        here, distance = found[slot], distances[slot]
        if distance > _NEIGHBOURHOOD_M:
            break
        distances[slot] = math.inf
        new_view = True
        for other in chosen[:taken]:
            apart = math.hypot(poses[here, 0] - poses[other, 0], poses[here, 1] - poses[other, 1])
            if (
                distance > 0.8
                and apart < 0.35 * distance
                and abs(wrapped(poses[here, 2] - poses[other, 2])) < 1
            ):
                new_view = False
        if new_view:
            chosen[taken] = here
            taken += 1
        for other in linked[first_link[here] : first_link[here + 1]]:
            known = False
            for i in range(count):
                known |= found[i] == other
            if not known and count < _MOST_VISITED:
                step = math.hypot(poses[here, 0] - poses[other, 0], poses[here, 1] - poses[other, 1])
                found[count], distances[count] = other, distance + max(step, 0.2)
                count += 1
    return chosen[:taken]
