"""The class that a mission extends, and the aim that it gives at each step."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.control.critics.base import Critic, Rollouts
from dmpl_ros.control.critics.collisions import rules_of
from dmpl_ros.control.decision import Standstill
from dmpl_ros.control.guards import ProgressChecker
from dmpl_ros.control.planner import Guide
from dmpl_ros.control.situation import Setup, Situation
from dmpl_ros.errors import DmplError, SettingsError
from dmpl_ros.geometry import Array, Pose

Target = str | Sequence[float]
"""A place's name, or (x, y) or (x, y, yaw) in the frame of `Observation.pose`."""


class Aim(NamedTuple):
    """What to do at one step: plan, if there are `seeds`; else take `action`; else brake to rest.

    Attributes:
        critics: Who judges the candidates.
        seeds: A guide to vary, or the teacher's (N, steps, A) snippets from the nearest states.
        action: (A,) an action that needs no planning.
        halt: What to report once the robot is at rest.
    """

    critics: Sequence[Critic] = ()
    seeds: Guide | Array | None = None
    action: Array | None = None
    halt: Standstill | None = None


class Mission(ABC):
    """One task. The controller makes the one that the model's features name, and asks it for any other.

    Attributes:
        is_errand: Whether a caller asked for this very task, which then ends at any stop that holds.
        is_exact: Whether it keeps to a line so closely that the base's steering bias is worth cancelling.
        rules: The critics that also have a say in where the robot may brake.
        familiarity, progress, remaining: As in `Decision`, at the last step.
    """

    is_errand = is_exact = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.rules = setup, rules_of(setup)
        self.checker = ProgressChecker(setup.settings.patience)
        self.familiarity: float | None = None
        self.progress: float | None = None
        self.remaining: float | None = None
        if setup.model.features.network is None and (
            setup.settings.laps > 1 or setup.settings.anchor != "none"
        ):
            raise SettingsError(
                f"laps and anchor are for route models, not a {setup.model.features.name} model"
            )

    @abstractmethod
    def aim(self, now: Situation) -> Aim:
        """Say what to do now, or raise `Standstill` to stop at once."""

    def anew(self) -> "Mission":
        """Give the model's usual mission, from its beginning."""
        return type(self)(self.setup)

    def go_to(self, target: Target, frame: Pose | None) -> "Mission":
        """Give the mission that goes to `target`.

        `frame` is the pose of odometry's in the model's, if known.
        """
        raise DmplError(
            f"A {self.setup.model.features.name} model has no goal, so it cannot be sent anywhere."
        )

    def follow(self, path: Array) -> "Mission":
        """Give the mission that follows an (N, 2) or (N, 3) path, in the frame of `Observation.pose`."""
        raise DmplError("Only a model that was fitted with --features goal can follow a path.")

    def carried_on(self, earlier: "Mission") -> "Mission":
        """Give the mission that goes on with what `earlier` was doing under another model."""
        return self

    def evading_speed(self) -> float:
        """Give the speed at which the robot may get out of someone's way."""
        return self.setup.motion.limits.top_speed

    def allows(self, now: Situation, rollouts: Rollouts) -> Array:
        """Give (K,) which rollouts the robot may leave its plan for, to get out of someone's way."""
        verdicts = [clear for each in self.rules if (clear := each.clear(now, rollouts)) is not None]
        return np.all([np.ones(rollouts.poses.shape[2], bool), *verdicts], axis=0)

    def gave_way(self) -> None:
        """Note that the robot is giving way, which is no lack of progress."""
        self.checker.reset()

    def rest(self) -> None:
        """Note that the robot has been stopped."""
        self.checker.reset()

    def lose_track(self) -> None:  # noqa: B027
        """Note that the robot may have been moved."""

    def forget_obstacles(self) -> None:  # noqa: B027
        """Forget any obstacles that the mission keeps for itself."""

    def end_wait(self) -> None:
        """Go on from a place at which the robot is waiting."""
        raise DmplError("The robot is not waiting at a place.")
