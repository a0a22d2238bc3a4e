"""Route models among obstacles: `python -m benchmarks.obstacles [PART...]`."""

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros import Controller, Status
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.boxes import SPARES, passes_box
from testbed.hazards import post_trial
from testbed.obstacles import ROBOT, with_obstacle
from testbed.routes import FIRST_SEED, taught_model


def _outcome(seed: int) -> tuple[bool, bool, bool]:
    run, placed = with_obstacle(seed)
    return placed, run.collided, run.succeeded


def blocked() -> bool:
    """At least 500 runs that meet an obstacle."""
    outcomes = np.array(in_parallel(_outcome, range(2 * FIRST_SEED, 2 * FIRST_SEED + 530)))
    runs, collisions, finished = outcomes[outcomes[:, 0]].sum(axis=0)
    figure = f"{collisions} collisions in {runs} runs; {finished} went on to finish"
    return show("obstacles on the route", figure, "no collision", collisions == 0 and runs >= 500)


def _steps_among_posts(seed: int) -> tuple[int, int, bool]:
    """Line a route with posts, the nearest 0.1 m from the footprint on a demonstrated path."""
    model, rng = taught_model(seed), np.random.default_rng(seed)
    route = model.features.spine.poses
    spots = route[rng.integers(len(route), size=150), :2] + rng.normal(0, 0.6, (150, 2))
    spots = spots[distances_to_paths(spots, [each.pose for each in model.demonstrations]) > 0.42]
    world = World(posts=np.column_stack([spots, np.full(len(spots), 0.1)]))
    run = drive(Controller(model, seed), SimulatedRobot((0.0, 0.0, 0.0), world, ROBOT, seed))
    return run.statuses[Status.BLOCKED], run.statuses.total(), run.succeeded


def clear() -> bool:
    """Sixty clear routes with posts close beside them."""
    stops, steps, finished = np.sum(
        in_parallel(_steps_among_posts, range(FIRST_SEED, FIRST_SEED + 60)), axis=0
    )
    figure = f"{stops} of {steps} steps; {finished} of 60 finished"
    return show("false stops on clear routes", figure, "1%", stops <= 0.01 * steps)


def posts() -> bool:
    """2,000 robots with random brakes, speeds, outlines and lidars, and a post that each would touch."""
    hit, seen, waited = np.array(in_parallel(post_trial, range(3 * FIRST_SEED, 3 * FIRST_SEED + 2000), 20)).T
    figure = (
        f"{(hit & seen).sum()} hit of {seen.sum()} seen in time; {hit.sum()} hit in all; {waited.sum()}"
        " waited"
    )
    return show("posts, for 2,000 random robots", figure, "none seen in time", not (hit & seen).any())


def _with_more_leeway(seed: int) -> list[tuple[bool, bool]]:
    return [passes_box(seed, spare) for spare in SPARES]


def boxes() -> bool:
    """200 boxes, each with three amounts of leeway."""
    passed, touched = np.array(in_parallel(_with_more_leeway, range(FIRST_SEED, FIRST_SEED + 200))).T
    counts = passed.sum(axis=1)
    figure = f"{', '.join(map(str, counts))} of 200; {touched.sum()} touched"
    met = counts.min() >= 196 and np.diff(counts).min() >= 0 and not touched.any()
    return show(f"boxes passed, with {SPARES} m to spare", figure, "98%, never fewer", met)


if __name__ == "__main__":
    run_parts(blocked, clear, posts, boxes)
