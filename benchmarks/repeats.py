"""Repeating hard lessons exactly: `python -m benchmarks.repeats [PART...]`."""

from functools import partial

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros.evaluation.evaluation import evaluate
from testbed.docks import dock
from testbed.repeats import base_trial, car_legs, mixed_model, mixed_trial, omni_legs
from testbed.routes import FIRST_SEED


def mixed() -> bool:
    """500 lessons that mix speeds, shuffles, pauses, noise, freezes and gains."""
    seeds = range(FIRST_SEED, FIRST_SEED + 500)
    runs = in_parallel(mixed_trial, seeds)
    finished, mean_error, _, end_error, timing = np.array(runs).T
    failed = [
        seed for seed, run in zip(seeds, runs, strict=True) if not run.finished or run.mean_error > 0.03
    ]
    passed = sum(not evaluate(mixed_model(seed)[1]).failures for seed in failed)
    errors = (
        f"{mean_error.mean():.4f} m, at worst {mean_error.max():.3f} m; {end_error.mean():.3f} m at the end"
    )
    in_time = f"{(timing <= 0.15).sum()} of 500, at worst {timing.max():.0%}"
    return all(
        [
            show("mixed lessons finished", f"{finished.sum():.0f} of 500", "99%", finished.mean() >= 0.99),
            show("mean error", errors, "0.03 m", mean_error.max() <= 0.03),
            show("every stretch within 15% of its time", in_time, "99%", (timing <= 0.15).mean() >= 0.99),
            show("failed, although evaluate passed", f"{passed} of {len(failed)}", "none", not passed),
        ]
    )


def bases() -> bool:
    """100 routes with side steps, and 100 with three-point turns."""
    verdicts = []
    for label, legs in (("omnidirectional routes", omni_legs), ("car routes", car_legs)):
        runs = in_parallel(partial(base_trial, legs), range(FIRST_SEED, FIRST_SEED + 100))
        good = sum(run.finished and run.max_error <= 0.05 for run in runs)
        figure = f"{good} of 100 within 0.05 m; mean {np.mean([run.mean_error for run in runs]):.4f} m"
        verdicts.append(show(label, figure, "98", good >= 98))
    return all(verdicts)


def docks() -> bool:
    """100 runs to 25 docks."""
    runs = in_parallel(dock, range(4 * FIRST_SEED, 4 * FIRST_SEED + 100), together=4)
    good, (_, touched, error, degrees) = sum(run.good for run in runs), np.mean(runs, axis=0)
    figure = f"{good} of 100, {100 * touched:.0f} touched; mean {error:.3f} m, {degrees:.1f} deg"
    return show("docking 3 cm from a wall", figure, "98, none touched", good >= 98 and not touched)


if __name__ == "__main__":
    run_parts(mixed, bases, docks)
