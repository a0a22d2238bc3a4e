"""A small simulated job of each kind, which between them call all the compiled code that a robot uses."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.evaluation.report import write_report
from dmpl_ros.lidar import Band, Mount
from dmpl_ros.model.fitting import fit
from dmpl_ros.model.model import Model
from dmpl_ros.recordings.body import moved_without_body
from dmpl_ros.recordings.sweeps import SweepReader
from dmpl_ros.rewards.density import KernelDensity
from dmpl_ros.sim.buildings import furnished_building
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.lessons import teach_path, teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.track_runs import teacher_run

_DRIVING_SECONDS = 3.0
_FLOAT32 = 7  # As sensor_msgs/PointField numbers it.


def short_lesson() -> tuple[Demonstration, SimulatedRobot]:
    """Give a scripted drive through a building, with scans, and a robot that stands where that began."""
    world, rng = furnished_building(0, 2, 1), np.random.default_rng(0)
    floor = Floor(world)
    path = floor.path(floor.random_spot(rng), floor.random_spot(rng))
    return teach_path(world, path).recording, SimulatedRobot(tuple(path[0]), world)


def _route() -> None:
    lesson, robot = short_lesson()
    model = fit([lesson, lesson])
    controller = Controller(model)
    controller.warm_up()
    drive(controller, robot, _DRIVING_SECONDS)
    _report(model)


def _style() -> None:
    drives = teach_style("clutter", count=2)
    Controller(fit(drives, "goal")).warm_up()
    model = fit(drives, "lidar")
    Controller(model).warm_up()
    _report(model)


def _goal() -> None:
    lesson, robot = short_lesson()
    controller = Controller(fit(lesson, "goal"))
    controller.warm_up()
    controller.follow(lesson.pose)
    drive(controller, robot, _DRIVING_SECONDS)


def _lanes() -> None:
    drives = [teacher_run("parked", "safe", seed).drive for seed in range(2)]
    Controller(fit(drives, "lane", road="parked")).warm_up()


def _sensors_and_views() -> None:
    points = np.ones((2, 3), np.float32)
    cloud = SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=0)),
        fields=[SimpleNamespace(name=name, offset=4 * i, datatype=_FLOAT32) for i, name in enumerate("xyz")],
        height=1,
        width=2,
        point_step=12,
        row_step=24,
        is_bigendian=False,
        data=points.tobytes(),
    )
    seen, _ = SweepReader(Band(0.0, 2.0)).read(cloud, Mount(), (1.0, 0.0, 0.0))
    moved_without_body(seen, np.zeros(3), seen)
    # States far from the demonstrations take a kernel of higher precision.
    KernelDensity(np.zeros((1, 2)), np.ones(2)).log_density(np.full((1, 2), 1e4))


def _report(model: Model) -> None:
    with TemporaryDirectory() as folder:
        write_report(model, Path(folder) / "report.html", runs=1)


REHEARSALS: dict[str, Callable[[], None]] = {
    "fitting and driving a route": _route,
    "fitting and driving a style, with a lidar": _style,
    "fitting and driving to goals": _goal,
    "fitting and driving in lanes": _lanes,
    "point clouds and reward maps": _sensors_and_views,
}
