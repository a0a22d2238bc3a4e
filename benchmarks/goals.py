"""Goal models in closed loop: in the BARN worlds, in real buildings, and in three styles.

All parts need DMPL_TEST_DATA. Set DMPL_TRIPS to make fewer than the usual 200 trips through buildings.
"""

import os
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.goal_baselines import HandCosts, cloned, hand_costs, hand_tuned
from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros import Controller, Demonstration, Model, fit
from dmpl_ros.geometry import Array
from testbed import barn as barn_worlds
from testbed import goal_trips
from testbed.goal_teachers import MANNERS, Manner, length_of

DATA = Path(os.environ.get("DMPL_TEST_DATA", ""))
TRIPS = int(os.environ.get("DMPL_TRIPS", 200))
_FIRST_SEED = 10_000
_TAUGHT_WORLDS, _TUNING_WORLDS = range(0, 300, 30), range(5, 300, 6)
# Lessons are given in the first building. Tuning used the first two, and four other trips in the third.
_TAUGHT_IN, _TUNED_IN, *_JUDGED_IN = (
    DATA / "buildings" / f"{each}.yaml"
    for each in ("intel", "freiburg_079", "aces", "fhw_museum", "orebro", "acapulco")
)
_BRISK = Manner(1.0, 0.6, 0.8, turn_rate=1.4, acceleration=1.2)
_STYLE_TRIPS = 12
# The weights that `barn_baselines` picks, at the speed of the teachers of styles.
_BARN_COSTS = HandCosts(2.0, 0.0, 3.0, 0.3, wanted_speed=0.5)


def _in_barn(model: Model, number: int) -> tuple[bool, bool, float]:
    world = barn_worlds.world(DATA, number)
    run = barn_worlds.attempt(model, world, _FIRST_SEED + number)
    return run.succeeded, run.collided, barn_worlds.score(run, world)


@cache
def _barn_lessons() -> tuple[list[Demonstration], Model]:
    drives = barn_worlds.lessons(DATA, _TAUGHT_WORLDS)
    return drives, fit(drives, "goal")


def _judged_in_barn(model: Model) -> tuple[str, bool]:
    judged = sorted(set(barn_worlds.numbers(DATA)) - {*_TAUGHT_WORLDS, *_TUNING_WORLDS})
    arrived, collided, scores = np.array(in_parallel(partial(_in_barn, model), judged)).T
    figure = f"{arrived.sum():.0f} of {len(judged)}, {collided.sum():.0f} collided, score {scores.mean():.3f}"
    return figure, arrived.mean() >= 0.99 and not collided.any() and scores.mean() >= 0.48


def barn() -> bool:
    """Teach in ten worlds, and judge in all that were used neither for that nor for tuning."""
    drives, model = _barn_lessons()
    figure, met = _judged_in_barn(model)
    return show(f"DMPL from {sum(each.duration for each in drives):.0f} s", figure, "99%, none, 0.48", met)


def barn_baselines() -> bool:
    """Each gets the settings that score best in ten of the tuning worlds."""
    drives, model = _barn_lessons()
    by_hand = {str(each): hand_tuned(model, each) for each in hand_costs([2.0])}
    for family in (by_hand, dict(cloned(model, drives))):
        tuned = {
            name: sum(score for *_, score in in_parallel(partial(_in_barn, each), _TUNING_WORLDS[::-5]))
            for name, each in family.items()
        }
        best = max(tuned, key=tuned.__getitem__)
        show(best, _judged_in_barn(family[best])[0])
    return True


@cache
def _trip(number: int) -> goal_trips.Trip:
    """Negative numbers are for tuning."""
    if number < 0:
        return goal_trips.trip(_TUNED_IN, -number, longest=20.0)
    return goal_trips.trip(_JUDGED_IN[number % len(_JUDGED_IN)], _FIRST_SEED + number)


