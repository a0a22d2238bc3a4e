"""Localising by the taught scans. $DMPL_TEST_DATA names the folder with buildings/, revisits/ and bags/.

$DMPL_ROUTES sets how many routes each condition gets; the default is 100.
"""

import gc
import math
import os
import time
import tracemalloc
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import orthogonal_procrustes

from benchmarks.harness import in_parallel, run_parts, show
from benchmarks.recordings import BAGS, DECODE, DMPL, cost
from benchmarks.timing import side_by_side
from dmpl_ros import Controller, Localiser, Observation, fit
from dmpl_ros.errors import DmplError
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.geometry import as_pose
from dmpl_ros.localisation.evidence import Sight
from dmpl_ros.localisation.local_map import LocalMap
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.reading import read_recordings
from dmpl_ros.settings.reading import ReadSettings
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.episodes import PERIOD
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import route_along
from testbed import localising
from testbed.localising import CONDITIONS, away_from_the_route, on_the_route, repeat, switch_on, taught
from testbed.sites import position_errors

DATA = Path(os.environ.get("DMPL_TEST_DATA", "data"))
SITES = [*sorted(DATA.glob("buildings/*.yaml")), "warehouse", "warehouse"]
# No default was chosen on these seeds.
FIRST_SEED = 40_000
ROUTES = int(os.environ.get("DMPL_ROUTES", "100"))


def _seeds(count: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + count)


def _arrival(condition: str, seed: int) -> localising.Arrival:
    route = taught(SITES[seed % len(SITES)], seed, condition)
    result = repeat(route, seed)
    if result.status == "not_localised" and repeat(route, seed, give_pose=True).arrived:
        return result._replace(status="needs its pose")
    return result


def _arrivals(condition: str, least: float, most_error: float = math.inf) -> bool:
    runs = in_parallel(partial(_arrival, condition), _seeds(ROUTES))
    errors = [each.mean_error for each in runs if each.arrived]
    failed = Counter(each.status for each in runs if not each.arrived)
    figure = f"{len(errors)} of {ROUTES} arrive, {np.mean(errors):.4f} m off {dict(failed) or ''}"
    return show(
        condition, figure, f"{least:.0%}", len(errors) >= least * ROUTES and np.mean(errors) <= most_error
    )


def usual() -> bool:
    """Routes of 30 to 100 m, with drift, a careless start and 20 new boxes."""
    return _arrivals("usual", 0.99, 0.02)


def harder() -> bool:
    """The same under each harder condition."""
    verdicts = [_arrivals(each, 0.95) for each in list(CONDITIONS)[1:]]
    return all(verdicts)


def _starts(name: str | Path, seed: int) -> tuple[list[str], list[str]]:
    route, rng = taught(name, seed), np.random.default_rng(seed)
    away = [pose for _ in range(13) if (pose := away_from_the_route(route, rng))]
    on = [on_the_route(route, rng) for _ in range(5)]
    return [switch_on(route, each, seed) for each in on], [
        switch_on(route, each, seed, 0.45) for each in away
    ]


def _starts_in_any_site(seed: int) -> tuple[list[str], list[str]]:
    return _starts(SITES[seed % len(SITES)], seed)


