"""Letting a model drive in the simulator, in the kind of place that its features are for."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.evaluation.goal_trials import to_goal
from dmpl_ros.evaluation.route_trials import RouteTrials
from dmpl_ros.evaluation.trial import SUCCESS, Trial, outcome_of
from dmpl_ros.features.road import ROADS, Road
from dmpl_ros.geometry import as_pose
from dmpl_ros.model.model import Model
from dmpl_ros.observation import VEHICLE_COLUMNS
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.settings.evaluating import EvaluateSettings
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import crossing_time
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.track import Scene, make_scene
from dmpl_ros.sim.track_runs import drive_track
from dmpl_ros.sim.worlds import make_world

_USUAL_RUNS = 20
_USUAL_SECONDS = 1800.0


def run_trials(
    model: Model, settings: EvaluateSettings, robot: RobotSettings, control: Mapping[str, Any]
) -> Iterator[Trial]:
    """Drive `settings.runs` times, with a controller that has the settings `control`."""
    features, runs = model.features, _USUAL_RUNS
    attempt: Callable[[Controller, int], Trial]
    if features.network:
        attempt = on_route = RouteTrials(model, features.network, settings, robot, control)
        runs = int(np.clip(_USUAL_SECONDS / on_route.seconds, 2 if model.places else 1, _USUAL_RUNS))
    elif road := getattr(features, "road", None):
        attempt = partial(_on_road, road=road)
    else:
        attempt = partial(
            _in_world if features.needs_points else _in_the_open, settings=settings, robot=robot
        )
    for seed in with_progress(range(settings.seed, settings.seed + (settings.runs or runs)), "simulating"):
        yield attempt(Controller(model, seed, **control), seed)


def _in_world(controller: Controller, seed: int, settings: EvaluateSettings, robot: RobotSettings) -> Trial:
    kinds = settings.worlds.split(",")
    kind = kinds[(seed - settings.seed) % len(kinds)].strip()
    world = make_world(kind, seed)
    time = max(crossing_time(world), 2 * world.length / max(controller.limits.top_speed, 0.05))
    simulated = SimulatedRobot(world.start, world, robot, seed)
    if controller.model.features.mission == "goal":
        run = to_goal(controller, simulated, world, time, seed)
        return Trial(kind, seed, run.drive, outcome_of(run, run.succeeded), world=world)
    run = drive(controller, simulated, time)
    # A map has no finish line: there it is enough to keep going.
    roamed = not world.finish and run.status is Status.DRIVING and run.drive.path_length > world.length
    return Trial(kind, seed, run.drive, outcome_of(run, run.crossed or roamed), world=world)


def _in_the_open(
    controller: Controller, seed: int, settings: EvaluateSettings, robot: RobotSettings
) -> Trial:
    """Try features that this package knows nothing about: from a demonstration's start, for as long."""
    drives = controller.model.demonstrations
    taught = drives[seed % len(drives)]
    time = min(taught.duration, _USUAL_SECONDS / _USUAL_RUNS) + SAMPLE_PERIOD
    run = drive(controller, SimulatedRobot(as_pose(taught.pose[0]), None, robot, seed), time)
    return Trial(
        "open space", seed, run.drive, outcome_of(run, run.status in (Status.DRIVING, Status.FINISHED))
    )


def _on_road(controller: Controller, seed: int, road: Road) -> Trial:
    model = controller.model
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
