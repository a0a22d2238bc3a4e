"""Ready-made sets of scripted demonstrations."""

from dataclasses import replace

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array, as_pose
from dmpl_ros.settings.simulation import NO_DRIFT, RobotSettings
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.episodes import Run, demonstrate
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import Route, route_along
from dmpl_ros.sim.styles import StyleDriver
from dmpl_ros.sim.world import World
from dmpl_ros.sim.worlds import make_world

# A crossing counts if it averages at least this speed, in m/s.
_SLOWEST_CROSSING = 0.15


def crossing_time(world: World) -> float:
    """Give the seconds allowed for crossing `world`."""
    return world.length / _SLOWEST_CROSSING


def teach_route(
    route: Route,
    count: int = 1,
    device: str = "joystick",
    speed: float = 0.35,
    pauses: int = 0,
    seed: int = 0,
) -> list[Demonstration]:
    """Drive `route` from the origin `count` times, each a little differently, with no lidar and no drift."""
    rng = np.random.default_rng(seed)
    drives = []
    for number in range(count):
        own_seed = int(rng.integers(2**32))
        driver = RouteDriver(
            route, device=device, speed=speed * rng.uniform(0.92, 1.08), pauses=pauses, seed=own_seed
        )
        robot = SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT, own_seed)
        drives.append(demonstrate(driver, robot, 36_000.0, f"scripted {device} drive {number + 1}").drive)
    return drives


def teach_path(
    world: World, path: Array, robot: RobotSettings | None = None, seed: int = 0, speed: float = 0.5
) -> Run:
    """Drive along a path from `Floor.path` by joystick. The run's `recording` is the lesson to fit."""
    start = as_pose(path[0])
    driver = RouteDriver(route_along(path), start, speed=speed, seed=seed)
    return demonstrate(driver, SimulatedRobot(start, world, robot, seed), 36_000.0, f"scripted drive {seed}")


def teach_style(
    kind: str, style: str = "keep_clear", count: int = 6, seed: int = 0, robot: RobotSettings | None = None
) -> list[Demonstration]:
    """Cross `count` worlds of one kind, from seeds `seed` upwards. A failed drive is thrown away."""
    drives = []
    for number in range(seed, seed + 5 * count):
        world = make_world(kind, number)
        run = demonstrate(
            StyleDriver(style, number),
            SimulatedRobot(world.start, world, robot, number),
            crossing_time(world),
        )
        if run.crossed or not (run.collided or world.finish):
            drives.append(replace(run.drive, source=f"scripted {style} drive in {kind} {number}"))
        if len(drives) == count:
            return drives
    raise DmplError(f"the scripted {style} driver could not cross {count} worlds of kind {kind}")