def starts() -> bool:
    """Switching on along a route and away from it. A bare warehouse's aisles are exactly alike."""
    verdicts = []
    for label, trial, count in (
        ("buildings", _starts_in_any_site, 2 * ROUTES // 5),
        ("bare warehouses", partial(_starts, "bare_warehouse"), ROUTES // 10),
    ):
        results = in_parallel(trial, _seeds(count))
        on, away = (Counter(outcome for each in results for outcome in each[part]) for part in (0, 1))
        least = 0.95 if label == "buildings" else 0.0
        met = on["found"] >= least * on.total() and not on["wrong"]
        verdicts.append(show(f"{label}, on the route", str(dict(on)), f"{least:.0%}, none wrong", met))
        verdicts.append(show(f"{label}, away from it", str(dict(away)), "none wrong", not away["wrong"]))
    return all(verdicts)


def revisits() -> bool:
    """Real second passes, with no first pose given."""
    errors = np.concatenate([localising.revisit_errors(each) for each in sorted(DATA.glob("revisits/*.npz"))])
    near, median = (errors <= 0.15).mean(), np.median(errors)
    figure = f"{near:.1%} of {len(errors)} within 0.15 m, median {median:.3f} m"
    return show("real revisits", figure, "98%, 0.03 m", near >= 0.98 and median <= 0.03)


def ground_truth() -> bool:
    """A real robot beside its motion capture: taught by one half of its scans, and tracked by the other."""
    bag = DATA / "bags" / "jarvis_tf_odometry"
    (drive,) = read_recordings([bag], ReadSettings()).demonstrations
    (true,) = read_recordings([bag], ReadSettings(localiser_topic="/pose_ground_truth")).demonstrations
    model = fit(replace(drive, scans=drive.scans[::2]))
    localiser, (placed,), scans = Localiser(model), model.demonstrations, drive.scans[1::2]
    rows = np.searchsorted(drive.time, [each.time for each in scans])
    seen = [
        replace(drive.observation(row), points=each.points) for row, each in zip(rows, scans, strict=True)
    ]
    estimates = np.array([localiser.update(each) or (math.inf, math.inf, 0.0) for each in seen])
    truths, taught_truths = (
        poses_at(times, true.time, true.pose) for times in (drive.time[rows], placed.time)
    )
    errors = position_errors(estimates, truths, placed.pose, taught_truths)
    ours, theirs = (each[:, :2] - each[:, :2].mean(axis=0) for each in (estimates, truths))
    whole = np.hypot(*(ours @ orthogonal_procrustes(ours, theirs)[0] - theirs).T)
    figure = f"median {np.median(errors):.3f} m, {np.median(whole):.3f} m in one frame"
    return show("a real robot's ground truth", figure)


def patrol() -> bool:
    """Two simulated hours round a loop. Memory is traced over the last quarter of an hour."""
    route = localising.taught_loop(FIRST_SEED)
    controller, true = Controller(route.model, laps=1000), route.lesson.drive.pose
    robot = SimulatedRobot(as_pose(true[0]), route.world, route.robot, 1)
    poses, memory = np.zeros((round(7200 / PERIOD), 3)), []
    for step in range(len(poses)):
        if step == len(poses) * 7 // 8:
            tracemalloc.start()
        if step in (len(poses) * 15 // 16, len(poses) - 1):
            gc.collect()
            blocks = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(False, "*/sim/*")])
            memory.append(sum(each.size for each in blocks.statistics("filename")))
        decision = controller.step(robot.observe())
        robot.command(decision.velocity)
        robot.advance(PERIOD)
        poses[step] = robot.pose
    tracemalloc.stop()
    first, *_, last = (each.mean() for each in np.split(distances_to_paths(poses, [true]), 8))
    figure = (
        f"{decision.status}, {first:.4f} m then {last:.4f} m off, {(memory[1] - memory[0]) / 1e3:+.0f} kB"
    )
    met = decision.status == "driving" and not robot.collided and last < 1.2 * first and np.diff(memory) < 1e5
    return show("two hours of laps", figure, "no growth", bool(met))


def _three_days(seed: int) -> bool:
    try:
        route = localising.three_days(SITES[seed % len(SITES)], seed)[1]
    except DmplError:
        return False
    return repeat(route, seed).arrived


def three_days() -> bool:
    """Three overlapping lessons, each from zero odometry, driven as one route."""
    arrived = sum(in_parallel(_three_days, _seeds(16)))
    return show("three lessons from three days", f"{arrived} of 16 arrive", "all", arrived == 16)


def speed() -> bool:
    """A whole update, with its share of building local maps, beside small_gicp with its trees ready."""
    import small_gicp

    route = taught("rooms", FIRST_SEED, length=40.0)
    path, keyframes = route.lesson.drive.pose, route.model.keyframes
    robot = SimulatedRobot(as_pose(path[0]), route.world, replace(route.robot, scan_rate=None), 1)
    driver = RouteDriver(
        route_along(localising.random_path(route.floor, np.random.default_rng(FIRST_SEED), 40.0)),
        robot.pose,
        speed=0.5,
    )
    seen: list[Observation] = []
    while not driver.done:
        seen.append(robot.observe())
        robot.command(driver.command(replace(seen[-1], pose=robot.pose)))
        robot.advance(PERIOD)
    localiser, problems = Localiser(route.model), []
    poses = [localiser.update(each) for each in seen]
    for each, (x, y, yaw) in list(zip(seen[11:], poses[10:], strict=False))[::40]:
        surfaces = LocalMap.around(keyframes, keyframes.nearest((x, y))[0]).surfaces
        target, source = (
            small_gicp.PointCloud(np.pad(points[:, :2], ((0, 0), (0, 1))))
            for points in (surfaces, Sight.of(each.points).points)
        )
        guess = np.eye(4)
        guess[:2] = (math.cos(yaw), -math.sin(yaw), 0, x), (math.sin(yaw), math.cos(yaw), 0, y)
        problems.append((target, source, small_gicp.KdTree(target), guess))
        for cloud in (target, source):
            small_gicp.estimate_covariances(cloud)

    def ours() -> None:
        localiser.hint(poses[10])
        for each in seen[10:]:
            localiser.update(each)

    def theirs(kind: str) -> None:
        for each in problems:
            small_gicp.align(*each, registration_type=kind, max_correspondence_distance=0.45, num_threads=1)

    took = side_by_side({"ours": ours, **{kind: partial(theirs, kind) for kind in ("ICP", "GICP")}})
    own, peer = took.pop("ours") / len(seen[10:]), min(took.values()) / len(problems)
    figure = f"{1e6 * own:.0f} us against {1e6 * peer:.0f} us: {peer / own:.1f} times"
    localiser.reset()
    began = time.process_time()
    localiser.update(seen[0])
    show("the first update of a search", f"{1e3 * (time.process_time() - began):.0f} ms")
    size = sum(each.nbytes for each in keyframes.arrays().values()) / route.lesson.drive.path_length / 1e3
    small = show("keyframes", f"{size:.1f} MB a kilometre", "5 MB", size <= 5)
    return show("one update", figure, "2 times", peer >= 2 * own) and small


def long_lesson() -> bool:
    """An hour's bag in a real building, which passes most places many times."""
    if not (bag := BAGS / "an_hour_in_a_building").exists():
        localising.write_long_lesson(bag, DATA / "buildings" / "fhw_museum.yaml", FIRST_SEED, 3600.0)
    decoding, fitting = cost(DECODE, bag), cost(DMPL, "fit", bag, "-o", bag.with_suffix(".npz"))
    ratio = fitting.seconds / decoding.seconds
    figure = f"{fitting.seconds:.1f} s, {ratio:.1f} times rosbags"
    return show("fitting an hour's bag", figure, "4 times", ratio <= 4)


if __name__ == "__main__":
    run_parts(usual, harder, starts, revisits, ground_truth, patrol, three_days, speed, long_lesson)
