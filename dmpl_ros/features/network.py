"""The taught ground: the route, the branches that other lessons add to it, and the named places."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.alignment import NEAR, align, best_match
from dmpl_ros.features.branch import Branch
from dmpl_ros.features.places import Place
from dmpl_ros.features.spine import METRES_PER_RADIAN, SPACING, Spine
from dmpl_ros.geometry import Array, as_pose

# The robot can step over from one branch to another where they are this near, in metres.
SHARED = 0.5
# A lesson that keeps this near to a branch adds no ground to it.
_COVERED = 0.25
# Progress leaps by this much from one branch to the next, so that their densities do not mix.
_GAP = 5.0


@dataclass(frozen=True, eq=False)
class Network:
    """Branches in one frame. The first is the route, which is driven when no place is asked for."""

    branches: tuple[Branch, ...]
    places: tuple[Place, ...] = ()

    @cached_property
    def starts(self) -> Array:
        """The progress at which each branch begins."""
        return np.cumsum([0.0, *(each.spine.length + _GAP for each in self.branches[:-1])])

    @cached_property
    def stations(self) -> Array:
        """(N, 5) every station's x, y, yaw, branch and number on that branch."""
        return np.vstack(
            [
                np.column_stack(
                    [each.spine.poses, np.full(len(each.room), number), np.arange(len(each.room))]
                )
                for number, each in enumerate(self.branches)
            ]
        )

    @cached_property
    def progress(self) -> Array:
        """(N,) every station's progress."""
        return self.starts[self.stations[:, 3].astype(int)] + SPACING * self.stations[:, 4]

    @cached_property
    def positions(self) -> cKDTree:
        """Finds `stations` by their x and y."""
        return cKDTree(self.stations[:, :2])

    def nearest(self, poses: Array) -> Array:
        """Give the index in `stations` of the nearest to each of (M, 3) `poses`, counting heading."""
        return self._poses.query(_embedded(poses))[1]

    @cached_property
    def _poses(self) -> cKDTree:
        return cKDTree(_embedded(self.stations))

    def with_lesson(self, drive: Demonstration) -> tuple["Network", Array]:
        """Add a lesson's places, and its ground unless a branch covers it. Also give its (M,) progress."""
        network = self
        for number, branch in enumerate(self.branches):  # noqa: B007
            match = best_match(branch.spine, drive.pose)
            if match and match.off.max() < _COVERED:
                progress = match.progress
                break
        else:
            spine, number = Spine.through(drive.pose), len(self.branches)
            progress = spine.follow(drive.pose, 0.0)[0]
            added = Branch.along(spine, [(drive.pose, drive.velocity, progress)])
            network = replace(self, branches=(*self.branches, added))
        return network.with_marks(drive, number, progress), progress + network.starts[number]

    def with_marks(self, drive: Demonstration, branch: int, progress: Array) -> "Network":
        """Add the places that were marked during a drive that has this (M,) `progress` along a branch."""
        columns, places = (*drive.pose[:, :2].T, np.unwrap(drive.pose[:, 2]), progress), list(self.places)
        for name, time, wait in drive.marks:
            *pose, along = (np.interp(time, drive.time, column) for column in columns)
            place = Place(name, as_pose(pose), branch, int(self.branches[branch].spine.station(along)), wait)
            # Several lessons of one route mark the same place, and the robot waits there only once.
            if not any(_is_same_mark(place, each) for each in places):
                places.append(place)
        return replace(self, places=tuple(places))

    def touches(self, drive: Demonstration) -> bool:
        """Tell whether a drive shares ground with any branch."""
        return bool(self.positions.query(drive.pose[:, :2], distance_upper_bound=SHARED)[0].min() < SHARED)


def lay_out(drives: Sequence[Demonstration]) -> tuple[Network, list[Array]]:
    """Give the network that some drives make, and the progress of each one's rows."""
    spine, matches = align([each.pose for each in drives])
    aside = [i for i in range(len(drives)) if i not in matches]
    if not (branching := any(map(can_branch, drives))) and aside:
        raise RecordingError(
            f"{drives[aside[0]].source} does not follow the same route as"
            f" {drives[next(iter(matches))].source},"
            " in the same direction. Without scans or marked places, a model holds one route."
            f" {_way_out(drives[0])}"
        )
    route = Branch.along(
        spine, [(drives[i].pose, drives[i].velocity, each[0]) for i, each in matches.items()]
    )
    network, progress = Network((route,)), {}
    for i, (along, off) in sorted(matches.items()):
        # A detour leaves room on the route, and is also a way of its own.
        if branching and off.max() > _COVERED:
            aside.append(i)
        else:
            network, progress[i] = network.with_marks(drives[i], 0, along), along
    while aside:
        if (i := next((i for i in aside if network.touches(drives[i])), -1)) < 0:
            raise RecordingError(unconnected(drives[aside[0]]))
        network, progress[i] = network.with_lesson(drives[i])
        aside.remove(i)
    return network, [progress[i] for i in range(len(drives))]


def can_branch(drive: Demonstration) -> bool:
    """Tell whether a drive that leaves the route is meant to: its scans place it, or it has marked places."""
    return bool(drive.scans or drive.marks) or drive.points is not None


def unconnected(drive: Demonstration) -> str:
    """Say that a lesson shares no ground with the others."""
    return (
        f"{drive.source} never comes within {SHARED:g} m of the other lessons, so the robot could not get"
        " there. Teach a lesson that joins them, or leave it out with --skip-episodes."
    )


def _way_out(drive: Demonstration) -> str:
    anchoring = "If they began at the same spot but odometry restarted in between, use --anchor start. "
    return anchoring * (drive.frame != "start") + "To leave one out, use --skip-episodes."


def _is_same_mark(first: Place, second: Place) -> bool:
    alike = (first.name, first.branch) == (second.name, second.branch)
    return alike and abs(first.station - second.station) * SPACING < NEAR


def _embedded(poses: Array) -> Array:
    x, y, yaw = poses[:, :3].T
    return np.column_stack([x, y, METRES_PER_RADIAN * np.cos(yaw), METRES_PER_RADIAN * np.sin(yaw)])
