"""Routes that are taught in Gazebo, and repeated after a restart with the robot put down carelessly."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmpl_ros.control.decision import Status
from dmpl_ros.evaluation.metrics import RouteMatch, distances_to_paths, match_route
from dmpl_ros.geometry import Pose, as_pose, compose, relative
from dmpl_ros.model.fitting import fit
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation
from dmpl_ros.sim.drivers import Driver, RouteDriver
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.routes import route_along
from dmpl_ros.sim.world import World
from testbed.gazebo_session import Session
from testbed.gazebo_worlds import Box
from testbed.sites import careless, random_path, site

ROUTE_TOLERANCE = 0.05
# The robot is put down beside the route, so its error counts once it has had this many metres to join it.
JOINING = 1.5
ROUND_THE_DRUM = ((0.8, 0.0), (3.5, np.pi), (1.0, 0.0), (1.2, -1.2))
# Each leg is vx, vy, w and seconds: ahead, to the left, back on a diagonal, round a point, and to the right.
CRAB_WALK = (
    (0.4, 0.0, 0.0, 3.5),
    (0.0, 0.35, 0.0, 6.5),
    (-0.3, 0.12, 0.0, 5.0),
    (0.0, 0.3, 0.45, 3.5),
    (0.0, 0.0, 0.0, 0.8),
    (-0.35, 0.0, 0.0, 3.0),
    (0.0, -0.3, 0.0, 2.0),
)


class StickDriver:
    """Holds an omnidirectional base's joystick at each (vx, vy, w, seconds) in turn."""

    def __init__(self, legs) -> None:
        self._legs, self._stick = np.array([*legs, (0.0, 0.0, 0.0, 2.0)]), np.zeros(3)
        self._began, self.done = np.inf, False

    def command(self, observation: Observation):
        """Give the (vx, vy, w) that the joystick shows now."""
        self._began = min(self._began, observation.time)
        left = self._legs[self._legs[:, 3].cumsum() > observation.time - self._began]
        self.done = not len(left)
        self._stick += 0.25 * (left[:1, :3].sum(axis=0) - self._stick)
        return tuple(self._stick.round(3).tolist())


@dataclass(frozen=True)
class Lesson:
    """Where, on which robot and by which scripted driver a route is taught."""

    world: str | World
    robot: str
    driver: Callable[[], Driver]
    start: Pose = (0.0, 0.0, 0.0)


class Taught(NamedTuple):
    """A lesson, what truly happened in it, and the model that was fitted to its recording."""

    lesson: Lesson
    run: Run
    model: Model
    file: Path

    @property
    def drift(self) -> float:
        """How far from the truth the wheels' odometry had put the robot by the end, in metres."""
        true, wheels = (relative(*each.pose[[0, -1]]) for each in (self.run.drive, self.run.recording))
        return float(np.hypot(*(true - wheels)[:2]))


def in_the_workshop() -> Lesson:
    """Give a 6.5 m route round a drum."""
    return Lesson("workshop", "differential", lambda: RouteDriver(ROUND_THE_DRUM, speed=0.45))


def sideways() -> Lesson:
    """Give a route of the mecanum robot round the same drum."""
    return Lesson("workshop", "mecanum", lambda: StickDriver(CRAB_WALK))


def through_rooms(robot: str, seed: int, length: float) -> Lesson:
    """Give a random route through a generated building with furniture."""
    world, floor = site("rooms", seed)
    path = random_path(floor, np.random.default_rng(seed), length)
    start = as_pose(path[0])
    return Lesson(world, robot, lambda: RouteDriver(route_along(path), start, speed=0.7, seed=seed), start)


def teach(lesson: Lesson, folder: Path) -> Taught:
    """Record the lesson into `folder`, and fit it with no option."""
    with Session(lesson.world, lesson.robot, lesson.start) as session:
        run = session.teach(lesson.driver(), folder / "demos")
    model = fit(folder / "demos")
    model.save(folder / "route.npz")
    return Taught(lesson, run, model, folder / "route.npz")


def repeat(taught: Taught, seed: int) -> tuple[Run, RouteMatch]:
    """Drive the route in a new Gazebo, and compare the true paths."""
    with _restarted(taught, seed) as session:
        session.serve(taught.file)
        run = session.drive()
    true, route = run.drive.pose, taught.run.drive.pose
    match = match_route(run.drive, [taught.run.drive], route)
    joined = np.hypot(*np.diff(true[:, :2], axis=0, prepend=true[:1, :2]).T).cumsum() > JOINING
    errors = distances_to_paths(true[joined] if joined.any() else true, [route])
    return run, match._replace(mean_error=float(errors.mean()), max_error=float(errors.max()))


def meet_low_box(taught: Taught, seed: int, height: float, seconds: float = 10.0) -> tuple[Run, float]:
    """Put a box half way along the route, and give the run until `seconds` after it blocked, and its gap."""
    route = taught.run.drive.pose
    x, y, _ = compose(route[len(route) // 2], (0.0, np.random.default_rng(seed).uniform(-0.1, 0.1), 0.0))
    with _restarted(taught, seed, Box(x, y, 0.3, height)) as session:
        session.serve(taught.file)
        ends = [np.inf]

        def has_waited() -> bool:
            if session.status is Status.BLOCKED:
                ends[0] = min(ends[0], session.truth[-1][0] + seconds)
            return session.truth[-1][0] > ends[0]

        return session.drive(has_waited), session.least_gap()


def _restarted(taught: Taught, seed: int, *boxes: Box) -> Session:
    lesson = taught.lesson
    return Session(lesson.world, lesson.robot, careless(lesson.start, np.random.default_rng(seed)), boxes)
