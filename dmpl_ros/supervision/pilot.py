"""The controller in service: which model it has, what it is told, and what may be sent of its answer."""

import math
from contextlib import suppress
from dataclasses import replace

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Standstill, Status
from dmpl_ros.errors import DmplError
from dmpl_ros.observation import Observation
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.governor import Governor
from dmpl_ros.supervision.pacing import affordable_rollouts
from dmpl_ros.supervision.senses import Senses

_BASE_IS_HELD = "The base does not follow its commands, so they are kept to a creep until it does."


class Pilot:
    """Feeds a controller from the senses. The `Supervisor` says when it may drive.

    Attributes:
        observation: What the controller was last told.
        under_way: Whether the controller has taken a step since the last start.
        on_errand: Whether the run has a goal, instead of being the model's usual one.
        model_refusal: Why the newest model cannot be driven; empty if it can, or is still being prepared.
        rollouts: How many the next step may use; None is as many as the settings say.
    """

    def __init__(self, settings: SupervisorSettings) -> None:
        self.senses = Senses(settings)
        self.controller: Controller | None = None
        self.observation: Observation | None = None
        self.under_way = self.is_preparing = self.on_errand = False
        self.model_name = self.model_refusal = ""
        self.rollouts: int | None = None
        self._awaited = "No model has arrived from the reward server."
        self._governor, self._speed_limit = Governor(), (settings.speed_limit, False)
        self._run_uses_localiser: bool | None = None

    @property
    def takes_any_goal(self) -> bool:
        """Whether the model is a goal model, which is tied to no site."""
        return self.controller is not None and self.controller.model.features.mission == "goal"

    def expect_model(self, name: str) -> None:
        """Let a run that is under way go on, but begin no other until the model `name` is ready."""
        self._awaited = f"The model {name} is being prepared. The first time, that takes a while."
        self.model_refusal, self.is_preparing = "", True

    def refuse_model(self, reason: str) -> None:
        """Note that the expected model cannot be driven."""
        self._awaited = self.model_refusal = reason
        self.is_preparing = False

    def adopt(self, prepared: Controller, name: str) -> None:
        """Drive with the model of `prepared` from the next step on."""
        if self.controller is None:
            self.controller = prepared
        else:
            self.controller.swap(prepared.model)
        self.model_name, self._awaited, self.is_preparing = name, "", False
        self.limit_speed(*self._speed_limit)

    def require_model(self) -> Controller:
        """Give the controller, or raise `Standstill` if it does not have the model that a run should use."""
        if self.controller is None or (self._awaited and not self.under_way):
            raise Standstill(Status.NO_MODEL, self._awaited)
        return self.controller

    def require_controller(self) -> Controller:
        """Give the controller, or raise `DmplError` if there is no model yet."""
        return self.controller or self.newest_controller()

    def newest_controller(self) -> Controller:
        """Give the controller, or raise `DmplError` unless it has the newest model."""
        if self.controller is None or self._awaited:
            raise DmplError(self._awaited)
        return self.controller

    def limit_speed(self, limit: float | None, in_percent: bool = False) -> None:
        """Keep below a speed, or a percentage of the taught one. Zero lifts the limit, as it does in Nav2."""
        self._speed_limit = limit if limit and limit > 0 else None, in_percent
        if self.controller:
            unit = self.controller.model.limits.max_speed / 100 if in_percent else 1.0
            limit = self._speed_limit[0]
            self.controller.limit_speed(limit and min(max(unit * limit, 0.01), 100.0))

    def budget(self, load: float) -> None:
        """Fit the number of rollouts to the last step, which took the share `load` of its period."""
        if self.controller:
            wanted = self.controller.settings.rollouts
            self.rollouts = affordable_rollouts(self.rollouts or wanted, wanted, load)

    def start(self, after_held_stop: bool) -> None:
        """Get ready to drive."""
        self.under_way = False
        if after_held_stop and self.takes_any_goal:
            self._run_uses_localiser = None
        if after_held_stop and self.controller:
            self.controller.start()

    def pause(self, for_good: bool = False) -> None:
        """Note that the robot has been stopped. If it is to stay stopped, any errand is dropped."""
        self._governor = Governor()
        if self.controller and for_good:
            self.controller.cancel()
        elif self.controller:
            self.controller.pause()

    def reset(self) -> None:
        """Drop all progress, so that an anchored route is laid afresh."""
        self._run_uses_localiser = None
        if self.controller:
            self.controller.reset()

    def watch(self, now: Instant) -> None:
        """Let the controller keep up with the surroundings while it is not driving."""
        if self.controller:
            with suppress(Standstill):
                localised = bool(self._localiser_choice(self.controller))
                self.observation = self.senses.observe(now, self.controller.model, localised)
                self.controller.watch(self.observation)

    def drive(self, now: Instant) -> Decision:
        """Take one control step, or raise `Standstill`."""
        controller = self.require_model()
        self.senses.odometry.require(now, Status.NO_ODOMETRY, Status.STALE_ODOMETRY)
        if (localised := self._localiser_choice(controller)) is None:
            raise Standstill(Status.WRONG_FRAME, self.senses.localiser.why_absent(controller.model.frame))
        self.observation = self.senses.observe(now, controller.model, localised)
        self._run_uses_localiser, self.under_way = localised, True
        decision = controller.step(self.observation, self.rollouts)
        if not math.isfinite(sum(decision.velocity) + (decision.steering or 0.0)):
            raise ArithmeticError(f"the controller gave the command {decision.velocity}")
        if decision.status is Status.FINISHED and not self.on_errand:
            self._run_uses_localiser = None
        if decision.status is not Status.DRIVING:
            self._governor = Governor()
            return decision
        if decision.steering is not None and not controller.model.response.wheelbase:
            decision = replace(decision, steering=None)  # It was taught no angles, so this one is a guess.
        odometry = self.senses.odometry
        measured = odometry.twist, odometry.velocity_until(odometry.time)
        allowed = self._governor.limit(
            decision.velocity, now.ros, measured, controller.limits.max_acceleration
        )
        if allowed == decision.velocity:
            return decision
        return replace(
            decision, velocity=allowed, reason=_BASE_IS_HELD if self._governor.base_is_held else ""
        )

    def describe(self) -> str:
        """Say what a person who starts the robot should know about how it will drive."""
        if self.controller is None:
            return ""
        model = self.controller.model
        notes = [self.controller.positioning] if model.features.uses_frame else []
        expects_scan = (
            self.observation.points is not None if self.under_way and self.observation else model.lidar
        )
        if not self.controller.settings.check_obstacles:
            notes.append("Nothing checks for obstacles, because check_obstacles is off.")
        elif not (expects_scan or model.features.needs_vehicles):
            notes.append("Nothing checks for obstacles, because no scan is arriving.")
        return " ".join(notes)

    def _localiser_choice(self, controller: Controller) -> bool | None:
        """Tell whether an outside localiser corrects the odometry; None if the frame is wrong."""
        model, odometry, fix = controller.model, self.senses.odometry.frame, self.senses.localiser.fix
        if controller.anchored or self.takes_any_goal:
            # Any frame will do, but it must stay the same for the whole run. An error in the first
            # fix would turn the whole route or path.
            chosen = self._run_uses_localiser
            return bool(fix and fix.exact) if chosen is None else chosen
        if not (model.features.uses_frame and model.frame and odometry) or model.frame == odometry:
            return False
        if fix and fix.frame == model.frame and (fix.exact or not controller.localises):
            return True
        return False if controller.localises and self.senses.lidars[0].heard else None
