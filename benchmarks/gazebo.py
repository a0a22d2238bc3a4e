"""Teach, fit and drive in headless Gazebo, judged by its ground truth. `make gazebo` runs this."""

import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import show
from dmpl_ros.control.decision import Status
from dmpl_ros.evaluation import drawing
from dmpl_ros.geometry import Pose, as_pose, relative
from dmpl_ros.model.fitting import fit
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.styles import StyleDriver
from dmpl_ros.sim.world import World
from testbed import barn as barn_worlds
from testbed import gazebo_routes as routes
from testbed.gazebo_session import Session
from testbed.gazebo_worlds import plan_of

SEED = 10_000
LOW_BOX = 0.2
# None of these is taught or tuned in: those are the multiples of 30, and the numbers that are 5 modulo 6.
BARN_WORLDS = [6 * round(each / 6) + 2 for each in range(0, 300, 15)]


class Result(NamedTuple):
    """Whether a part met its targets, and what to draw of it."""

    met: bool
    world: World
    taught: list[Run]
    driven: list[Run]


def route(folder: Path, runs: int) -> Result:
    """A 30 m route through furnished rooms"""
    return _repeats(routes.teach(routes.through_rooms("differential", SEED, 30.0), folder), runs)


def mecanum(folder: Path, runs: int) -> Result:
    """A route with sideways moves, on mecanum wheels"""
    taught = routes.teach(routes.sideways(), folder)
    kind = taught.model.motion.name
    is_omni = show("The base that the fit found", kind, "omni", kind == "omni")
    result = _repeats(taught, runs)
    return result._replace(met=result.met and is_omni)


def lidar_3d(folder: Path, runs: int) -> Result:
    """A 12 m route with only a 3-D lidar, and a box below that lidar"""
    taught = routes.teach(routes.through_rooms("lidar_3d", SEED + 1, 12.0), folder)
    result = _repeats(taught, runs)
    stops, gaps = zip(*(routes.meet_low_box(taught, SEED + n, LOW_BOX) for n in range(runs)), strict=True)
    waited = sum(run.status is Status.BLOCKED and not run.collided for run in stops)
    figure = f"{waited} of {runs}, least gap {min(gaps):.2f} m"
    met = show(f"Stopped and waited at a box {LOW_BOX} m high", figure, "all", waited == runs)
    return result._replace(met=result.met and met, driven=[*result.driven, *stops])


def style(folder: Path, runs: int) -> Result:
    """A lidar model from the workshop, in the warehouse"""
    for seed in range(3):
        with Session("workshop", start=_in_the_aisle(seed)) as session:
            session.teach(StyleDriver("keep_clear", seed), folder / "demos", by_lidar=True)
    fit(folder / "demos", features="lidar").save(folder / "style.npz")
    crossings, gaps = [], []
    for seed in range(SEED, SEED + runs):
        with Session("warehouse", start=_in_the_aisle(seed)) as session:
            session.serve(folder / "style.npz")
            crossings.append(session.drive())
            gaps.append(session.least_gap())
    crossed = sum(run.succeeded for run in crossings)
    figure = f"{crossed} of {runs}, least gap {min(gaps):.2f} m"
    return Result(
        show("Crossed with no contact", figure, "all", crossed == runs), plan_of("warehouse"), [], crossings
    )


def barn(folder: Path, _: int) -> Result:
    """Twenty BARN worlds, not in the challenge's own set-up (the last is drawn)"""
    data = Path(os.environ["DMPL_TEST_DATA"])
    fit(barn_worlds.lessons(data, range(0, 300, 30)), features="goal").save(folder / "goal.npz")
    goal, runs, scores = as_pose(relative(barn_worlds.START, (*barn_worlds.GOAL, np.pi / 2))), [], []
    for number in BARN_WORLDS:
        world = barn_worlds.world(data, number)
        with Session(world, "jackal_sized", world.start) as session:
            session.serve(folder / "goal.npz")
            run, gap = session.drive(goal=goal), session.least_gap()
        runs.append(run)
        scores.append(run.crossed * barn_worlds.score(run, world))
        outcome = "contact" if run.collided else "arrived" if run.crossed else run.status
        show(f"  world {number}", f"{outcome} after {run.drive.duration:.1f} s, least gap {gap:.2f} m")
    arrived, contacts = (
        sum(run.crossed and not run.collided for run in runs),
        sum(run.collided for run in runs),
    )
    figure = f"{arrived} of {len(runs)}, {contacts} contacts, score {np.mean(scores):.3f}"
    return Result(show("Arrived", figure, "18, no contact", arrived >= 18 and not contacts), world, [], [run])


def _repeats(taught: routes.Taught, runs: int) -> Result:
    show("The wheels' odometry at the end of the lesson", f"{taught.drift:.2f} m off")
    driven, good = [], 0
    for seed in range(SEED, SEED + runs):
        run, match = routes.repeat(taught, seed)
        errors = f"mean {match.mean_error:.3f}, most {match.max_error:.3f}, end {match.end_error:.3f} m"
        show(f"  run {seed - SEED + 1}: {'contact' if run.collided else run.status}", errors)
        good += run.succeeded and max(match.max_error, match.end_error) <= routes.ROUTE_TOLERANCE
        driven.append(run)
    label, world = f"Repeated at most {routes.ROUTE_TOLERANCE} m off", taught.lesson.world
    met = show(label, f"{good} of {runs}", "all", good == runs)
    return Result(met, plan_of(world) if isinstance(world, str) else world, [taught.run], driven)


def _in_the_aisle(seed: int) -> Pose:
    left, yaw = np.random.default_rng(seed).uniform((-0.6, -0.2), (0.6, 0.2)).tolist()
    return 0.0, left, yaw


def picture(title: str, result: Result) -> bytes:
    """Draw a world with the true taught and driven paths in it."""
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots()
    drawing.draw_world(drawing.from_above(axes, title), result.world)
    drawing.draw_drives(axes, [each.drive for each in result.taught], drawing.TEACHER, "scripted teleop")
    drawing.draw_drives(axes, [each.drive for each in result.driven], drawing.LEARNER, "controller")
    axes.legend(loc="lower right", fontsize="small")
    return drawing.png(figure)


def main() -> int:
    """Run the parts, and give 1 if any missed its target."""
    parts = {part.__name__: part for part in (route, mecanum, lidar_3d, style, barn)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["route"], metavar="PART", help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=1, help="How often to drive each model.")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/gazebo"))
    arguments, met = parser.parse_args(), True
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    if "barn" in arguments.parts and not Path(os.environ.get("DMPL_TEST_DATA", ""), "barn.npz").is_file():
        parser.error("set DMPL_TEST_DATA to the folder that holds barn.npz")
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        title, folder = str(parts[name].__doc__), Path(mkdtemp(prefix=f"{name}_", dir=arguments.output))
        print(f"{title}. Recordings and the model go to {folder}.")
        result = parts[name](folder, arguments.runs)
        (arguments.output / f"{name}.png").write_bytes(picture(title, result))
        print(f"The picture is {arguments.output / name}.png.\n")
        met &= result.met
    return int(not met)


if __name__ == "__main__":
    raise SystemExit(main())
