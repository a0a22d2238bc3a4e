"""Closed-loop lane driving with the default settings. `authors` needs DMPL_TEST_DATA."""

import os
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import dmpl_ros
from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros.paper.learners import DEFAULT, Learner
from dmpl_ros.paper.trials import Trial, teach, try_out
from dmpl_ros.sim.track_drivers import STYLES
from dmpl_ros.sim.track_runs import teacher_run
from testbed.lane_trials import FIRST_SEED, authors_trial

LESSONS = 5  # Each has 30 drives on the training road, and a model of its own.
RUNS = {"parked": 40, "wide": 20, "traffic": 10}


def _seeds(scene: str, lesson: int) -> range:
    first = FIRST_SEED + 300 * lesson + 30
    return range(first, first + RUNS[scene])


@cache
def _learner(style: str, lesson: int) -> Learner:
    first = FIRST_SEED + 300 * lesson
    return Learner(
        DEFAULT, style, dmpl_ros.fit(teach(style, range(first, first + 30)), "lane", road="parked")
    )


def _trial(case: tuple[str, str, int]) -> tuple[Trial, list[tuple[float, float]]]:
    scene, style, lesson = case
    taught = [teacher_run(scene, style, seed) for seed in _seeds(scene, lesson)]
    trial = try_out(_learner(style, lesson), scene, _seeds(scene, lesson))
    return trial, [(each.lane_deviation, each.mean_speed) for each in taught]


def scripted() -> bool:
    verdicts = []
    for scene, style in product(RUNS, STYLES):
        trials, taught = zip(*in_parallel(_trial, product([scene], [style], range(LESSONS))), strict=True)
        outcomes, deviations, speeds = (np.concatenate(each) for each in list(zip(*trials, strict=True))[:3])
        its_deviation, its_speed = np.concatenate(taught).mean(axis=0)
        finished, collisions = (int((outcomes == each).sum()) for each in ("finished", "collision"))
        least, excess = 0.9 if scene == "traffic" else 0.98, speeds.mean() / its_speed - 1
        label, deviation = f"{scene}, {style}", deviations.mean()
        verdicts += [
            show(
                f"{label}: finished",
                f"{finished} of {len(outcomes)}",
                f"{least:.0%}",
                finished >= least * len(outcomes),
            ),
            show(f"{label}: collisions", str(collisions), "0", not collisions),
            show(
                f"{label}: lane deviation",
                f"{deviation:.3f} m, {deviation / its_deviation:.2f} times the teacher's {its_deviation:.3f}",
                "1.2 times",
                deviation <= 1.2 * its_deviation,
            ),
            show(
                f"{label}: speed",
                f"{excess:+.1%} of the teacher's {its_speed:.1f} m/s",
                "10%",
                abs(excess) <= 0.1,
            ),
        ]
    return all(verdicts)


def authors() -> bool:
    if "DMPL_TEST_DATA" not in os.environ:
        return show("the authors' drives", "not run: DMPL_TEST_DATA is not set")
    trial = authors_trial(Path(os.environ["DMPL_TEST_DATA"]), 100)
    finished = trial.outcomes.count("finished")
    figure = (
        f"{finished} of 100, {trial.outcomes.count('collision')} collisions, {np.mean(trial.speeds):.1f} m/s"
    )
    return show("the authors' drives, collision check off: finished", figure, "95%", finished >= 95)


if __name__ == "__main__":
    run_parts(authors, scripted)
