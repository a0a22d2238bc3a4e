"""Whole commands as users run them, start-up included, and the simulator."""

import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import show
from benchmarks.recordings import DMPL, cost
from benchmarks.timing import side_by_side
from benchmarks.workloads import wandering
from dmpl_ros import Controller, fit
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.demo_site import demo_site
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.worlds import make_world
from testbed.routes import FIRST_SEED

# The parts of SciPy that a fit uses.
_IMPORTS = "import numba, scipy.linalg, scipy.ndimage, scipy.spatial, scipy.special"
_FIRST_START = """
import os, pathlib, pickle, sys
os.environ["NUMBA_CACHE_DIR"] = sys.argv[2]
import dmpl_ros
lesson, observations = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
controller = dmpl_ros.Controller(dmpl_ros.fit(lesson))
for observation in observations:
    controller.step(observation)
"""


def _write_drive(path: Path, minutes: int) -> Path:
    route = wandering(600 * minutes, np.random.default_rng(FIRST_SEED))
    np.savetxt(path, np.column_stack([route.time, route.pose]), "%.4f", ",", header="t,x,y,yaw", comments="")
    return path


def commands() -> bool:
    """Processor time of each command, on a route of 1 minute (20 simulated runs) and one of 30 (1 run)."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        show("dmpl --help", f"{cost(DMPL, '--help').seconds:.2f} s")
        show("dmpl demo", f"{cost(DMPL, 'demo', '-o', folder, tries=2).seconds:.1f} s")
        for minutes in (1, 30):
            recording, model = _write_drive(folder / "drive.csv", minutes), folder / "model.npz"
            few = ["--runs", 20 if minutes == 1 else 1]
            for words in (
                ["fit", recording, "-o", model],
                ["inspect", model],
                ["evaluate", model, *few],
                ["report", model, *few],
            ):
                show(
                    f"dmpl {words[0]}, {minutes} min",
                    f"{cost(DMPL, *words, tries=1 + (minutes == 1)).seconds:.1f} s",
                )
    return True


def first_start() -> bool:
    """A route with scans is fitted and driven for 10 s, with nothing compiled yet."""
    site, robot = demo_site(), RobotSettings(odometry_from_zero=True)
    lesson, seen = teach_path(site.first_day, site.path, robot).recording, []
    repeating = SimulatedRobot(site.next_day.start, site.next_day, robot, seed=1)
    drive(Controller(fit(lesson)), repeating, 10.0, watch=lambda observation, _: seen.append(observation))
    with TemporaryDirectory() as folder:
        # The observations are replayed, since a robot has no simulator to compile.
        (inputs := Path(folder, "inputs.pickle")).write_bytes(pickle.dumps((lesson, seen)))
        imports = [cost(_IMPORTS).seconds]
        first = cost(_FIRST_START, inputs, folder, tries=1).seconds
        imports.append(cost(_IMPORTS).seconds)
        second = cost(_FIRST_START, inputs, folder, tries=1).seconds
    ratio = first / np.mean(imports)
    show("a later fit and drive", f"{second:.1f} s")
    figure = f"{first:.1f} s, {ratio:.0f}x importing numba and SciPy"
    return show("the first fit and drive", figure, "20x", ratio <= 20)


def simulator() -> bool:
    """One period of the simulator in a hall."""
    world = make_world("hall", FIRST_SEED)
    for beams in (360, 1080):
        robot = SimulatedRobot(world.start, world, RobotSettings(beams=beams))
        seconds = side_by_side({"step": lambda robot=robot: (robot.advance(0.05), robot.observe())})["step"]
        show(f"simulator step, {beams} beams", f"{1e3 * seconds:.3f} ms")
    return True
