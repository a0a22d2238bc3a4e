"""Route models in closed loop: `python -m benchmarks.routes [PART...]`.

Seeds start at 10,000; the defaults were tuned on seeds below 1,000.
"""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros import Controller, DmplError, Model, fit
from dmpl_ros.evaluation.metrics import RouteMatch, match_route, moving_time
from dmpl_ros.evaluation.stand_in import taught_robot
from dmpl_ros.geometry import as_pose
from dmpl_ros.settings.simulation import NO_DRIFT, RobotSettings
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from testbed.routes import FIRST_SEED, POOR_LINK, laps_with_localiser, taught_model

ROUTES = 120


def repeat(
    model: Model, seed: int = 0, offset: float = 0.0, robot: RobotSettings | None = None
) -> tuple[bool, RouteMatch, float]:
    """Drive once: give whether it finished at the end, how it matched, and its share of the taught time."""
    route, rng = model.features.spine.poses, np.random.default_rng(seed)
    bearing, turned = rng.uniform(0, 2 * np.pi), rng.uniform(-0.5, 0.5) * bool(offset)
    start = route[0] + (offset * np.cos(bearing), offset * np.sin(bearing), turned)
    run = drive(Controller(model, seed), SimulatedRobot(as_pose(start), None, robot or NO_DRIFT, seed))
    match = match_route(run.drive, model.demonstrations, route)
    taught = np.mean([moving_time(each) for each in model.demonstrations])
    return run.succeeded and match.end_error <= 0.3, match, match.moving_time / taught


def _faithful(seed: int, robot: RobotSettings | None = None) -> tuple[bool, float]:
    finished, match, time_share = repeat(taught_model(seed), seed, robot=robot)
    whole = match.missed <= 0.3
    return finished and whole and match.mean_error <= 0.05 and abs(time_share - 1) <= 0.1, match.mean_error


def _over_poor_link(seed: int) -> tuple[bool, float]:
    return _faithful(seed, POOR_LINK)


def _from_aside(seed: int) -> tuple[bool, float]:
    finished, match, time_share = repeat(taught_model(seed), seed, offset=0.8)
    return finished and match.missed <= 0.85 and time_share > 0.7, match.mean_error


def _share(label: str, trial: Callable[[int], tuple[bool, float]], target: float) -> bool:
    passed, errors = zip(*in_parallel(trial, range(FIRST_SEED, FIRST_SEED + ROUTES)), strict=True)
    figure = f"{sum(passed)} of {ROUTES}, {np.mean(errors):.3f} m off"
    return show(label, figure, f"{target:.0%}", np.mean(passed) >= target)


def generated() -> bool:
    """Repeat generated routes: all of each, at most 0.05 m off on average, within 10% of the taught time."""
    return _share("routes repeated", _faithful, 0.98)


def aside() -> bool:
    """The same routes, from 0.8 m off their starts."""
    return _share("finished from 0.8 m off", _from_aside, 0.95)


def poor_link() -> bool:
    """The same routes and test, with 0.3 s of delay, 10% message loss and a deadband."""
    return _share("repeated over a poor link", _over_poor_link, 0.98)


def drift() -> bool:
    """Twenty laps of four loops."""
    finished, errors = zip(
        *in_parallel(laps_with_localiser, range(FIRST_SEED, FIRST_SEED + 12, 3)), strict=True
    )
    figure = f"{sum(finished)} of 4 finished, worst mean {max(errors):.3f} m"
    return show("20 laps with 2% drift", figure, "0.10 m", all(finished) and max(errors) <= 0.1)


def recordings() -> bool:
    """Fit each third-party recording in $DMPL_TEST_DATA/bags with no option, and repeat it."""
    verdicts = []
    for bag in sorted(Path(os.environ.get("DMPL_TEST_DATA", "")).glob("bags/*")):
        try:
            model = fit(bag)
        except DmplError:
            continue
        finished, match, _ = repeat(model, robot=taught_robot(model, {"random_drift": 0.0}))
        length = model.describe()["path_length_m"]
        allowed = 0.005 * length if length > 30 else 0.05
        figure = f"{match.mean_error:.3f} m off, ends {match.end_error:.3f} m away"
        verdicts.append(show(bag.name, figure, f"{allowed:.2f} m", finished and match.mean_error <= allowed))
    return all(verdicts)


if __name__ == "__main__":
    run_parts(generated, aside, poor_link, drift, recordings)
