"""Driving one leg of a reference path: turn to face it, track it, and come to rest at its end."""

import math

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.critics.collisions import Collisions
from dmpl_ros.control.critics.control_cost import ControlCost
from dmpl_ros.control.critics.reward import LearnedReward
from dmpl_ros.control.decision import BLOCKED, Standstill, Status
from dmpl_ros.control.following.corridor import Corridor
from dmpl_ros.control.following.reference import Stretch
from dmpl_ros.control.following.tracking import (
    ARRIVED,
    REFERENCE,
    TEACHER,
    TRACKER,
    feasible_pace,
    track,
    turning,
)
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.planner import Guide
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.features.spine import SPACING, advance, pose_distance
from dmpl_ros.geometry import Array, Pose, as_velocity, relative, relative_pose

# The planner varies the tracker's plan by this share of each action's range at most, and by less in a creep.
_SPREAD, _CREEP = 0.5, 0.25
_APPROACH_SLACK = 0.4
_TURNED, _FACING_BACK = 0.06, 1.3
_WAITING = 0.02


class Follower:
    """Tracks the robot along a leg, and gives the aim that drives it.

    Args:
        tolerance: The robot first turns on the spot if it faces further than this from the leg's heading.

    Attributes:
        along: The progress from the leg's first station.
        off: The distance from the line, counting heading.
        gave_way: Whether the robot has left the line for someone, and sets off again from where it then is.
        state: The robot's route state, as the reward sees it.
    """

    def __init__(self, leg: Stretch, setup: Setup, tolerance: float) -> None:
        self._setup, self._tolerance = setup, tolerance
        self.along = self.off = 0.0
        self.gave_way = False
        self.state: Array | None = None
        self._pose: Pose | None = None
        self._closest, self._setting_off, self._unready = math.inf, True, math.inf
        self._control_cost = ControlCost()
        self._critics: list[Critic] = [
            LearnedReward(setup, self._states),
            self._control_cost,
            Collisions(setup),
        ]
        self._take(leg, None)

    @property
    def taught_progress(self) -> float:
        """The progress, in the model, of the station that the robot is at."""
        return float(self.leg.taught[round(self.along / SPACING), 3])

    @property
    def top_pace(self) -> float:
        """The teacher's fastest pace within half a metre of the robot."""
        here = round(self.along / SPACING)
        return float(self.leg.pace[max(here - 10, 0) : here + 10].max())

    def extend(self, following: Stretch) -> float:
        """Carry the leg on along another stretch, and drop what lies behind. Give how much that was."""
        behind = min(int(self.along / SPACING), len(self.leg.poses) - 2)
        self._take(self.leg.from_station(behind).joined(following), self.corridor.offsets[behind:])
        self.along -= behind * SPACING
        return behind * SPACING

    def locate(self, pose: Pose) -> None:
        """Move on to `pose`, or raise `Standstill` if that is too far off."""
        if self.gave_way:
            self.along = self.corridor.lead_back(pose, self.along)
            self.gave_way, self._setting_off, self._tolerance = False, True, _FACING_BACK
        x, y, yaw = self._pose or pose
        travelled, self._pose = pose_distance(pose[0] - x, pose[1] - y, pose[2] - yaw), pose
        lookahead = 0.0 if self._setting_off else 0.2 + min(self.off, 0.8)
        travelled *= not self._setting_off
        self.along, self.off = advance(self.corridor.line, self.along, travelled, lookahead, *pose)
        settings, station, apart = self._setup.settings, round(self.along / SPACING), self.off
        if apart > (limit := settings.max_route_distance):
            room = self.leg.room[station] + (-settings.leeway, settings.leeway)
            apart = float(outside(self.leg.poses[station], room, pose))
        self._closest = min(self._closest, apart)
        if apart > max(limit, self._closest + _APPROACH_SLACK):
            raise Standstill(Status.STRAYED, f"The robot strayed {apart:.2f} m from the demonstrated route.")

    def aim(self, now: Situation) -> Aim | None:
        """Give the aim along the leg; None once the robot has reached its end."""
        _, settings, motion, _ = self._setup
        if self._setting_off and (action := self._turn_to_face(now)) is not None:
            return Aim(action=action)
        self.waits_at = self.corridor.open_until(self.along, now.observation.time)
        end, velocity = (
            min(self.leg.length, self.waits_at),
            as_velocity(motion.velocities(now.action).tolist()),
        )
        timing = settings.step, settings.steps, now.elapsed
        velocities, self._shifts, along = track(
            self.corridor.line,
            self.leg.taught,
            self._pace,
            self.along,
            pose_distance(*relative_pose(now.observation.pose, now.pose)),
            end,
            now.pose,
            velocity,
            timing,
            motion.limits,
            motion.sharpest,
        )
        if along >= self.leg.length - ARRIVED:
            return None
        if along >= self.waits_at - _WAITING:
            return Aim(halt=Standstill(*BLOCKED))
        actions = motion.actions_for(velocities)
        action, guided = actions[:, TRACKER, 0], actions[:, TRACKER, 1:].copy()
        if self._setting_off and motion.is_at_rest(now.action):
            self._unready = min(self._unready - now.elapsed, motion.preparation(now.action, action))
            if self._unready > now.elapsed:
                return Aim(action=motion.slowed(action, 0.0))
        self._setting_off, self._action_shifts = False, actions[:, TEACHER] - actions[:, REFERENCE]
        self.state = _shifted(np.array(now.pose).reshape(3, 1, 1), self._shifts, 0).ravel()
        pace = pose_distance(*velocities[:, REFERENCE, 0].tolist())
        spread = (motion.high - motion.low) * (_SPREAD * min(pace / _CREEP, 1.0) ** 2 + 1e-3)
        spread[0] = min(spread[0], _SPREAD * pace + 1e-3)
        self._control_cost.centre_on(guided, spread, now.action, self._setup)
        return Aim(self._critics, Guide(action, guided, spread))

    def _take(self, leg: Stretch, offsets: Array | None) -> None:
        self.leg, self.corridor, self.waits_at = leg, Corridor(leg, self._setup, offsets), math.inf
        self._pace = feasible_pace(leg.pace, 1.2 * self._setup.motion.limits.braking)

    def _turn_to_face(self, now: Situation) -> Array | None:
        error = math.remainder(self.leg.poses[round(self.along / SPACING), 2] - now.pose[2], math.tau)
        motion = self._setup.motion
        if abs(error) < self._tolerance or motion.sharpest < math.inf:
            return None
        self._tolerance = min(self._tolerance, _TURNED)
        if now.action[0]:
            return motion.braked(now.action, now.elapsed)
        return turning(error, motion, now.elapsed)

    def _states(self, now: Situation, rollouts: Rollouts) -> tuple[Array, Array]:
        """Move each rollout from the line to the taught pose that the line stands for."""
        return _shifted(rollouts.poses, self._shifts, 1), rollouts.actions + self._action_shifts[:, 1:, None]


def outside(stations: Array, room: Array, pose: Pose) -> Array:
    """Give the distance from `pose` to the room that the demonstrations took beside (..., 3) `stations`."""
    ahead, left, _ = relative(stations, pose).T
    return np.hypot(ahead, left - left.clip(*room.T))


@compiled
def _shifted(poses: Array, shifts: Array, first: int) -> Array:
    """Give the (5, T, K) route states of (3, T, K) `poses`, moved by `shifts` from `first` on."""
    states = np.empty((5, *poses.shape[1:]))
    for t in range(poses.shape[1]):
        x, y, yaw, progress = shifts[:, first + t]
        for k in range(poses.shape[2]):
            states[2, t, k], states[3, t, k] = cos_sin(poses[2, t, k] + yaw)
        for k in range(poses.shape[2]):
            states[0, t, k], states[1, t, k], states[4, t, k] = (
                poses[0, t, k] + x,
                poses[1, t, k] + y,
                progress,
            )
    return states
