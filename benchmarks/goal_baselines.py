"""What people would try in place of a learned reward. Both get our map, course and safety check."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from dmpl_ros import Demonstration, Model
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.missions.goal import GoalMission
from dmpl_ros.control.missions.registry import MISSIONS
from dmpl_ros.control.situation import Situation
from dmpl_ros.features.goal.course import Course
from dmpl_ros.geometry import Array


@dataclass(frozen=True)
class HandCosts:
    """The usual costs of MPPI, in place of the reward: heading, obstacles, speed and turning."""

    heading: float
    obstacles: float
    speed: float
    turning: float
    wanted_speed: float

    def score(self, columns: Array, state_factor: float) -> Array:
        *_, off_course, v, w = columns
        return -(
            self.heading * off_course**2
            + self.obstacles * (columns[:5] ** 2).sum(axis=0)
            + self.speed * (v / self.wanted_speed - 1) ** 2
            + self.turning * w**2
        )


def hand_tuned(model: Model, costs: HandCosts) -> Model:
    """Give our MPPI with these costs. It keeps the limits that the lessons showed."""
    features = copy(model.features)
    features.nearest = np.full(5, np.inf)
    return replace(model, features=features, reward=costs)


def hand_costs(speeds: Sequence[float]) -> list[HandCosts]:
    """List the costs to try."""
    return [HandCosts(*each) for each in product((2.0, 8.0), (0.0, 0.5, 2.0), (3.0, 10.0), (0.3,), speeds)]


class ClonedMission(GoalMission):
    """Drives along the course by the policy of the model's features."""

    def along(self, now: Situation, course: Course) -> Aim:
        self._features.course = course
        return Aim(action=self._features.policy(self._features.state(now.observation)))


MISSIONS["cloned"] = ClonedMission


def _policy(network: Callable[[Array], Array], x: Array, y: Array, state: Array) -> Array:
    return y[0] + y[1] * network((state - x[0]) / x[1])


def cloned(model: Model, drives: Sequence[Demonstration]) -> Iterator[tuple[str, Model]]:
    """Fit MLPs from the model's own states to the drives' actions, over a grid of sizes, decays and leads."""
    from benchmarks.cloning import fitted_network

    states = [model.features.demonstrated_states(each) for each in drives]
    # Demonstrations hold executed motion, so the command that caused it came some rows earlier.
    for layers, decay, lead in product(((64,), (64, 64)), (0.01, 1.0, 10.0), (2, 4)):
        inputs = np.vstack([each[:-lead] for each in states])
        actions = np.vstack([each.action[lead:] for each in drives])
        features, x, y = copy(model.features), *(np.array([a.mean(0), a.std(0)]) for a in (inputs, actions))
        network = fitted_network((inputs - x[0]) / x[1], (actions - y[0]) / y[1], layers, decay)
        features.mission, features.policy = "cloned", partial(_policy, network, x, y)
        yield f"MLP {layers} decay={decay} lead={lead}", replace(model, features=features)
