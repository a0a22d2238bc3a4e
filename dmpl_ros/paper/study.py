"""The whole study: teach, fit every method, drive every test, and gather the figures."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from typing import Any, NamedTuple, cast

from threadpoolctl import threadpool_limits

from dmpl_ros.evaluation.kdmrl_search import BETAS, search_kdmrl
from dmpl_ros.evaluation.metrics import mean_estimate, share_estimate
from dmpl_ros.model.model import Model
from dmpl_ros.paper.learners import METHODS, REWARDS, learn
from dmpl_ros.paper.optimising import Convergence
from dmpl_ros.paper.theorems import recovered_share, sampled_value_gap
from dmpl_ros.paper.trials import Trial, teach, try_out
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.settings.paper import StudySettings
from dmpl_ros.sim.track_drivers import STYLES

# Each use of scenes has a range of seeds to itself, none of them among those that defaults were tuned on.
_TRAINING, _VALIDATION, _TEST = range(3)
_SEEDS_APART = 3000


@dataclass(frozen=True)
class Size:
    """How large a study is. Each of `repeats` has drives and fits of its own, and runs the counts below."""

    repeats: int = 4
    drives: int = 30
    iterations: int = 2000
    gpirl_iterations: int = 2000
    parked_runs: int = 25
    transfer_runs: int = 5
    transfer_seconds: float = 60.0
    rollout_runs: int = 5
    rollouts: tuple[int, ...] = (3, 5, 10, 20, 30, 37, 60, 100)
    search_runs: int = 30
    theorem_runs: int = 20
    samples: tuple[int, ...] = (10, 30, 100, 300, 1000, 3000, 10_000)


FULL = Size()
QUICK = Size(
    repeats=1,
    gpirl_iterations=10,
    parked_runs=9,
    transfer_runs=2,
    transfer_seconds=15.0,
    rollout_runs=2,
    rollouts=(5, 30, 60),
    search_runs=3,
    theorem_runs=3,
    samples=(10, 100, 1000),
)


class Record(NamedTuple):
    """One fit of one method, and its trials: `parked`, `transfer`, and one for each number of rollouts."""

    seconds: float | None
    convergence: Convergence | None
    trials: dict[str | int, Trial]


def run_study(settings: StudySettings, size: Size | None = None) -> dict[str, Any]:
    """Run the study, and give its results in plain JSON values."""
    size = size or (QUICK if settings.quick else FULL)
    first, repeats = settings.seed * size.repeats, range(size.repeats)
    jobs: dict[Any, Callable[[], Any]] = {
        (method, style, repeat): partial(_fit_and_drive, method, style, first + repeat, size)
        for method, style, repeat in product(METHODS, STYLES, repeats)
    }
    jobs |= {style: partial(_search, style, first, size) for style in STYLES}
    jobs["theorems"] = partial(_theorems, size)
    done = _run_all(jobs, settings.workers or os.cpu_count() or 1)
    records = {pair: [done[(*pair, repeat)] for repeat in repeats] for pair in product(METHODS, STYLES)}

    def figures(test: str | int, method: str, style: str) -> dict[str, Any]:
        return _figures([each.trials[test] for each in records[method, style]])

    return {
        "quick": settings.quick,
        "seed": settings.seed,
        "fits": {style: {method: _fits(records[method, style]) for method in METHODS} for style in STYLES},
        **{
            test: {style: {method: figures(test, method, style) for method in METHODS} for style in STYLES}
            for test in ("parked", "transfer")
        },
        "rollouts": {
            method: [{"rollouts": count} | figures(count, method, "safe") for count in size.rollouts]
            for method in REWARDS
        },
        "search": [
            {"lambda": 1.0, "beta": beta} | {style: done[style][beta] for style in STYLES} for beta in BETAS
        ],
        "theorems": done["theorems"],
    }


def _run_all(jobs: dict[Any, Callable[[], Any]], workers: int) -> dict[Any, Any]:
    pool = ProcessPoolExecutor(min(workers, len(jobs)), get_context("spawn"), _use_one_thread)
    try:
        names = {pool.submit(job): name for name, job in jobs.items()}
        return {names[each]: each.result() for each in with_progress(as_completed(names), "study", len(jobs))}
    finally:
        pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    # Unpickling this function imports the module, so the libraries to limit are loaded by now.
    threadpool_limits(1)


def _seeds(use: int, repeat: int, count: int) -> range:
    first = _SEEDS_APART * (1 + use + 3 * repeat)
    return range(first, first + count)


def _fit_and_drive(method: str, style: str, repeat: int, size: Size) -> Record:
    iterations = size.gpirl_iterations if method == "GPIRL" else size.iterations
    learner = learn(method, style, teach(style, _seeds(_TRAINING, repeat, size.drives)), iterations)
    tests = partial(_seeds, _TEST, repeat)
    trials: dict[str | int, Trial] = {
        "parked": try_out(learner, "parked", tests(size.parked_runs)),
        "transfer": try_out(learner, "traffic", tests(size.transfer_runs), size.transfer_seconds),
    }
    if style == "safe" and method in REWARDS:
        trials |= {
            count: try_out(learner, "wide", tests(size.rollout_runs), rollouts=count)
            for count in size.rollouts
        }
    return Record(learner.seconds, learner.convergence, trials)


def _search(style: str, repeat: int, size: Size) -> dict[float, float]:
    learner = learn("KDMRL", style, teach(style, _seeds(_TRAINING, repeat, size.drives)), size.iterations)
    seeds = _seeds(_VALIDATION, repeat, size.search_runs)
    model = cast(Model, learner.learned)
    return search_kdmrl(model, lambda each: try_out(replace(learner, learned=each), "parked", seeds).distance)


def _theorems(size: Size) -> dict[str, Any]:
    seeds = range(size.theorem_runs)
    gaps = {count: [sampled_value_gap(count, seed) for seed in seeds] for count in size.samples}
    return {
        "recovered": [
            {"horizon": horizon, "share": min(recovered_share(seed, horizon) for seed in seeds)}
            for horizon in (1, 2, 3, 5, 10, 30)
        ],
        "bound_held": all(each.gap <= each.bound for draws in gaps.values() for each in draws),
        "value_gap": [
            {
                "samples": count,
                "gap": _mean([each.gap for each in draws]),
                "bound": _mean([each.bound for each in draws]),
            }
            for count, draws in gaps.items()
        ],
    }


def _figures(trials: Sequence[Trial]) -> dict[str, Any]:
    outcomes = [outcome for each in trials for outcome in each.outcomes]
    return {
        "outcomes": dict(Counter(outcomes)),
        "collisions": share_estimate([each == "collision" for each in outcomes])._asdict(),
        "finished": share_estimate([each == "finished" for each in outcomes])._asdict(),
        "lane_deviation_m": _mean([value for each in trials for value in each.deviations]),
        "speed_m_s": _mean([value for each in trials for value in each.speeds]),
        "variational_distance": _mean([each.distance for each in trials]),
    }


def _fits(records: Sequence[Record]) -> dict[str, Any]:
    seconds = [each.seconds for each in records if each.seconds is not None]
    optimised = [each.convergence._asdict() for each in records if each.convergence]
    return {"seconds": _mean(seconds) if seconds else None, "convergence": optimised}


def _mean(values: Sequence[float]) -> dict[str, float]:
    estimate = mean_estimate(values)
    return estimate._replace(low=max(estimate.low, 0.0))._asdict()
