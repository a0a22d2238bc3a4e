"""The controller: an observation in, a command out."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dmpl_ros.control.commanding import driving, limited, standing
from dmpl_ros.control.decision import Decision, Standstill, Status
from dmpl_ros.control.guards import checked
from dmpl_ros.control.missions.base import Mission, Target
from dmpl_ros.control.missions.registry import MISSIONS
from dmpl_ros.control.obstacles.obstacles import Obstacles
from dmpl_ros.control.planner import Planner
from dmpl_ros.control.positioning import positioning_for
from dmpl_ros.control.run import Run
from dmpl_ros.control.sensing import elapsed_time, localised
from dmpl_ros.control.situation import Setup
from dmpl_ros.control.warming import warm_up
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import (
    IDENTITY,
    Array,
    Pose,
    as_pose,
    compose_pose,
    relative_pose,
)
from dmpl_ros.model.model import Model
from dmpl_ros.motion.limits import Limits, allowed_limits
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings

# A person who has taken over may drive this fast, in m/s and rad/s, whatever the lessons showed.
_PERSONS_SPEED, _PERSONS_TURN_RATE = 3.0, 6.0


class Controller:
    """Drives a robot by model predictive control on a learned reward.

    Call `step` at a steady 5 to 50 Hz and send each command. It drives from the first call.

    Args:
        seed: The same seed and observations give the same commands.
        settings: Any of `ControllerSettings`. The rest are the feature set's defaults, or the usual ones.
    """

    def __init__(self, model: Model, seed: int = 0, **settings: Any) -> None:
        self._given, self._rng = settings, np.random.default_rng(seed)
        self._speed_limit: float | None = None
        self._adopt(model, None)

    def step(self, observation: Observation, rollouts: int | None = None) -> Decision:
        """Decide what to do now. `rollouts` overrides the setting for this step, to save time."""
        run = self._run
        if run.held:
            self.watch(observation)
            return run.held
        shown, elapsed = self.model.limits, 0.0
        try:
            sensed = checked(observation, self.model.features)
            elapsed = elapsed_time(run, sensed, shown.top_speed, shown.max_turn_rate)
            sensed = run.setup.obstacles.see(sensed)
            now = localised(run, sensed, elapsed)
            aim = run.mission.aim(now)
            count = rollouts or self.settings.rollouts
            plan = None if aim.seeds is None else run.planner.plan(now, aim.critics, aim.seeds, count)
            plan = run.giving_way.revised(now, run.mission, aim, plan)
            action = limited(run, now, aim, plan)
            action = run.stop_check.allowed(now, action, run.action, run.mission.rules, self.latency)
            return driving(run, now, action, plan)
        except Standstill as stop:
            return standing(run, run.positioning.vouched_for(stop), observation.time, elapsed)

    def watch(self, observation: Observation) -> None:
        """Keep up with obstacles and the robot's position while somebody else drives, or nobody does."""
        run = self._run
        run.apply("pause")
        try:
            sensed = checked(observation, self.model.features)
            elapsed_time(run, sensed, max(self.model.limits.top_speed, _PERSONS_SPEED), _PERSONS_TURN_RATE)
            sensed, run.correction = run.setup.obstacles.see(sensed), sensed.correction
            # An anchored route is laid where a run begins, and not where the robot is watched.
            run.frame = run.frame if self.anchored else run.positioning.frame(sensed)
        except Standstill as problem:
            run.frame = run.frame if self.anchored else None
            if problem.status is Status.ODOMETRY_JUMP:
                run.apply(problem.status)
        run.continuity.paused = True

    def start(self) -> None:
        """Drive again after a stop that holds: on from where the robot now is, or anew after finishing."""
        self._run.apply("start")

    def pause(self) -> None:
        """Note that the caller has stopped the robot, and may skip steps. The next ramps up from rest."""
        self._run.apply("pause")

    def cancel(self) -> None:
        """Drop an errand or a goal. The next step begins the model's usual mission, if it has one."""
        self._run.apply("cancel")

    def reset(self) -> None:
        """Drop all progress, so that an anchored route is laid afresh where the next step finds the robot."""
        self._run.apply("reset")

    def go_to(self, target: Target) -> None:
        """Go to a named place, or to (x, y) or (x, y, yaw) in the frame of `Observation.pose`."""
        if not isinstance(target, str):
            target = _finite(target, "a goal is a place's name, (x, y) or (x, y, yaw)", 1).tolist()
        self._begin(self._run.mission.go_to(target, self._run.frame))

    def follow(self, path: ArrayLike) -> None:
        """Follow (N, 2) or (N, 3) poses in the frame of `Observation.pose`, in the style that was taught."""
        self._begin(self._run.mission.follow(_finite(path, "a path is rows of (x, y) or (x, y, yaw)", 2)))

    def end_wait(self) -> None:
        """Go on from the place at which the robot is waiting."""
        self._run.mission.end_wait()

    def limit_speed(self, speed: float | None) -> None:
        """Keep below `speed` as well as within the other limits. None lifts this one."""
        ControllerSettings(max_speed=speed)
        self._speed_limit = speed
        self._run.setup.motion.keep_within(self._allowed_limits(self.model, self.settings))

    def clear_obstacles(self) -> None:
        """Forget every obstacle. Those that the lidar can see come back with the next scan."""
        self._run.setup.obstacles.memory.clear()
        self._run.mission.forget_obstacles()

    def hint(self, pose: Pose) -> None:
        """Say roughly where the robot is in the model's frame, for where several places look alike."""
        self._run.positioning.hint(as_pose(pose))

    def swap(self, model: Model) -> None:
        """Carry on with another model. If it is refused, the present one stays."""
        self._adopt(model, self._run)

    def warm_up(self) -> None:
        """Compile, or load from the cache, all that steps with this model can need."""
        warm_up(Controller, self.model, self._given)

    @property
    def limits(self) -> Limits:
        """What is both demonstrated and configured."""
        return self._run.setup.motion.limits

    @property
    def latency(self) -> float:
        """The delay, in seconds, that is being compensated."""
        return self._run.latency.latency

    @property
    def seen(self) -> Observation | None:
        """The last observation as the features saw it: in the model's frame, without the robot's own body."""
        return self._run.seen

    @property
    def anchored(self) -> bool:
        """Whether the route is laid from where the robot stands."""
        return self._run.positioning.anchored

    @property
    def localises(self) -> bool:
        """Whether it can find its position by the taught scans."""
        return self._run.positioning.localises

    @property
    def positioning(self) -> str:
        """How it finds its position, in a sentence."""
        return self._run.positioning.description

    @property
    def located(self) -> bool:
        """Whether it knows where the model's frame lies, so that `origin` holds."""
        return self._run.frame is not None

    @property
    def origin(self) -> Pose:
        """The pose of the model's frame in that of odometry, or of the outside localiser if there is one."""
        run = self._run
        return compose_pose(run.correction or IDENTITY, relative_pose(run.frame or IDENTITY, IDENTITY))

    def _adopt(self, model: Model, earlier: Run | None) -> None:
        settings = ControllerSettings.from_mapping({**model.features.controller_defaults, **self._given})
        limits = self._allowed_limits(model, settings)
        motion = model.motion(limits, model.response.wheelbase, settings.min_turning_radius)
        body = model.lidar.body if model.lidar else np.empty((0, 2))
        obstacles = Obstacles(
            settings,
            model.limits._replace(braking=limits.braking),
            body,
            earlier.setup.obstacles.memory if earlier else None,
        )
        setup = Setup(model, settings, motion, obstacles)
        mission = MISSIONS[model.features.mission](setup)
        self._run = Run(setup, mission, positioning_for(model, settings), Planner(setup, self._rng), earlier)
        self.model, self.settings, self.footprint = model, settings, obstacles.footprint

    def _allowed_limits(self, model: Model, settings: ControllerSettings) -> Limits:
        if self._speed_limit:
            settings = replace(settings, max_speed=min(self._speed_limit, settings.max_speed or math.inf))
        limits = allowed_limits(model.limits, model.response.gains, settings)
        if model.features.brakes_as_it_accelerates and not settings.braking:
            return limits._replace(braking=limits.max_acceleration, turn_braking=limits.max_turn_acceleration)
        return limits

    def _begin(self, mission: Mission) -> None:
        if self._run.held:
            self.start()
        self._run.mission = mission


def _finite(values: ArrayLike, expected: str, dimensions: int) -> Array:
    with suppress(TypeError, ValueError):
        array = np.array(values, float)
        if array.ndim == dimensions and array.size and array.shape[-1] in (2, 3) and np.isfinite(array).all():
            return array
    raise DmplError(f"{expected}, in finite numbers")
