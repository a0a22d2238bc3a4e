"""Whole commands as users run them, start-up included, and the simulator."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import show
from benchmarks.recordings import DMPL, cost
from benchmarks.timing import side_by_side
from benchmarks.workloads import wandering
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.worlds import make_world
from testbed.routes import FIRST_SEED


def _write_drive(path: Path, minutes: int) -> Path:
    drive = wandering(600 * minutes, np.random.default_rng(FIRST_SEED))
    np.savetxt(path, np.column_stack([drive.time, drive.pose]), "%.4f", ",", header="t,x,y,yaw", comments="")
    return path


def commands() -> bool:
    """Processor time of each command, on a route of 1 minute (20 simulated runs) and one of 30 (1 run)."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        show("dmpl --help", f"{cost(DMPL, '--help').seconds:.2f} s")
        show("dmpl demo", f"{cost(DMPL, 'demo', '-o', folder, tries=2).seconds:.1f} s")
        for minutes in (1, 30):
            drive, model = _write_drive(folder / "drive.csv", minutes), folder / "model.npz"
            few = ["--runs", 20 if minutes == 1 else 1]
            for words in (
                ["fit", drive, "-o", model],
                ["inspect", model],
                ["evaluate", model, *few],
                ["report", model, *few],
            ):
                show(
                    f"dmpl {words[0]}, {minutes} min",
                    f"{cost(DMPL, *words, tries=1 + (minutes == 1)).seconds:.1f} s",
                )
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "empty cache")
        first = cost(DMPL, "demo", "-o", folder, tries=1)
        del os.environ["NUMBA_CACHE_DIR"]
    return show("dmpl demo, compiling everything first", f"{first.seconds:.1f} s")


def simulator() -> bool:
    """One period of the simulator in a hall."""
    world = make_world("hall", FIRST_SEED)
    for beams in (360, 1080):
        robot = SimulatedRobot(world.start, world, RobotSettings(beams=beams))
        seconds = side_by_side({"step": lambda robot=robot: (robot.advance(0.05), robot.observe())})["step"]
        show(f"simulator step, {beams} beams", f"{1e3 * seconds:.3f} ms")
    return True
