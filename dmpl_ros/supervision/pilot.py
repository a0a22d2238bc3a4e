"""The controller in service: which model it has, what it is told, and what may be sent of its answer."""

import math
from dataclasses import replace

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Standstill, Status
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
        model_refusal: Why the newest model cannot be driven; empty if it can, or is still being prepared.
        rollouts: How many the next step may use; None is as many as the settings say.
    """

    def __init__(self, settings: SupervisorSettings) -> None:
        self.senses = Senses(settings)
        self.controller: Controller | None = None
        self.observation: Observation | None = None
        self.under_way = self.is_preparing = False
        self.model_name = self.model_refusal = ""
        self.rollouts: int | None = None
        self._awaited = "No model has arrived from the reward server."
        self._governor = Governor()
        self._localised: bool | None = None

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

    def require_model(self) -> Controller:
        """Give the controller, or raise `Standstill` if it does not have the model that a run should use."""
        if self.controller is None or (self._awaited and not self.under_way):
            raise Standstill(Status.NO_MODEL, self._awaited)
        return self.controller

    def budget(self, load: float) -> None:
        """Fit the number of rollouts to the last step, which took the share `load` of its period."""
        if self.controller:
            wanted = self.controller.settings.rollouts
            self.rollouts = affordable_rollouts(self.rollouts or wanted, wanted, load)

    def start(self, after: Status) -> None:
        """Get ready to drive, after a stop with the given status."""
        self.under_way = False
        if after is Status.FINISHED:
            self._localised = None
        if after.holds and self.controller:
            self.controller.start()

    def pause(self) -> None:
        """Note that the robot has been stopped."""
        self._governor = Governor()
        if self.controller:
            self.controller.pause()

    def watch(self, now: Instant) -> None:
        """Let the controller keep up with the surroundings while it is not driving."""

    def drive(self, now: Instant) -> Decision:
        """Take one control step, or raise `Standstill`."""
        controller = self.require_model()
        self._localised = localised = self._uses_localiser(controller)
        self.observation = self.senses.observe(now, controller.model, bool(localised))
        self.under_way = True
        decision = controller.step(self.observation, self.rollouts)
        if not math.isfinite(sum(decision.velocity) + (decision.steering or 0.0)):
            raise ArithmeticError(f"the controller gave the command {decision.velocity}")
        if decision.status is not Status.DRIVING:
            self._governor = Governor()
            return decision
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
        model, notes = self.controller.model, []
        expects_scan = (
            self.observation.points is not None if self.under_way and self.observation else model.lidar
        )
        if not self.controller.settings.check_obstacles:
            notes.append("Nothing checks for obstacles, because check_obstacles is off.")
        elif not (expects_scan or model.features.needs_vehicles):
            notes.append("Nothing checks for obstacles, because no scan is arriving.")
        return " ".join(notes)

    def _uses_localiser(self, controller: Controller) -> bool | None:
        """Tell whether an outside localiser corrects the odometry; None until there is odometry."""
        taught, odometry, fix = controller.model.frame, self.senses.odometry.frame, self.senses.localiser.fix
        if not controller.model.features.uses_frame or self.senses.odometry.pose is None:
            return self._localised
        if controller.anchored:
            # Any frame will do, but it must stay the same for the whole run. An error in the first
            # fix would turn the whole route.
            return bool(fix and fix.exact) if self._localised is None else self._localised
        if not (taught and odometry) or taught == odometry:
            return False
        if fix and fix.frame == taught:
            return True
        raise Standstill(Status.WRONG_FRAME, self.senses.localiser.why_absent(taught))
