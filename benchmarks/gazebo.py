"""Teach, fit and drive in headless Gazebo, judged by its ground truth. `make gazebo` runs this."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from matplotlib.figure import Figure

from dmpl_ros.evaluation import drawing
from dmpl_ros.geometry import Pose
from dmpl_ros.model.fitting import fit
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.styles import StyleDriver
from testbed.gazebo_routes import ROUTE_TOLERANCE, repeat_route
from testbed.gazebo_session import BODY_RADIUS, Session, plan_of

LESSONS = 3


def cross_warehouse(folder: Path, runs: int) -> tuple[list[Run], list[Run]]:
    """Teach a lidar model in the workshop, and drive it through the warehouse `runs` times."""
    taught, results, warehouse = [], [], plan_of("warehouse")
    for seed in range(LESSONS):
        print(f"Teaching a style in the workshop: scripted drive {seed + 1} of {LESSONS}.")
        with Session("workshop") as session:
            taught.append(session.teach(StyleDriver("keep_clear", seed), folder / "style", _start(seed)))
    fit(folder / "style", features="lidar").save(folder / "style.npz")
    print("Driving in the warehouse, which the model has never seen.")
    for number in range(1, runs + 1):
        with Session("warehouse") as session:
            run = session.drive(folder / "style.npz", _start(100 + number))
        gap = min(warehouse.clearance(x, y) for x, y, _ in run.drive.pose) - BODY_RADIUS
        outcome = "contact" if run.collided else "crossed" if run.crossed else run.status
        print(f"  run {number}: {outcome} after {run.drive.duration:.0f} s, least gap {gap:.2f} m")
        results.append(run)
    return taught, results


def _start(seed: int) -> Pose:
    left, yaw = np.random.default_rng(seed).uniform((-0.6, -0.2), (0.6, 0.2)).tolist()
    return 0.0, left, yaw


def picture(panels: dict[str, tuple[str, list[Run], list[Run]]]) -> bytes:
    """Draw, under each title, a world with the taught and the driven paths in it."""
    figure = Figure(figsize=(9, 8), layout="constrained")
    for axes, (title, (world, taught, driven)) in zip(
        figure.subplots(len(panels)), panels.items(), strict=True
    ):
        drawing.draw_world(drawing.from_above(axes, title), plan_of(world))
        drawing.draw_drives(axes, [each.drive for each in taught], drawing.TEACHER, "scripted teleop")
        drawing.draw_drives(axes, [each.drive for each in driven], drawing.LEARNER, "controller")
        axes.legend(loc="lower right", fontsize="small")
    return drawing.png(figure)


def main() -> int:
    """Run the workflow, and give 1 if any run missed its target."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="How often to drive each model.")
    parser.add_argument("-o", "--output", type=Path, default=Path("out/gazebo"))
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix="run_", dir=arguments.output))
    route, repeats = repeat_route(folder, arguments.runs)
    style, crossings = cross_warehouse(folder, arguments.runs)
    repeated = sum(run.succeeded and match.max_error <= ROUTE_TOLERANCE for run, match in repeats)
    crossed = sum(run.crossed and not run.collided for run in crossings)
    print(f"Route repeated at most {ROUTE_TOLERANCE:.2f} m off: {repeated} of {arguments.runs}")
    print(f"Warehouse crossed with no contact: {crossed} of {arguments.runs}")
    panels = {
        "A route in the workshop, by Gazebo's ground truth (m)": (
            "workshop",
            [route],
            [run for run, _ in repeats],
        ),
        "A style taught in the workshop": ("workshop", style, []),
        "That style in the warehouse": ("warehouse", [], crossings),
    }
    (arguments.output / "gazebo.png").write_bytes(picture(panels))
    print(f"Picture: {arguments.output / 'gazebo.png'}\nRecordings and models: {folder}")
    return int(min(repeated, crossed) < arguments.runs)


if __name__ == "__main__":
    raise SystemExit(main())