def _in_building(model: Model, with_path: bool, trip: goal_trips.Trip) -> tuple[bool, bool, float]:
    run = goal_trips.make(model, trip, with_path)
    return goal_trips.arrived(run, trip.goal), run.collided, run.drive.path_length / length_of(trip.path)


def buildings() -> bool:
    """Goals 10 to 40 m away in four buildings, from two minutes of lessons in another."""
    model, met = fit(goal_trips.lessons(_TAUGHT_IN, _BRISK), "goal"), True
    for label, with_path, least in (("given the shortest path", True, 0.98), ("given the goal", False, 0.9)):
        results = in_parallel(partial(_in_building, model, with_path), map(_trip, range(TRIPS)))
        arrived, collided, detours = np.array(results).T
        figure = (
            f"{arrived.sum():.0f} of {TRIPS}, {collided.sum():.0f} collided, {np.median(detours):.2f} as far"
        )
        met &= show(label, figure, f"{least:.0%}, none", arrived.mean() >= least and not collided.any())
    return met


def _habits(model: Model, trip: goal_trips.Trip) -> Array:
    return goal_trips.habits([goal_trips.make(model, trip, True)])


def _distances(model: Model, numbers: range) -> list[float]:
    """Give the distance from each teacher, on the same trips."""
    habits = np.vstack(in_parallel(partial(_habits, model), map(_trip, numbers)))
    return [goal_trips.style_distance(habits, each) for each in _teachers_habits(numbers)]


@cache
def _teachers_habits(numbers: range) -> list[Array]:
    return [
        goal_trips.habits(goal_trips.taught(_trip(n), each) for n in numbers) for each in MANNERS.values()
    ]


def styles() -> bool:
    """The hand-tuned MPPI gets the costs that bring it nearest to the three teachers on average."""
    models = {name: fit(goal_trips.lessons(_TAUGHT_IN, each), "goal") for name, each in MANNERS.items()}
    fastest, met = models["slow_in_gaps"], True
    costs = min(hand_costs([0.5]), key=lambda each: sum(_distances(hand_tuned(fastest, each), range(-2, 0))))
    by_hand = _distances(hand_tuned(fastest, costs), range(_STYLE_TRIPS))
    show(f"distance from {', '.join(MANNERS)}", str(costs))
    show("hand-tuned MPPI", ", ".join(f"{each:.2f}" for each in by_hand))
    from_barn = _distances(hand_tuned(fastest, _BARN_COSTS), range(_STYLE_TRIPS))
    show("MPPI with the costs that are best in BARN", ", ".join(f"{each:.2f}" for each in from_barn))
    for own, (name, model) in enumerate(models.items()):
        apart = _distances(model, range(_STYLE_TRIPS))
        good = np.argmin(apart) == own and apart[own] <= by_hand[own] / 2
        met &= show(f"learner of {name}", ", ".join(f"{each:.2f}" for each in apart), "nearest, half", good)
    return met


def step_time() -> bool:
    """The processor time of whole steps, on trips that are given only the goal."""
    model, seconds, step = fit(goal_trips.lessons(_TAUGHT_IN, _BRISK), "goal"), [], Controller.step
    Controller(model).warm_up()

    def timed(*arguments: Any) -> Any:
        began, decision = time.thread_time(), step(*arguments)
        seconds.append(time.thread_time() - began)
        return decision

    Controller.step = timed
    for number in range(8):
        goal_trips.make(model, _trip(number), False)
    Controller.step = step
    mean, slow = 1e3 * np.mean(seconds), 1e3 * np.percentile(seconds, 99)
    return show("a step: mean, and 99th percentile", f"{mean:.2f} ms, {slow:.2f} ms", "under 5 ms", slow < 5)


if __name__ == "__main__":
    if "DMPL_TEST_DATA" in os.environ:
        run_parts(barn, barn_baselines, buildings, styles, step_time)
    show("goals", "not run: DMPL_TEST_DATA is not set")
