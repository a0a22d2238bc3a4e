"""The controller: an observation in, a command out."""

import math
from typing import Any

import numpy as np

from dmpl_ros.control.decision import Decision, Standstill, Status
from dmpl_ros.control.guards import Continuity, Headway
from dmpl_ros.control.latency import LatencyCompensator
from dmpl_ros.control.missions import BLOCKED, STOP, follow_route, roam
from dmpl_ros.control.motion import reachable
from dmpl_ros.control.perception import IDENTITY, Perception, as_floats
from dmpl_ros.control.planner import Planner, Situation
from dmpl_ros.control.progress import RouteProgress
from dmpl_ros.errors import SettingsError
from dmpl_ros.features.route import RouteFeatures
from dmpl_ros.features.spine import pose_distance
from dmpl_ros.geometry import Pose, Twist, as_pose, as_velocity, compose_pose, relative
from dmpl_ros.lidar import FieldOfView
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings

_FIRST_PERIOD = 0.05


class Controller:
    """Drives a robot by model predictive control on a learned reward.

    Call `step` at a steady 5 to 50 Hz and send each command. It drives from the first call.

    Args:
        seed: The same seed and observations give the same commands.
        settings: Any of `ControllerSettings`. The rest are the feature set's defaults, or the usual ones.
    """

    def __init__(self, model: Model, seed: int = 0, **settings: Any) -> None:
        self._given, self._rng = settings, np.random.default_rng(seed)
        self._route: RouteProgress | None = None
        self._adopt(model)
        self._latency = LatencyCompensator(self.settings.latency)
        self._perception, self._continuity = Perception(), Continuity()
        self._command: Twist | None = None
        self._held: Decision | None = None

    @property
    def latency(self) -> float:
        """The delay, in seconds, that is being compensated."""
        return self._latency.latency

    @property
    def seen(self) -> Observation | None:
        """The last observation as the features saw it: in the model's frame, without the robot's own body."""
        return self._perception.seen

    @property
    def anchored(self) -> bool:
        """Whether the route is laid from where the robot stands. One fitted that way has no other place."""
        return self._route is not None and "start" in (self.settings.anchor, self.model.frame)

    @property
    def origin(self) -> Pose:
        """The pose of the model's frame in that of (corrected) odometry."""
        return as_pose(relative(self._perception.anchor or IDENTITY, IDENTITY))

    def start(self) -> None:
        """Drive again after a stop that holds: on from where the robot now is, or anew after finishing."""
        if self._held and self._held.status in (Status.FINISHED, Status.FAR_FROM_ROUTE):
            self._route = self._route and RouteProgress(self._route.route, self.settings)
            self._perception.anchor = None
        elif self._route:
            self._route.lose_track()
        self._held, self._perception.seen, self._continuity = None, None, Continuity()
        self._planner.obstacles.forget()
        self.pause()

    def pause(self) -> None:
        """Note that the caller has stopped the robot, and may skip steps. The next ramps up from rest."""
        self._continuity.paused = True
        self._latency.forget_commands()
        self._rest()

    def swap(self, model: Model) -> None:
        """Carry on with another model. If it is refused, the present one stays."""
        before = self._route
        self._adopt(model)
        if before and self._route:
            self._route.along, self._route.lap = before.along, before.lap

    def warm_up(self) -> None:
        """Compile, or load from the cache, all that steps with this model can need."""
        pose = as_pose(self.model.demonstrations[0].pose[0])
        anywhere: dict[str, Any] = {"min_familiarity": 0.0, "anchor": "none"}
        twin = Controller(self.model, **self._given | anywhere)
        # An obstacle that comes ever nearer leads through every branch.
        for step, gap in enumerate([50.0, 0.6, 0.3, 0.1]):
            points = (self.footprint.radius + gap) * np.array([[1.0, 0.0], [1.0, 0.3], [-1.0, 0.0]])
            twin.step(Observation(0.05 * step, pose, STOP, points, FieldOfView(0.0, 4.0), np.empty((0, 6))))

    def step(self, observation: Observation, rollouts: int | None = None) -> Decision:
        """Decide what to do now. `rollouts` overrides the setting for this step, to save time."""
        if self._held:
            return self._held
        try:
            decision = self._drive(as_floats(observation), rollouts or self.settings.rollouts)
            self._command = decision.command
        except Standstill as stop:
            decision = self._decision(STOP, stop.status, str(stop))
            self._held = decision if stop.status.holds else None
            self._rest()
        if math.isfinite(observation.time):
            self._latency.record(observation.time, decision.command)
        return decision

    def _adopt(self, model: Model) -> None:
        settings = ControllerSettings.from_mapping({**model.features.controller_defaults, **self._given})
        route = RouteProgress(model.features, settings) if isinstance(model.features, RouteFeatures) else None
        if route is None and (settings.laps > 1 or settings.anchor != "none"):
            raise SettingsError(f"laps and anchor are for route models, not a {model.features.name} model")
        self._planner = Planner(model, settings, self._rng)
        self.model, self.settings, self._route = model, settings, route
        self.limits, self.footprint = self._planner.limits, self._planner.obstacles.footprint
        self._headway = Headway(settings.patience)
        self._familiarity: float | None = None

    def _rest(self) -> None:
        self._command = STOP
        self._planner.forget()
        self._headway = Headway(self.settings.patience)

    def _drive(self, raw: Observation, rollouts: int) -> Decision:
        planner, features = self._planner, self.model.features
        elapsed = self._continuity.elapsed(raw, self.model.limits)
        elapsed = _FIRST_PERIOD if elapsed is None else max(elapsed, 1e-6)
        last = self._command or self._first_command((raw.twist[0], raw.twist[-1]))
        observation = self._perception.see(raw, features, planner.obstacles, self._route, self.anchored)
        snippets, self._familiarity = self.model.experience.recall(features.state(observation))
        lead = self._latency.predict(raw)
        # Plans are made in the motion that results; only a route is exact enough to need the difference.
        veer = self._latency.veer if self._route and planner.ramped else 0.0
        start = np.array([*compose_pose(observation.pose, lead), last[0], last[1] + veer * last[0]])
        now = Situation(
            observation, start, pose_distance(*lead), elapsed, snippets, self._familiarity, rollouts
        )

        aim = (
            follow_route(self._route, planner, self._headway, now)
            if self._route
            else roam(planner, self._headway, now)
        )
        period = min(elapsed, self.settings.step)
        v, w = aim.command
        command = reachable(v, w - veer * v, *last, period, planner.bounds)
        if aim.halt and command == STOP:
            raise aim.halt
        if not planner.can_stop(now, command):
            command = reachable(*STOP, *last, period, planner.bounds)
            if command == STOP or not planner.can_stop(now, command):
                raise Standstill(*BLOCKED)
        if aim.plan is None:
            return self._decision(command, Status.DRIVING)
        path, candidates, frame = aim.plan.poses[:, :, 0].T, aim.plan.rollouts, self._perception.frame
        if frame is not None:
            path, candidates = relative(frame, path), relative(frame, candidates.T).T
        return self._decision(command, Status.DRIVING, "", path, candidates, aim.plan.scores)

    def _first_command(self, twist: Twist) -> Twist:
        """Carry on from the speed of a robot that is already under way, unless that speed is absurd."""
        allowed = reachable(*twist, *twist, 1e6, self._planner.bounds)
        return allowed if math.dist(allowed, twist) < 0.2 * self.limits.top_speed else STOP

    def _decision(
        self,
        command: Twist,
        status: Status,
        reason: str = "",
        plan: Any = None,
        rollouts: Any = None,
        scores: Any = None,
    ) -> Decision:
        progress = self._route.share_done if self._route else None
        return Decision(
            as_velocity(command), status, reason, plan, rollouts, scores, self._familiarity, progress
        )
