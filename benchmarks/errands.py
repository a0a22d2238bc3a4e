"""Errands on a taught network: `python -m benchmarks.errands [PART...]`. One site needs $DMPL_TEST_DATA."""

import math
import os
import resource
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from benchmarks.timing import Spent, side_by_side
from dmpl_ros import Controller, Demonstration, Model, fit
from dmpl_ros.demonstration import Mark
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.errands import Outcome, errands, taught_site
from testbed.routes import FIRST_SEED

_REAL_BUILDING = Path(os.environ.get("DMPL_TEST_DATA", "data"), "buildings", "freiburg_079.yaml")
_AISLES, _AISLE_LENGTH, _AISLE_GAP = 20, 250.0, 4.0


def _shift(case: tuple[str | Path, int]) -> list[Outcome]:
    return list(islice(errands(taught_site(case[0], FIRST_SEED), case[1]), 10))


def sites() -> bool:
    """100 errands in each of three buildings, ten each time that the robot is switched on."""
    buildings = ["rooms", "warehouse", _REAL_BUILDING if _REAL_BUILDING.exists() else "bare_warehouse"]
    cases = [(building, FIRST_SEED + day) for building in buildings for day in range(10)]
    outcomes = [each for shift in in_parallel(_shift, cases, together=5) for each in shift]
    good, (_, contacts, error, degrees, detour) = (
        sum(each.good for each in outcomes),
        np.array([each[:5] for each in outcomes]).T,
    )
    show("had to be given its pose", f"{sum(each.hinted for each in outcomes)} times")
    show("mean error at a place", f"{error.mean():.3f} m, {degrees.mean():.1f} deg")
    show("way, beside the shortest", f"{detour.mean():.3f}x, at most {detour.max():.3f}x")
    figure = f"{good} of 300; {contacts.sum():.0f} contacts"
    return show("errands within 0.05 m, 3 deg and 5%", figure, "99%", good >= 297 and not contacts.any())


def day() -> bool:
    """Eight simulated hours on one controller."""
    seconds, done, failed, megabytes = 0.0, 0, 0, []
    for outcome in errands(taught_site("warehouse", FIRST_SEED + 1), FIRST_SEED):
        seconds, done, failed = (
            seconds + outcome.seconds,
            done + 1,
            failed + (outcome.collided or not outcome.arrived),
        )
        if seconds >= 3600 * (len(megabytes) + 1):
            megabytes.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        if len(megabytes) == 8:
            break
    growth = megabytes[-1] - megabytes[0]
    figure = f"{failed} of {done} errands failed; {growth:.0f} MB more than after 1 h"
    return show("a day of errands", figure, "none, flat", not failed and growth < 10)


def _straight(start: tuple[float, float], heading: float, length: float, names: list[str]) -> Demonstration:
    times = np.arange(0, length + 0.05, 0.1)
    poses = np.column_stack(
        [start + np.outer(times, [math.cos(heading), math.sin(heading)]), 0 * times + heading]
    )
    marks = tuple(Mark(name, length * (i + 1) / len(names)) for i, name in enumerate(names))
    return replace(Demonstration(times, poses, np.tile((1.0, 0.0), (len(times), 1))), marks=marks)


def _steps(model: Model, name: str) -> Spent:
    controller, seen = Controller(model), []
    controller.go_to(name)
    drive(
        controller,
        SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT),
        8.0,
        watch=lambda each, _: seen.append(each),
    )
    controller.reset()
    controller.go_to(name)
    controller.step(seen[0])
    began = time.process_time()
    for each in seen[1:]:
        controller.step(each)
    return Spent(time.process_time() - began)


def large() -> bool:
    """Twenty aisles of 250 m, joined at both ends, with 200 places."""
    lessons = [
        _straight((0.0, _AISLE_GAP * row), 0.0, _AISLE_LENGTH, [f"{row}-{bay}" for bay in range(10)])
        for row in range(_AISLES)
    ]
    ends = [_straight((x, 0.0), math.pi / 2, _AISLE_GAP * (_AISLES - 1), []) for x in (0.0, _AISLE_LENGTH)]
    model, short = fit(lessons + ends), fit(_straight((0.0, 0.0), 0.0, 20.0, ["end"]))
    controller, robot, waits = Controller(model), SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT), []
    controller.warm_up()
    for name in model.places[::13]:
        began = time.process_time()
        controller.go_to(name)
        assert controller.step(robot.observe()).status == "driving"
        waits.append(time.process_time() - began)
        robot.advance(0.05)
    times = side_by_side({"large": lambda: _steps(model, "0-9"), "short": lambda: _steps(short, "end")}, 1.0)
    ratio = times["large"] / times["short"]
    return show("an errand begins on 5 km", f"{max(waits):.3f} s at most", "0.5 s", max(waits) <= 0.5) & show(
        "its step, beside a short route's", f"{ratio:.2f}x", "1.5x at most", ratio <= 1.5
    )


if __name__ == "__main__":
    run_parts(sites, day, large)
