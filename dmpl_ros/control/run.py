"""All the state of one run, and the one table of what each event does to it."""

import math
from enum import Flag, auto

import numpy as np

from dmpl_ros.control.decision import Decision, Status
from dmpl_ros.control.giving_way import GivingWay
from dmpl_ros.control.guards import Continuity
from dmpl_ros.control.latency import LatencyCompensator
from dmpl_ros.control.missions.base import Mission
from dmpl_ros.control.planner import Planner
from dmpl_ros.control.positioning import Positioning
from dmpl_ros.control.situation import Setup
from dmpl_ros.control.stopping import StopCheck
from dmpl_ros.geometry import Array, Pose, Velocity
from dmpl_ros.observation import Observation


class Reset(Flag):
    """What an event makes a run let go of. Only `Controller.clear_obstacles` lets go of obstacles."""

    MOTION = auto()  # The last command and the plan. The next command ramps up from rest.
    RHYTHM = auto()  # The commands on their way, and the time of the last step.
    ODOMETRY = auto()  # The last pose, so that a robot which has been moved is no jump.
    HOLD = auto()  # A stop that holds.
    PLACE = auto()  # Where on its path the robot is. It looks for the nearest place.
    ERRAND = auto()  # An errand or a goal. The whole route keeps its progress.
    TASK = auto()  # All progress, and where an anchored route was laid.
    POSITION = auto()  # What the localiser knew.


_SETTING_OFF = Reset.MOTION | Reset.RHYTHM | Reset.ODOMETRY | Reset.HOLD | Reset.PLACE
EFFECTS: dict[str, Reset] = {
    "start": _SETTING_OFF,
    "pause": Reset.MOTION | Reset.RHYTHM,  # A stop on request and a takeover are this too.
    "cancel": Reset.MOTION | Reset.RHYTHM | Reset.ERRAND,
    "reset": Reset.MOTION | Reset.RHYTHM | Reset.ERRAND | Reset.TASK,
    "passing stop": Reset.MOTION,
    "holding stop": Reset.MOTION | Reset.ERRAND,
    Status.FINISHED: Reset.MOTION | Reset.TASK,
    Status.ODOMETRY_JUMP: Reset.MOTION | Reset.ERRAND | Reset.POSITION,
}


class Run:
    """What the controller keeps from one step to the next.

    Attributes:
        held: The stop that holds, if there is one.
        action: (A,) the last that was sent.
        is_new: Whether nothing has been sent yet, so that the robot may already be under way.
        frame: The pose of odometry's frame in the model's, if that is known.
        correction: The outside localiser's, at the last step.
        seen: The last observation as the features saw it.
    """

    def __init__(
        self,
        setup: Setup,
        mission: Mission,
        positioning: Positioning,
        planner: Planner,
        earlier: "Run | None",
    ) -> None:
        self.setup, self.mission, self.positioning, self.planner = setup, mission, positioning, planner
        self.giving_way, self.stop_check = GivingWay(setup), StopCheck(setup)
        self.continuity = Continuity()
        self.latency = LatencyCompensator(setup.settings.latency, setup.model.response.lag)
        self.held: Decision | None = None
        self.action, self.is_new = np.zeros(len(setup.motion.actions)), True
        self.frame: Pose | None = None
        self.correction: Pose | None = None
        self.seen: Observation | None = None
        if earlier:
            self._carry_on(earlier)

    @property
    def steering_bias(self) -> float:
        """The curvature to take off each command, so that plans can be made in the motion that results."""
        exact = self.mission.is_exact and self.setup.motion.limits.max_acceleration < math.inf
        given = self.setup.settings.steering_bias
        return exact * (self.latency.steering_bias if given is None else given)

    def send(self, action: Array, velocity: Velocity, time: float, elapsed: float) -> None:
        """Note the action that a step has ended with, and the velocity that it is to bring about."""
        self.action = action
        self.stop_check.follow(velocity, elapsed)
        if math.isfinite(time):
            self.latency.record(time, velocity)

    def apply(self, event: str) -> None:
        """Let go of what `EFFECTS` lists for an event."""
        resets = EFFECTS[event]
        if Reset.MOTION in resets:
            self.stand_still()
        if Reset.ODOMETRY in resets:
            self.continuity = Continuity()
        if Reset.RHYTHM in resets:
            self.continuity.paused = True
            self.latency.forget_commands()
            self.stop_check.forget()
        if Reset.HOLD in resets:
            self.held = None
        if Reset.PLACE in resets:
            self.mission.lose_track()
        if Reset.TASK in resets:
            # An errand ends where it was asked to, on a route that stays where it was laid.
            if not self.mission.is_errand or Reset.ERRAND in resets:
                self.positioning.new_run()
            self.mission = self.mission.anew()
        elif Reset.ERRAND in resets and self.mission.is_errand:
            self.mission = self.mission.anew()
        if Reset.POSITION in resets:
            self.frame = None
            self.positioning.lose_track()

    def stop(self, decision: Decision) -> None:
        """Apply a stop that a step has decided on."""
        status = decision.status
        self.apply(status if status in EFFECTS else "holding stop" if status.holds else "passing stop")
        self.held = decision if status.holds else None

    def stand_still(self) -> None:
        """Note that the base has been sent zero."""
        self.action, self.is_new = self.setup.motion.slowed(self.action, 0.0), False
        self.planner.forget()
        self.mission.rest()

    def _carry_on(self, earlier: "Run") -> None:
        """A swap of models keeps all but the plan, as far as it applies to the new one."""
        self.continuity, self.latency, self.held = earlier.continuity, earlier.latency, earlier.held
        self.stop_check.coasting = earlier.stop_check.coasting
        self.positioning.carry_on(earlier.positioning)
        self.mission = self.mission.carried_on(earlier.mission)
        self.is_new = earlier.is_new
        self.action = self.setup.motion.actions_for(earlier.setup.motion.velocities(earlier.action))
