"""What the simulator node's `world` and `driver` settings stand for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dmpl_ros.errors import SettingsError, unknown_name
from dmpl_ros.geometry import AT_REST, Twist, Velocity
from dmpl_ros.observation import Observation
from dmpl_ros.settings.nodes import SimulatorSettings
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.buildings import room_round
from dmpl_ros.sim.demo_site import demo_site
from dmpl_ros.sim.drivers import DEVICES, RouteDriver
from dmpl_ros.sim.lessons import crossing_time
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import DEMO_ROUTE, SHAPES, make_route, route_along, route_poses
from dmpl_ros.sim.styles import StyleDriver
from dmpl_ros.sim.track import SCENES, Scene, make_scene
from dmpl_ros.sim.track_drivers import TrackDriver
from dmpl_ros.sim.track_runs import DURATION
from dmpl_ros.sim.worlds import KINDS, make_world

BUILDING = "building"
ROUTES = ("route", BUILDING, *SHAPES)
TRACKS = {f"track_{name}": name for name in SCENES}
# Slip that suits a small robot would spin a car at 20 m/s, and a car knows its place on the road.
CAR = {"wheel_slip": 0.0, "wheel_lag": 0.0, "random_drift": 0.0}


@dataclass(eq=False)
class Stage:
    """A robot in its world, with a scripted driver.

    Attributes:
        teach: Gives the driver's command, or None when the demonstration is over.
        track: The other cars, if this is a track.
        set_off: When the robot was first told to move. The other cars wait for that.
    """

    robot: SimulatedRobot
    teach: Callable[["Stage"], Twist | None]
    track: Scene | None = None
    set_off: float | None = None

    @property
    def traffic_time(self) -> float:
        """How long the other cars have been moving."""
        return 0.0 if self.set_off is None else self.robot.time - self.set_off

    @property
    def outcome(self) -> str:
        """`collided`, `arrived` or `running`."""
        robot, track = self.robot, self.track
        if robot.collided:
            return "collided"
        arrived = track.road.at_end(robot.pose) if track else robot.world and robot.world.crossed(robot.pose)
        return "arrived" if arrived else "running"

    def command(self, twist: Twist | Velocity) -> None:
        """Send the base a (v, w) or a (vx, vy, w)."""
        if self.set_off is None and any(twist):
            self.set_off = self.robot.time
        self.robot.command(twist)

    def advance(self, duration: float) -> None:
        """Let time pass. A robot that has hit something stays where it is."""
        pieces = int(duration / 0.05) + 1
        for _ in range(pieces):
            if self.robot.collided:
                self.robot.velocity = AT_REST
                return
            self.robot.advance(duration / pieces)
            if self.track and self.track.collides(self.robot.pose, self.traffic_time):
                self.robot.collided = True


def make_stage(values: Mapping[str, Any], lesson: int = 0) -> Stage:
    """Set the stage from a node's settings. Each `lesson` is the same route, or the next world of a kind."""
    settings = SimulatorSettings.pick(values)
    name, seed = settings.world, settings.seed + lesson
    if name in TRACKS:
        return _on_track(
            make_scene(TRACKS[name], seed),
            settings.driver or "safe",
            RobotSettings.pick({**CAR, **values}),
            seed,
        )
    if name in ROUTES:
        return _on_route(settings, RobotSettings.pick({"odometry_from_zero": True, **values}), seed)
    if name not in KINDS and "." not in name:
        raise SettingsError(
            unknown_name("world", name, [*ROUTES, *KINDS, *TRACKS]) + "; or a map's YAML file"
        )
    world, driver = make_world(name, seed), StyleDriver(settings.driver or "keep_clear", seed)

    def teach(stage: Stage) -> Twist | None:
        over = stage.outcome != "running" or stage.traffic_time > crossing_time(world)
        return None if over else driver.command(stage.robot.observe())

    return Stage(SimulatedRobot(world.start, world, RobotSettings.pick(values), seed), teach)


def _on_route(settings: SimulatorSettings, robot: RobotSettings, seed: int) -> Stage:
    device = settings.driver or DEVICES[0]
    if device not in DEVICES:
        raise SettingsError(unknown_name("driver for a route", device, DEVICES))
    if settings.world == BUILDING:
        site = demo_site(settings.seed)
        route, world = route_along(site.path), site.next_day if settings.next_day else site.first_day
    else:
        route = DEMO_ROUTE if settings.world == "route" else make_route(settings.seed, settings.world)
        world = room_round(np.vstack(route_poses(route)))
    driver = RouteDriver(route, world.start, device, settings.teaching_speed, seed=seed)

    def teach(stage: Stage) -> Twist | None:
        # A person steers by where the robot really is.
        return None if driver.done else driver.command(Observation(stage.robot.time, stage.robot.pose))

    return Stage(SimulatedRobot(world.start, world, robot, seed), teach)


def _on_track(scene: Scene, style: str, robot: RobotSettings, seed: int) -> Stage:
    driver = TrackDriver(scene.road, style, seed)

    def teach(stage: Stage) -> Twist | None:
        if stage.outcome != "running" or stage.traffic_time > DURATION:
            return None
        return driver.command(replace(stage.robot.observe(), vehicles=scene.vehicles(stage.traffic_time)))

    return Stage(SimulatedRobot(scene.start, None, robot, seed), teach, scene)
