"""Teaching and repeating a route in Gazebo."""

import sys
from pathlib import Path

import numpy as np

from dmpl_ros.evaluation.metrics import RouteMatch, match_route
from dmpl_ros.model.fitting import fit
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.episodes import Run
from testbed.gazebo_session import Session

ROUND_THE_DRUM = ((0.8, 0.0), (3.5, np.pi), (1.0, 0.0), (1.2, -1.2))


ROUTE_TOLERANCE = 0.10


_COMPILE = "from dmpl_ros.nodes.demo import fill_compiler_cache as fill; fill()"


def repeat_route(folder: Path, runs: int) -> tuple[Run, list[tuple[Run, RouteMatch]]]:
    """Teach a route in the workshop once, and drive it `runs` times."""
    print("Teaching a route in the workshop with a scripted joystick.")
    with Session("workshop") as session:
        # A new installation compiles for half a minute, which may as well be while the teacher drives.
        compiling = session.execute([sys.executable, "-c", _COMPILE])
        taught = session.teach(RouteDriver(ROUND_THE_DRUM, speed=0.45), folder / "route")
        compiling.wait()
    fit(folder / "route").save(folder / "route.npz")
    results = []
    for number in range(1, runs + 1):
        with Session("workshop") as session:
            run = session.drive(folder / "route.npz")
        match = match_route(run.drive, [taught.drive], taught.drive.pose)
        print(
            f"  run {number}: {run.status}, {match.mean_error:.3f} m off on average and"
            f" {match.max_error:.3f} m at most, stopped {match.end_error:.2f} m from the end"
        )
        results.append((run, match))
    return taught, results
