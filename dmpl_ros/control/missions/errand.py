"""Going to one place on the network, by the shortest way that is allowed and open."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.following.ground import Ground
from dmpl_ros.control.following.reference import Stretch, straight_to
from dmpl_ros.control.missions.base import Aim, Mission, Target
from dmpl_ros.control.missions.path import PathMission
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import DmplError, unknown_name
from dmpl_ros.features.network import SHARED
from dmpl_ros.features.places import Place
from dmpl_ros.features.spine import SPACING
from dmpl_ros.geometry import Array, Pose, as_pose, compose_pose

# A stretch shorter than this, in metres, is left to its neighbours, which are bent to meet.
_SHORTEST_STRETCH = 0.3
_NUDGING_PACE = 0.1


class Errand(PathMission):
    """Goes to `target`, and is refused at once if that is no place on the network.

    Args:
        usual: Makes the model's usual mission.
        frame: The pose of odometry's frame in the model's, if that is known yet.
    """

    is_errand = True

    def __init__(
        self, usual: Callable[[], Mission], setup: Setup, ground: Ground, target: Target, frame: Pose | None
    ) -> None:
        super().__init__(setup, ground)
        self._usual, self.target = usual, target
        self._place = self._resolve(frame) if frame or isinstance(target, str) else None
        self._closed: list[Array] = []
        self._way: list[Stretch] | None = None
        self._blocked_for = 0.0
        self._waiting_at = -math.inf

    def anew(self) -> Mission:
        return self._usual()

    def go_to(self, target: Target, frame: Pose | None) -> Mission:
        return Errand(self._usual, self.setup, self.ground, target, frame)

    def finished(self) -> str:
        return f"The robot has arrived at {self._place.name if self._place else 'the goal'}."

    def aim(self, now: Situation) -> Aim:
        aim = super().aim(now)
        stuck = (
            self.covered < self._waiting_at + SPACING and self.follower and self.follower.waits_at < math.inf
        )
        self._blocked_for = self._blocked_for + now.elapsed if stuck else 0.0
        self._waiting_at = self._waiting_at if stuck else self.covered
        if self._blocked_for > self.setup.settings.reroute_after:
            self._try_another_way(now)
        return aim

    def lay_out(self, now: Situation) -> tuple[Iterator[Stretch], float, float]:
        try:
            self._place = self._place or self._resolve(now.frame)
        except DmplError as error:
            raise Standstill(Status.NO_WAY, str(error)) from None
        apart, limit = (
            self.ground.network.positions.query(now.pose[:2])[0],
            self.setup.settings.max_route_distance,
        )
        if apart > limit:
            reason = (
                f"The robot is {apart:.2f} m from taught ground, and starts within {limit:g} m. Drive it"
                " nearer."
            )
            raise Standstill(Status.FAR_FROM_ROUTE, reason)
        way, self._way = self._way or self._find_way(now.pose, self._place, []), None
        if way is None:
            raise Standstill(
                Status.NO_WAY,
                f"No allowed way leads to {self._place.name}. The ground between is one-way, or the robot"
                " cannot turn round or find its position on it. Teach a drive from here to there.",
            )
        return iter(way), self.covered, self.covered + sum(each.length for each in way)

    def _resolve(self, frame: Pose | None) -> Place:
        network, target = self.ground.network, self.target
        if isinstance(target, str):
            if place := next((each for each in network.places if each.name == target), None):
                return place
            names = self.setup.model.places
            raise DmplError(
                unknown_name("place", target, names) if names else "The model has no named places."
            )
        assert frame is not None
        x, y, yaw = compose_pose(frame, (target[0], target[1], target[2] if len(target) == 3 else 0.0))
        apart, index = network.positions.query((x, y))
        if apart > SHARED:
            raise DmplError(
                f"The goal is {apart:.2f} m from taught ground, and must be within {SHARED:g} m of it."
            )
        # The robot keeps to taught ground, so it goes only as far aside as it may to pass an obstacle.
        *nearest, taught_yaw, branch, station = network.stations[index]
        position = nearest + (np.array([x, y]) - nearest) * min(
            self.setup.settings.leeway / max(apart, 1e-9), 1.0
        )
        return Place(
            "the goal",
            as_pose([*position, yaw if len(target) == 3 else taught_yaw]),
            int(branch),
            int(station),
        )

    def _find_way(self, pose: Pose, place: Place, closed: list[Array]) -> list[Stretch] | None:
        if (visits := self.ground.graph.shortest_way(pose, place, closed)) is None:
            return None
        way = [each for visit in visits for each in self.ground.stretches(*visit)]
        way = [each for each in way if each.length >= _SHORTEST_STRETCH or each.rest is not None]
        if not way:
            here = next(self.ground.stretches(place.branch, max(place.station - 1, 0), max(place.station, 1)))
            way = [straight_to(pose, place.pose, here, _NUDGING_PACE)]
        return [*way[:-1], way[-1].ending_at(place.pose, place.name, 0.0)]

    def _try_another_way(self, now: Situation) -> None:
        assert self.follower and self._place
        self._blocked_for, blockage = 0.0, self.follower.corridor.blockage
        # What blocked the other ways may have gone by now, so they are tried again once all are closed.
        for closed in ([*self._closed, blockage], [blockage]):
            if way := self._find_way(now.pose, self._place, closed):
                self._closed, self._way = closed, way
                self.lose_track()
                return
