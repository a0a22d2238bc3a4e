"""Letting a model drive in the simulator, in the kind of place that its features are for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.evaluation.metrics import match_route
from dmpl_ros.features.lane import LaneFeatures
from dmpl_ros.features.road import ROADS, Road
from dmpl_ros.features.route import RouteFeatures
from dmpl_ros.features.spine import METRES_PER_RADIAN, Spine
from dmpl_ros.geometry import as_pose, compose
from dmpl_ros.model.model import Model
from dmpl_ros.observation import VEHICLE_COLUMNS
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.settings.evaluating import EvaluateSettings
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import Run, drive
from dmpl_ros.sim.lessons import crossing_time
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.track import Scene, make_scene
from dmpl_ros.sim.track_runs import drive_track
from dmpl_ros.sim.world import World
from dmpl_ros.sim.worlds import make_world

SUCCESS, COLLISION = "success", "collision"
_USUAL_RUNS = 20
_USUAL_SECONDS = 1800.0
_MISPLACED = np.array([0.1, 0.1, 0.1])


@dataclass(frozen=True, eq=False)
class Trial:
    """One simulated run.

    Attributes:
        place: The name of the route, world or road.
        outcome: `SUCCESS`, `COLLISION`, the status that the controller stopped with, or another failure.
        error: The mean metres from the demonstrated route, or from a lane's middle.
    """

    place: str
    seed: int
    drive: Demonstration
    outcome: str
    error: float | None = None
    world: World | Scene | None = None


def run_trials(
    model: Model, settings: EvaluateSettings, robot: RobotSettings, control: Mapping[str, Any]
) -> Iterator[Trial]:
    """Drive `settings.runs` times, with a controller that has the settings `control`."""
    features, runs = model.features, _USUAL_RUNS
    attempt: Callable[[Controller, int, EvaluateSettings, RobotSettings], Trial] = _in_the_open
    if isinstance(features, RouteFeatures):
        attempt = _on_route
        runs = int(np.clip(_USUAL_SECONDS / _route_time(model, features.spine), 1, _USUAL_RUNS))
    elif isinstance(features, LaneFeatures):
        attempt = _on_road
    elif features.needs_points:
        attempt = _in_world
    for seed in with_progress(range(settings.seed, settings.seed + (settings.runs or runs)), "simulating"):
        yield attempt(Controller(model, seed, **control), seed, settings, robot)


def _route_time(model: Model, spine: Spine) -> float:
    actions = np.concatenate([each.action for each in model.demonstrations])
    return spine.length / float(np.hypot(actions[:, 0], METRES_PER_RADIAN * actions[:, 1]).mean())


def _outcome(run: Run, fine: bool) -> str:
    if run.collided or fine:
        return COLLISION if run.collided else SUCCESS
    return "out_of_time" if run.status is Status.DRIVING else str(run.status)


def _on_route(controller: Controller, seed: int, settings: EvaluateSettings, robot: RobotSettings) -> Trial:
    model: Any = controller.model
    spine = model.features.spine
    # An anchored route moves with the robot, so there is no such thing as a misplaced start.
    offset = np.random.default_rng(seed).uniform(-1, 1, 3) * _MISPLACED * (not controller.anchored)
    time = 30 + 3 * controller.settings.laps * _route_time(model, spine)
    run = drive(controller, SimulatedRobot(as_pose(compose(spine.poses[0], offset)), None, robot, seed), time)
    match = match_route(run.drive, model.demonstrations, spine.poses)
    allowed = max(0.1, 0.005 * spine.length) if settings.max_error is None else settings.max_error
    outcome = _outcome(run, run.succeeded)
    if outcome == SUCCESS and (match.mean_error > allowed or match.missed > max(0.5, 3 * allowed)):
        outcome = "off_route"
    return Trial("the route", seed, run.drive, outcome, match.mean_error)


def _in_world(controller: Controller, seed: int, settings: EvaluateSettings, robot: RobotSettings) -> Trial:
    kinds = settings.worlds.split(",")
    kind = kinds[(seed - settings.seed) % len(kinds)].strip()
    world = make_world(kind, seed)
    time = max(crossing_time(world), 2 * world.length / max(controller.limits.top_speed, 0.05))
    run = drive(controller, SimulatedRobot(world.start, world, robot, seed), time)
    # A map has no finish line: there it is enough to keep going.
    roamed = not world.finish and run.status is Status.DRIVING and run.drive.path_length > world.length
    return Trial(kind, seed, run.drive, _outcome(run, run.crossed or roamed), world=world)


def _in_the_open(controller: Controller, seed: int, _: EvaluateSettings, robot: RobotSettings) -> Trial:
    """Try features that this package knows nothing about: from a demonstration's start, for as long."""
    drives = controller.model.demonstrations
    taught = drives[seed % len(drives)]
    time = min(taught.duration, _USUAL_SECONDS / _USUAL_RUNS) + SAMPLE_PERIOD
    run = drive(controller, SimulatedRobot(as_pose(taught.pose[0]), None, robot, seed), time)
    return Trial(
        "open space", seed, run.drive, _outcome(run, run.status in (Status.DRIVING, Status.FINISHED))
    )


def _on_road(controller: Controller, seed: int, *_: object) -> Trial:
    model: Any = controller.model
    road = model.features.road
    if name := next((name for name, known in ROADS.items() if _is_same_road(known, road)), ""):
        scene = make_scene(name, seed)
    else:
        scene = Scene(road, np.empty((0, len(VEHICLE_COLUMNS))), road.pose_at(0.0, seed % road.lanes))
    # Ending up behind a parked car is a success only if the teacher did so too.
    style = "safe" if all(each.moving.all() for each in model.demonstrations) else "tailgating"
    run = drive_track(scene, lambda seen: controller.step(seen).command, style)
    outcome = SUCCESS if run.outcome == "finished" else run.outcome
    return Trial(name or "its road, with no other cars", seed, run.drive, outcome, run.lane_deviation, scene)


def _is_same_road(first: Road, second: Road) -> bool:
    joints = first.layout.joints, second.layout.joints
    return first.layout[1:] == second.layout[1:] and len(joints[0]) == len(joints[1]) and np.allclose(*joints)
