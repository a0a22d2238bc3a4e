"""Driving the whole route: from wherever the robot stands to its end, with its waits and laps."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.following.follower import outside
from dmpl_ros.control.following.ground import Ground
from dmpl_ros.control.following.reference import Stretch
from dmpl_ros.control.missions.base import Mission, Target
from dmpl_ros.control.missions.errand import Errand
from dmpl_ros.control.missions.path import PathMission
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import SettingsError
from dmpl_ros.features.spine import SPACING
from dmpl_ros.geometry import Pose, wrap

# A route is closed if it ends this near to a part of itself that lies well before the end.
_CLOSING_GAP = 0.6
_SHORTEST_LAP = 2.0
# A robot this near to a pass, in metres, stands on it, and one this much further from it does not.
_ON_IT, _BESIDE_IT = 0.04, 0.1
# A base that cannot turn on the spot must face the route to within this angle.
_FACING_AWAY = 1.0
# Standing still at either end of a lesson, within this many metres of it, is no wait.
_AT_THE_END = 0.1


class WholeRoute(PathMission):
    """The usual mission of a route model."""

    def __init__(self, setup: Setup, ground: Ground | None = None) -> None:
        super().__init__(setup, ground)
        self._route = self.ground.network.branches[0]
        self._last = len(self._route.room) - 1
        self._seam = self._find_seam() if setup.settings.laps > 1 else 0

    def anew(self) -> Mission:
        return WholeRoute(self.setup, self.ground)

    def go_to(self, target: Target, frame: Pose | None) -> Mission:
        return Errand(self.anew, self.setup, self.ground, target, frame)

    def carried_on(self, earlier: Mission) -> Mission:
        if isinstance(earlier, Errand):
            return self.go_to(earlier.target, None)
        self.covered = earlier.covered if isinstance(earlier, WholeRoute) else 0.0
        return self

    def finished(self) -> str:
        return "The robot has reached the end of the route."

    def lay_out(self, now: Situation) -> tuple[Iterator[Stretch], float, float]:
        laps, lap_length = self.setup.settings.laps, (self._last - self._seam) * SPACING
        lap = min(max(math.floor((self.covered - self._seam * SPACING) / lap_length), 0), laps - 1)
        first = min(self._locate(now.observation.pose, self.covered - lap * lap_length), self._last - 1)
        further = (self._from(self._seam) for _ in range(laps - 1 - lap))
        total = (laps - 1) * lap_length + self._last * SPACING
        return (
            chain(self._from(first), chain.from_iterable(further)),
            lap * lap_length + first * SPACING,
            total,
        )

    def _from(self, first: int) -> Iterator[Stretch]:
        """Give the stretches of one lap from a station on, cut at each place that has a wait."""
        ends = first + _AT_THE_END / SPACING, self._last - _AT_THE_END / SPACING
        waits = [each for each in self.ground.network.places if each.branch == 0 and each.wait > 0]
        for place in sorted(waits, key=lambda each: each.station):
            if max(ends[0], first) < place.station < ends[1]:
                *earlier, last = self.ground.stretches(0, first, place.station)
                yield from (*earlier, last.ending_at(place.pose, place.name, place.wait))
                first = place.station
        yield from self.ground.stretches(0, first, self._last)

    def _locate(self, pose: Pose, reached: float) -> int:
        """Give the station to go on from, for a run that had `reached` some progress."""
        poses, room, limit = self._route.spine.poses, self._route.room, self.setup.settings.max_route_distance
        squares = (poses[:, 0] - pose[0]) ** 2 + (poses[:, 1] - pose[1]) ** 2
        near = np.flatnonzero(squares <= max((limit + max(room.max(), -room.min())) ** 2, squares.min()))
        beyond = outside(poses[near], room[near], pose)
        if beyond.min() > limit:
            anchoring = ", or use anchor:=start to lay the route from where it stands"
            anchored = "start" in (self.setup.settings.anchor, self.setup.model.frame)
            raise Standstill(
                Status.FAR_FROM_ROUTE,
                f"The robot is {beyond.min():.2f} m from the route, and starts within {limit:g} m. Drive it"
                f" nearer{', or call reset to lay the route afresh' if anchored else anchoring}.",
            )
        # Where several passes are near, the one that the run had reached wins: a loop's start, not its end.
        near = near[beyond <= limit]
        distances, skipped = (
            self._route.spine.distances(np.array(pose))[near],
            np.abs(near * SPACING - reached),
        )
        best = (distances + 1.1 * skipped / (skipped + 1.5)).argmin()
        # But a robot that stands exactly on another pass, with some way still to go, was put there.
        exact = (distances < _ON_IT) & ((self._last - near) * SPACING > _SHORTEST_LAP / 2)
        same_pass = np.abs(near - near[best]) * SPACING < 1.0
        if exact.any() and distances[same_pass].min() > _BESIDE_IT:
            best = np.where(exact, skipped, np.inf).argmin()
        if abs(wrap(poses[near[best], 2] - pose[2])) > _FACING_AWAY and self.setup.motion.sharpest < math.inf:
            raise Standstill(
                Status.FAR_FROM_ROUTE, "The robot faces away from the route and cannot turn on the spot."
            )
        return int(near[best])

    def _find_seam(self) -> int:
        """Give the station at which each further lap begins."""
        spine = self._route.spine
        early = spine.poses[: max(len(spine.poses) - round(_SHORTEST_LAP / SPACING), 1)]
        apart = np.hypot(*(early[:, :2] - spine.poses[-1, :2]).T)
        near = np.flatnonzero(apart <= _CLOSING_GAP)
        if not len(near) or spine.length < _SHORTEST_LAP:
            raise SettingsError(
                f"laps needs a closed route, and this one ends {apart[0]:.2f} m from its start. Teach it "
                f"so that it ends within {_CLOSING_GAP} m of where it began."
            )
        first_pass = near[near < near[0] + 4 * _CLOSING_GAP / SPACING]
        return int(first_pass[spine.distances(spine.poses[-1])[first_pass].argmin()])
