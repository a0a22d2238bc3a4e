"""Trying a route model: among its taught scans, with drifting odometry and a careless start."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Status
from dmpl_ros.evaluation.fidelity import Fidelity, end_fault
from dmpl_ros.evaluation.stand_in import taught_world
from dmpl_ros.evaluation.trial import SUCCESS, Trial, outcome_of
from dmpl_ros.features.network import Network
from dmpl_ros.geometry import as_pose, compose
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation
from dmpl_ros.recordings.frames import drifts
from dmpl_ros.settings.evaluating import EvaluateSettings
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.robot import SimulatedRobot

ROUTE = "the route"
# The robot is put down up to this many metres and radians from the route's start, where there is room.
_MISPLACED = 0.1
_MISPLACED_AMONG_SCANS = 0.2


class RouteTrials:
    """Runs of the whole route. If the model has places, every second run is an errand to one of them.

    Attributes:
        seconds: Roughly how long the lessons of the route took.
    """

    def __init__(
        self,
        model: Model,
        network: Network,
        settings: EvaluateSettings,
        robot: RobotSettings,
        control: Mapping[str, Any],
    ) -> None:
        self._model, self._settings, self._spine = model, settings, network.branches[0].spine
        by_scans = drifts(model.frame) and control.get("anchor") != "start"
        self._world = taught_world(model) if by_scans else None
        # Without scans, drift is reported by itself, and these runs judge the controller alone.
        self._robot = (
            replace(robot, odometry_from_zero=True) if self._world else replace(robot, random_drift=0.0)
        )
        self._fidelity = Fidelity(model, self._spine, settings.max_error)
        episodes = model.provenance["episodes"]
        self.seconds = max(each["moving_s"] for each in episodes)
        self._longest_way = sum(each["moving_s"] for each in episodes)

    def __call__(self, controller: Controller, seed: int) -> Trial:
        model, number = self._model, seed - self._settings.seed
        place = model.places[number // 2 % len(model.places)] if model.places and number % 2 else None
        robot = self._put_down(controller, seed)
        if self._settings.give_pose:
            controller.hint(as_pose(self._spine.poses[0]))
        if place:
            controller.go_to(place)

        def skip_waits(_: Observation, decision: Decision) -> None:
            if decision.status is Status.WAITING:
                controller.end_wait()

        laps, slowed = controller.settings.laps, model.limits.top_speed / controller.limits.top_speed
        run = drive(controller, robot, 30 + 3 * laps * max(slowed, 1) * self._longest_way, watch=skip_waits)
        if place:
            error, fault = None, end_fault(run.drive.pose[-1], np.array([model.features.place_poses[place]]))
        else:
            timed = not (controller.settings.max_speed or controller.settings.max_turn_rate)
            error, fault = self._fidelity.judge(run.drive, timed, laps)
        trial = Trial(
            f"the way to {place}" if place else ROUTE, seed, run.drive, outcome_of(run, run.succeeded), error
        )
        if trial.outcome == SUCCESS and fault:
            return replace(trial, outcome=fault.outcome, where=fault.where, detail=fault.detail)
        return replace(trial, where=run.drive.pose[-1, :2])

    def _put_down(self, controller: Controller, seed: int) -> SimulatedRobot:
        first, robot, world = self._spine.poses[0], self._robot, self._world
        # An anchored route moves with the robot, so there is no such thing as a misplaced start.
        most = 0.0 if controller.anchored else _MISPLACED
        if world:
            room = world.clearance(*first[:2]) - controller.footprint.radius - controller.settings.margin
            most = float(np.clip(room / 2, 0.0, _MISPLACED_AMONG_SCANS))
            robot = replace(robot, body_radius=min(robot.body_radius, controller.footprint.thickness))
        # A short route leaves little room to put that right.
        most = min(most, 0.025 * self._spine.length)
        start = compose(first, np.random.default_rng(seed).uniform(-most, most, 3))
        return SimulatedRobot(as_pose(start), world, robot, seed)
