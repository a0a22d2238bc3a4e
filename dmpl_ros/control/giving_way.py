"""Giving way to what moves, whatever the mission: slowing, waiting or stepping aside.

People need a longer look ahead than the reward does, and manoeuvres that no lesson showed. So a plan
that risks meeting someone is weighed against a fixed set of evasions, over a longer horizon.
"""

from functools import cache
from itertools import product

import numpy as np

from dmpl_ros.control.critics.base import Rollouts
from dmpl_ros.control.decision import Status
from dmpl_ros.control.missions.base import Aim, Mission
from dmpl_ros.control.obstacles.encounters import risks
from dmpl_ros.control.planner import Plan
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.geometry import Array

_STEP, _STEPS = 0.25, 14
_TIMES = _STEP * np.arange(1, _STEPS + 1)
# A plan with less risk than this is left alone.
_NEGLIGIBLE = 0.03
# In units of risk: for each metre and each radian of departing from the plan, and for changing one's mind.
_DETOUR_COST, _TURN_COST, _DITHERING_COST = 0.06, 0.01, 0.02
# Everything that is seen is also taken to stand still for this many steps, in case it does.
_STANDING_STEPS = 4
# A robot that is only held up is still under way.
_HELD_UP = (Status.BLOCKED, Status.UNFAMILIAR)
_SLOWER = (1.0, 0.7, 0.4, 0.0)


class GivingWay:
    """Replaces a mission's plan for as long as it risks meeting a mover."""

    def __init__(self, setup: Setup) -> None:
        self._motion, self._obstacles, self._step = setup.motion, setup.obstacles, setup.settings.step
        self._evasions = _evasions(
            setup.motion.limits.min_speed < 0, setup.motion.limits.max_sideways_speed > 0
        )
        self._last = -1

    def revised(self, now: Situation, mission: Mission, aim: Aim, plan: Plan | None) -> Plan | None:
        """Give `plan`, or one that gives way. A robot that has arrived, or is meant to wait, stays put."""
        movers, last, self._last = self._obstacles.movers_at(now.observation.time, now.frame), self._last, -1
        if not len(movers) or (aim.halt and aim.halt.status not in _HELD_UP):
            return plan
        intended, radius = (
            self._intended(now, aim, plan),
            self._obstacles.footprint.radius + self._obstacles.margin,
        )
        if (
            risks(now.pose, self._rolled_out(now, intended[:, :, None].copy()), _TIMES, movers, radius)[0]
            < _NEGLIGIBLE
        ):
            return plan
        actions = self._candidates(intended, mission.evading_speed())
        poses = self._rolled_out(now, actions)
        apart = np.abs(poses[:, -1] - poses[:, -1, :1])
        costs = risks(now.pose, poses, _TIMES, movers, radius) + _DETOUR_COST * np.hypot(*apart[:2])
        costs += _TURN_COST * apart[2] + _DITHERING_COST * (np.arange(len(costs)) != max(last, 0))
        # The first candidates keep to the mission's own path.
        others, early = slice(len(_SLOWER), None), poses[:, :_STANDING_STEPS, len(_SLOWER) :].copy()
        costs[others][self._obstacles.free_steps(now.pose, early) < _STANDING_STEPS] = np.inf
        costs[others][~mission.allows(now, Rollouts(actions, poses, _TIMES))[others]] = np.inf
        if (best := int(costs.argmin())) == 0:
            return plan
        self._last, chosen = best, slice(best, best + 1)
        mission.gave_way()
        return Plan(actions[:, 0, best], actions[:, :, best], poses[:, :, chosen], poses, -costs, True)

    def _intended(self, now: Situation, aim: Aim, plan: Plan | None) -> Array:
        """Give the (A, T) actions that the mission means to take, going straight on beyond its horizon."""
        if plan is None:
            action = self._motion.slowed(now.action, 0.0) if aim.action is None else aim.action
            return np.repeat(action[:, None], _STEPS, axis=1)
        steps = (_TIMES / self._step - 0.5).astype(int)
        actions = plan.actions[:, np.minimum(steps, plan.actions.shape[1] - 1)]
        actions[1, steps >= plan.actions.shape[1]] = 0.0
        return actions

    def _candidates(self, intended: Array, speed: float) -> Array:
        motion, limits = self._motion, self._motion.limits
        slower = [motion.slowed(intended, share) for share in _SLOWER]
        velocities = self._evasions * np.array([speed, speed, limits.max_turn_rate])[:, None, None]
        return np.concatenate([np.stack(slower, axis=2), motion.actions_for(velocities)], axis=2)

    def _rolled_out(self, now: Situation, actions: Array) -> Array:
        self._motion.constrain(actions, now.action, _STEP)
        return self._motion.roll_out(now.pose, now.action, actions, _STEP)


@cache
def _evasions(reverses: bool, sidesteps: bool) -> Array:
    """Give (3, T, K) shares of the top velocities: turn for a while, go straight for a while, and stop."""
    ways = [
        (1.0, 0.0),
        *[(-1.0, 0.0)] * reverses,
        *[(0.0, 1.0), (0.0, -1.0), (0.7, 0.7), (0.7, -0.7)] * sidesteps,
    ]
    turns = [(0.0, 0.0, 0.0), *product((0.0, 0.5, 1.0), (-1.0, 1.0), (0.3, 0.5, 1.0, 1.5, 2.0))]
    evasions = []
    for (vx, vy), (pace, turn, turning), going in product(ways, turns, (0.5, 1.25, 4.0)):
        if not (vy and turn):
            speed = np.where(turning >= _TIMES, pace, turning + going >= _TIMES)
            evasions.append([vx * speed, vy * speed, turn * np.clip((turning - _TIMES) / _STEP + 1, 0, 1)])
    return np.stack(evasions, axis=2)
