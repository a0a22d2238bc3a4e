"""One round of MPC: draw candidates, let the critics judge them, and choose."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.sampling import Sampler, discounted_means, resampled, softmax_average
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array
from dmpl_ros.model.experience import SNIPPET_PERIOD


class Guide(NamedTuple):
    """What a path tracker would do. Candidates vary this, in place of the last plan.

    Attributes:
        action: (A,) what it would do now.
        actions: (A, T) what it would be doing at the end of each step.
        spread: (A,) how widely to vary that.
    """

    action: Array
    actions: Array
    spread: Array


class Plan(NamedTuple):
    """The outcome of planning.

    Attributes:
        action: (A,) the action to take for the next period.
        actions: (A, T) the chosen actions, which are a stop if no candidate is clear.
        poses: (3, T, 1) where they lead.
        rollouts: (3, T, K) where the candidates lead.
        scores: (K,) theirs.
        hindered: Whether the best candidate was ruled out.
    """

    action: Array
    actions: Array
    poses: Array
    rollouts: Array
    scores: Array
    hindered: bool


class Planner:
    """Maximises the discounted mean of the critics' scores over sampled rollouts."""

    def __init__(self, setup: Setup, rng: np.random.Generator) -> None:
        self._model, self._settings, self._motion = setup.model, setup.settings, setup.motion
        settings = setup.settings
        self._sampler = Sampler(setup, rng)
        self._times = settings.step * np.arange(1, settings.steps + 1)
        self.forget()
        # Freeing one large block makes glibc keep that much for reuse. Otherwise it hands a big batch's
        # arrays back to the system after every step, and fetching them again takes longer than the work.
        np.empty(min(200 * settings.rollouts * settings.steps, 30 * 2**20), np.uint8)

    def forget(self) -> None:
        """Drop the last plan."""
        self._last: Array | None = None
        self._deviation = np.zeros(len(self._motion.actions))

    def plan(self, now: Situation, critics: Sequence[Critic], seeds: Guide | Array, count: int) -> Plan:
        """Choose among `count` candidates, drawn round a guide or from (N, steps, A) taught snippets."""
        settings, motion = self._settings, self._motion
        actions = self._candidates(now, seeds, count)
        rollouts = Rollouts(
            actions, motion.roll_out(now.pose, now.action, actions, settings.step), self._times
        )
        step_scores = np.zeros(actions.shape[1:])
        for critic in critics:
            critic.add_scores(now, rollouts, step_scores)
        scores = discounted_means(step_scores, settings.discount)
        if math.isnan(scores[favourite := scores.argmax()]):
            raise DmplError(f"the {self._model.features.name} features gave a state that is not a number")
        vetoing = []
        for critic in critics:
            if (clear := critic.clear(now, rollouts)) is not None and not clear.all():
                scores[~clear] = -np.inf
                vetoing.append(critic)
        chosen = self._choose(now, rollouts, scores, vetoing)
        self._last = chosen.actions[None, :, :, 0]
        hindered = scores[favourite] == -np.inf
        action = self._first_action(now, chosen.actions, seeds)
        return Plan(action, chosen.actions[:, :, 0], chosen.poses, rollouts.poses, scores, hindered)

    def _candidates(self, now: Situation, seeds: Guide | Array, count: int) -> Array:
        if isinstance(seeds, Guide):
            return self._sampler.draw(count, now.action, seeds.actions, seeds.spread, seeds.actions[None])
        step, steps = self._settings.step, self._settings.steps
        last = now.action[None, :, None] if self._last is None else self._last
        nominal = resampled(np.ascontiguousarray(last), now.elapsed / step, 1.0, steps)[0]
        snippets = resampled(
            seeds.transpose(0, 2, 1).copy(), step / SNIPPET_PERIOD - 1, step / SNIPPET_PERIOD, steps
        )
        return self._sampler.draw(count, now.action, nominal, self._motion.high - self._motion.low, snippets)

    def _choose(self, now: Situation, rollouts: Rollouts, scores: Array, vetoing: list[Critic]) -> Rollouts:
        def rolled_out(actions: Array) -> Rollouts:
            return Rollouts(
                actions,
                self._motion.roll_out(now.pose, now.action, actions, self._settings.step),
                self._times,
            )

        if scores[best := scores.argmax()] == -np.inf:
            return rolled_out(np.zeros((*rollouts.actions.shape[:2], 1)))
        if self._settings.update == "softmax":
            average = rolled_out(softmax_average(rollouts.actions, scores, self._settings.temperature))
            # The average of two ways round an obstacle can lead straight into it.
            if all((clear := each.clear(now, average)) is None or clear[0] for each in vetoing):
                return average
        return rolled_out(rollouts.actions[:, :, best : best + 1].copy())

    def _first_action(self, now: Situation, chosen: Array, seeds: Guide | Array) -> Array:
        """Take as much of the plan's first step as fits in one period."""
        step, first = self._settings.step, chosen[:, 0, 0]
        share = min(now.elapsed / step, 1.0) if self._motion.limits.max_acceleration < math.inf else 1.0
        if not isinstance(seeds, Guide) or not (first[0] or chosen.any()):
            return now.action + share * (first - now.action)
        # The guide's own action is exact in time, so only the plan's difference from it is eased in.
        guided = self._motion.reachable(seeds.actions[:, 0], now.action, step)
        self._deviation += share * (first - guided - self._deviation)
        return seeds.action + self._deviation
