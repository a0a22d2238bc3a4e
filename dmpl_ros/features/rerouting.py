"""Putting a correction in place of the stretch of a network that it went round."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.alignment import NEAR, best_match
from dmpl_ros.features.branch import Branch
from dmpl_ros.features.network import Network, can_branch, unconnected
from dmpl_ros.features.spine import SPACING, Spine
from dmpl_ros.geometry import Array

# Metres of route for each metre that a correction's end lies beside it.
_JOINT_LENGTH = 3.0


class Change(NamedTuple):
    """A changed network.

    Attributes:
        progress: (M,) that of the new drive's rows.
        replaced: The old progress from and to which the drive took the network's place.
        shift: How much the progress beyond that has grown.
    """

    network: Network
    progress: Array
    replaced: tuple[float, float] = (np.inf, np.inf)
    shift: float = 0.0


def extended(network: Network, drive: Demonstration) -> Change:
    """Add a lesson, and take nothing away."""
    if not network.touches(drive):
        raise RecordingError(unconnected(drive))
    return Change(*network.with_lesson(drive))


def corrected(network: Network, drive: Demonstration) -> Change:
    """Put `drive` in place of the stretch between where it leaves a branch and where it rejoins."""
    matches = [(number, best_match(each.spine, drive.pose)) for number, each in enumerate(network.branches)]
    rejoining = [(number, each) for number, each in matches if each and each.off[each.shared - 1] <= NEAR]
    is_lesson = can_branch(drive) and not drive.takeover
    if is_lesson and (drive.marks or not rejoining):
        return extended(network, drive)
    if not rejoining:
        raise RecordingError(
            f"{drive.source}: a correction must begin and end within {NEAR:g} m of the route"
        )
    number, match = max(rejoining, key=lambda pair: pair[1].score)
    branch = network.branches[number]
    poses, runs_past_end = branch.spine.poses, match.shared < len(drive.pose)
    first, last = branch.spine.station(match.progress[[0, -1]]).tolist()
    if last <= first + 1 and not runs_past_end:
        raise RecordingError(f"{drive.source}: a correction must rejoin the route further on than it left")
    # A person never leaves or rejoins exactly on the route, so each joint gets room to slope gently.
    run_up, run_out = np.rint(_JOINT_LENGTH * match.off[[0, -1]] / SPACING).astype(int).tolist()
    first, last = (
        max(first - run_up, 0),
        len(poses) - 1 if runs_past_end else min(last + run_out, len(poses) - 1),
    )

    spine = Spine.through(np.vstack([poses[first], drive.pose, poses[:0] if runs_past_end else poses[last]]))
    progress = spine.follow(drive.pose, 0.0)[0]
    detour = Branch.along(spine, [(drive.pose, drive.velocity, progress)])
    _join_under_way(
        detour.pace, branch.pace[first, 0], 0.0 if runs_past_end else branch.pace[last, 0], progress
    )
    grown = len(spine.poses) - (last + 1 - first)
    places = []
    for each in network.places:
        if each.branch == number and each.station >= first:
            nearest = first + int(spine.distances(np.array(each.pose)).argmin())
            each = each._replace(station=each.station + grown if each.station > last else nearest)
        places.append(each)
    branches = list(network.branches)
    branches[number], start = branch.spliced(first, detour, last + 1), network.starts[number]
    changed = replace(network, branches=tuple(branches), places=tuple(places))
    stretch = start + first * SPACING, start + last * SPACING
    return Change(changed, progress + stretch[0], stretch, grown * SPACING)


def _join_under_way(pace: Array, before: float, after: float, progress: Array) -> None:
    """The person stopped to take over and to hand back, which is no reason for the robot to."""
    usual, ramp = np.median(pace), round(0.3 / SPACING)
    head, tail = pace[: int(progress[0] / SPACING) + ramp], pace[max(int(progress[-1] / SPACING) - ramp, 0) :]
    np.maximum(head, min(before, usual), out=head)
    np.maximum(tail, min(after, usual), out=tail)
