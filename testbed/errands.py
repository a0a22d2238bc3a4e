"""A site of six places, taught in three lessons on different days, and errands between them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from dmpl_ros import Controller, Demonstration, Model, extend, fit
from dmpl_ros.demonstration import Mark
from dmpl_ros.geometry import Array, as_pose, relative, wrap
from dmpl_ros.sim.buildings import with_boxes
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.lessons import teach_path
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.sites import careless, robot_number, site

NAMES = ("dock", "shelf A", "shelf B", "lab", "store", "gate")
_NEAREST, _FURTHEST = 5.0, 14.0
# True paths that come this near to each other are the same ground.
_SAME_GROUND = 0.3


@dataclass(frozen=True, eq=False)
class TaughtSite:
    """A model, with the truth about it.

    Attributes:
        paths: The (N, 3) true poses of each lesson.
        places: The true pose of each place.
    """

    world: World
    model: Model
    paths: list[Array]
    places: dict[str, Array]

    def on_day(self, seed: int) -> World:
        """Give the building with that day's boxes."""
        return with_boxes(self.world, np.vstack(self.paths), 8, np.random.default_rng(seed))

    def shortest(self, start: Array, name: str) -> float:
        """Give the length of the shortest way over truly taught ground."""
        positions, graph = self._ground
        first, last = positions.query([start[:2], self.places[name][:2]])[1]
        return float(dijkstra(graph, False, first)[last])

    @cached_property
    def _ground(self) -> tuple[cKDTree, coo_array]:
        positions = cKDTree(np.vstack(self.paths)[:, :2])
        pairs = positions.query_pairs(_SAME_GROUND, output_type="ndarray").astype(np.int32)
        lengths = np.hypot(*(positions.data[pairs[:, 0]] - positions.data[pairs[:, 1]]).T) + 1e-9
        return positions, coo_array((lengths, tuple(pairs.T)), (positions.n, positions.n)).tocsr()


class Outcome(NamedTuple):
    """How one errand went, by the true pose. `detour` is its way as a share of the shortest."""

    arrived: bool
    collided: bool
    error: float
    degrees: float
    detour: float
    seconds: float
    hinted: bool
    reason: str

    @property
    def good(self) -> bool:
        """Whether it arrived untouched, within 0.05 m and 3 degrees, by a way at most 5% too long."""
        exact = self.error <= 0.05 and self.degrees <= 3 and self.detour <= 1.05
        return self.arrived and not self.collided and exact


@lru_cache(maxsize=3)
def taught_site(name: str | Path, seed: int) -> TaughtSite:
    """Teach dock to shelf B, a branch from there to the store, and one from that branch to the gate."""
    (world, floor), rng = site(name, seed), np.random.default_rng(seed)
    spots = _spots(floor, rng)
    first = floor.path(*spots[:3])
    second = floor.path(first[len(first) // 3], *spots[3:5])
    planned = [first, second, floor.path(second[len(second) // 2], spots[5])]
    model, paths, places = None, [], {}
    for day, (path, marked) in enumerate(zip(planned, (range(3), range(3, 5), [5]), strict=True)):
        run = teach_path(with_boxes(world, np.vstack(planned), 8, rng), path, robot_number(seed), seed + day)
        rows = {NAMES[i]: _row_at(run.drive, spots[i], i) for i in marked}
        marks = tuple(Mark(name, float(run.recording.time[row])) for name, row in rows.items())
        lesson = replace(run.recording, marks=marks)
        model = extend(model, lesson) if model else fit(lesson)
        paths.append(run.drive.pose)
        places |= {name: run.drive.pose[row] for name, row in rows.items()}
    assert model
    return TaughtSite(world, model, paths, places)


def _spots(floor: Floor, rng: np.random.Generator) -> list[Array]:
    spots = [floor.random_spot(rng)]
    for tries in range(10**5):
        spot = floor.random_spot(rng)
        if _NEAREST - tries / 1000 < min(math.dist(spot, each) for each in spots) < _FURTHEST:
            spots.append(spot)
        if len(spots) == len(NAMES):
            break
    return spots


def _row_at(truth: Demonstration, spot: Array, number: int) -> int:
    return 0 if number == 0 else int(np.hypot(*(truth.pose[:, :2] - spot).T).argmin())


def errands(taught: TaughtSite, seed: int) -> Iterator[Outcome]:
    """Switch a robot on somewhere on the network, and send it to one random place after another."""
    rng = np.random.default_rng(seed)
    start = as_pose(rng.choice(np.vstack(taught.paths)))
    robot = SimulatedRobot(start, taught.on_day(seed), robot_number(seed), seed)
    controller = Controller(taught.model, seed)
    while True:
        away = [name for name, pose in taught.places.items() if math.dist(pose[:2], robot.pose[:2]) > 2]
        yield errand(taught, controller, robot, str(rng.choice(away)))


def errand(taught: TaughtSite, controller: Controller, robot: SimulatedRobot, name: str) -> Outcome:
    """Send the robot to one place. If it cannot tell where it is, give it a rough pose, as a user would."""
    shortest, place, robot.collided = taught.shortest(np.array(robot.pose), name), taught.places[name], False
    controller.go_to(name)
    run = drive(controller, robot)
    if hinted := run.status == "not_localised":
        controller.hint(careless(relative(taught.paths[0][0], robot.pose), np.random.default_rng(0)))
        run = drive(controller, robot)
    error, degrees = math.dist(robot.pose[:2], place[:2]), math.degrees(abs(wrap(robot.pose[2] - place[2])))
    detour = run.drive.path_length / shortest
    return Outcome(
        run.status == "finished", run.collided, error, degrees, detour, run.drive.duration, hinted, run.reason
    )
