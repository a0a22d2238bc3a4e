"""Among things that move: `python -m benchmarks.people [PART...]`. The crowds need $DMPL_TEST_DATA."""

import os
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros import fit
from dmpl_ros.sim.lessons import teach_style
from testbed import crossing
from testbed.crowds import SCENES, Crossing, along_the_route, cross, crowd, to_the_goal
from testbed.routes import FIRST_SEED

_FOLDER = Path(os.environ.get("DMPL_TEST_DATA", "data"), "crowds")


def _crossing(make_controller, case: tuple[str, int]) -> Crossing:
    scene, seed = case
    return cross(crowd(_FOLDER / f"{scene}.txt", seed), make_controller(seed), seed)


def crowds() -> bool:
    """Forty crossings of each of three recorded crowds, for each kind of model."""
    if not _FOLDER.exists():
        return show("crowds", "not run: DMPL_TEST_DATA is not set")
    cases, verdicts = [(scene, FIRST_SEED + number) for scene in SCENES for number in range(40)], []
    for (kind, maker), reverses in product(
        (("route", along_the_route), ("goal", to_the_goal)), (True, False)
    ):
        label, make = (
            f"{kind}, {'may reverse' if reverses else 'forwards only'}",
            partial(maker, reverses=reverses),
        )
        untouched, touched, at_fault, _ = np.array(in_parallel(partial(_crossing, make), cases)).T
        by_scene = ", ".join(f"{each:.0f}" for each in untouched.reshape(3, -1).sum(axis=1))
        figure = f"{untouched.sum():.0f} of 120 ({by_scene}); {touched.sum():.0f} touched"
        verdicts += [
            show(f"arrived untouched, {label}", figure, "80%", untouched.mean() >= 0.8),
            show(
                "  driving towards the person", f"{at_fault.sum():.0f} of 120", "2%", at_fault.mean() <= 0.02
            ),
        ]
    return all(verdicts)


def _crossed(model, seed: int) -> bool:
    return crossing.cross(model, "moving", seed).succeeded


def shuttles() -> bool:
    """A lidar model among the simulator's moving obstacles, which do not avoid it."""
    model = fit(teach_style("moving", seed=FIRST_SEED + 100), "lidar")
    crossed = sum(in_parallel(partial(_crossed, model), range(FIRST_SEED, FIRST_SEED + 50)))
    return show("worlds with moving obstacles crossed", f"{crossed} of 50", "48", crossed >= 48)


if __name__ == "__main__":
    run_parts(crowds, shuttles)
