"""What the whole route and an errand share: driving a reference path, leg by leg."""

import math
from abc import abstractmethod
from collections.abc import Iterator

from dmpl_ros.control.critics.base import Rollouts
from dmpl_ros.control.decision import BLOCKED, Standstill, Status
from dmpl_ros.control.following.follower import Follower
from dmpl_ros.control.following.ground import Ground
from dmpl_ros.control.following.reference import SHARPEST_JOINT, Stretch, straight_to
from dmpl_ros.control.following.tracking import turning
from dmpl_ros.control.missions.base import Aim, Mission
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array, as_pose

# The robot turns on the spot first if it faces this far from its path: at the start, and after a leg.
_FACING_AWAY, _AT_A_CORNER = 0.6, 0.25
# It makes one more short move if it has come to rest this far from a place, at this pace.
_PARKED, _PARKING_PACE = 0.03, 0.08
# A last turn that has taken this many seconds longer than it should is given up, if it is small.
_ALIGNING_TIME, _SMALL_TURN = 2.0, 0.15


class PathMission(Mission):
    """Drives the stretches that a subclass lays out from wherever the robot is.

    Attributes:
        covered: The progress that has been made.
    """

    is_exact = True

    def __init__(self, setup: Setup, ground: Ground | None = None) -> None:
        super().__init__(setup)
        self.ground = ground or Ground(setup)
        self.covered = self._behind = self._total = 0.0
        self.follower: Follower | None = None
        self._ahead: Iterator[Stretch] = iter(())
        self._next: Stretch | None = None
        self._waited: float | None = None
        self._aligning, self._parked = 0.0, False

    @abstractmethod
    def lay_out(self, now: Situation) -> tuple[Iterator[Stretch], float, float]:
        """Give the stretches from the robot to the end, and the progress at their start and their end."""

    @abstractmethod
    def finished(self) -> str:
        """Say that the robot has arrived."""

    def lose_track(self) -> None:
        self.follower, self._waited = None, None

    def evading_speed(self) -> float:
        return self.follower.top_pace if self.follower else 0.0

    def allows(self, now: Situation, rollouts: Rollouts) -> Array:
        assert self.follower
        return self.follower.corridor.holds(rollouts.poses, self.follower.along)

    def gave_way(self) -> None:
        super().gave_way()
        assert self.follower
        self.follower.gave_way = True

    def end_wait(self) -> None:
        if self._waited is None:
            super().end_wait()
        self._waited = math.inf

    def aim(self, now: Situation) -> Aim:
        follower = self.follower or self._set_out(now)
        follower.locate(now.observation.pose)
        self._look_ahead(follower)
        self.covered = self._behind + follower.along
        self.remaining = max(self._total - self.covered, 0.0)
        self.progress = min(self.covered / self._total, 1.0) if self._total else 1.0
        self.ground.tight_places.tolerate(now.observation.pose)
        aim = None if self._aligning or self._waited is not None else follower.aim(now)
        if aim is None:
            return self._at_end_of_leg(follower, now)
        if follower.state is not None:
            self.familiarity = self.setup.model.experience.recall(follower.state)[1]
        try:
            self.checker.along_path(self.covered - follower.off, now.elapsed)
        except Standstill:
            # An obstacle that it cannot get round is something to wait for, and no fault.
            if follower.corridor.has_detour(follower.along) or follower.waits_at < math.inf:
                raise Standstill(*BLOCKED) from None
            raise
        return aim

    def _set_out(self, now: Situation) -> Follower:
        self._ahead, self._behind, self._total = self.lay_out(now)
        first, self._next = next(self._ahead), next(self._ahead, None)
        return self._begin(first, _FACING_AWAY)

    def _begin(self, leg: Stretch, tolerance: float) -> Follower:
        self.follower, self._waited, self._aligning = Follower(leg, self.setup, tolerance), None, 0.0
        self.checker.reset()
        return self.follower

    def _look_ahead(self, follower: Follower) -> None:
        """Join the next stretch on before the planner can see the end, unless the robot stops there."""
        while (
            self._next
            and follower.leg.rest is None
            and follower.leg.length - follower.along < self.setup.obstacles.reach
        ):
            end = as_pose(follower.leg.poses[-1])
            corner = abs(math.remainder(self._next.poses[0, 2] - end[2], math.tau))
            if corner > SHARPEST_JOINT and self.setup.motion.sharpest == math.inf:
                return
            self._behind += follower.extend(self._next.bent(end, 0))
            self._next = next(self._ahead, None)

    def _at_end_of_leg(self, follower: Follower, now: Situation) -> Aim:
        leg, motion = follower.leg, self.setup.motion
        if (leg.place or not self._next) and self._waited is None and (aim := self._park(leg, now)):
            return aim
        if not self._next:
            self.progress, self.remaining = 1.0, 0.0
            return Aim(halt=Standstill(Status.FINISHED, self.finished()))
        if leg.rest and (self._waited or 0.0) < leg.rest:
            self._waited = (self._waited or 0.0) + now.elapsed
            time = f"for {leg.rest:.0f} s" if leg.rest < math.inf else "until end_wait is called"
            return Aim(halt=Standstill(Status.WAITING, f"The robot waits at {leg.place} {time}."))
        if not motion.is_at_rest(motion.braked(now.action, now.elapsed)):
            return Aim()
        following, self._next = self._next, next(self._ahead, None)
        self._behind, self._parked = self._behind + leg.length, False
        return self._begin(following.bent(as_pose(leg.poses[-1]), 0), _AT_A_CORNER).aim(now) or Aim()

    def _park(self, leg: Stretch, now: Situation) -> Aim | None:
        """Bring a base that turns on the spot to the exact pose. Give None once it is there."""
        motion, target = self.setup.motion, leg.pose or as_pose(leg.poses[-1])
        if motion.sharpest < math.inf or self._aligning == math.inf:
            return None
        if not self._aligning and not motion.is_at_rest(motion.braked(now.action, now.elapsed)):
            return Aim()
        if leg.place and not self._parked and math.dist(now.pose[:2], target[:2]) > _PARKED:
            self._parked, self._behind = True, self._behind + leg.length
            last = straight_to(now.pose, target, leg, _PARKING_PACE)
            self._behind -= last.length
            return self._begin(last, 0.0).aim(now)
        error = math.remainder(target[2] - now.pose[2], math.tau)
        if not self._aligning:  # The turn is progress of its own, however long it takes.
            self.checker.reset()
        self._aligning = self._aligning + now.elapsed if abs(error) < _SMALL_TURN else now.elapsed
        if abs(error) >= _SMALL_TURN:
            self.checker.along_path(self.covered - abs(error), now.elapsed)
        action = turning(error, motion, now.elapsed) if self._aligning < _ALIGNING_TIME else None
        if action is None:
            self._aligning = math.inf
            return None
        return Aim(action=action)
