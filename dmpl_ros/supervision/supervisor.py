"""Who may drive, and when: everything between live inputs and the `Controller`.

Like the controller, it reads no clock and does no I/O. Each method that can lead to a command
returns it, and None means that nothing is to be sent.
"""

import traceback

from dmpl_ros.control.decision import Decision, Standstill, Status
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import AT_REST
from dmpl_ros.settings.nodes import STOP_REPEATS, WATCHDOG_SILENCE, SupervisorSettings
from dmpl_ros.supervision.clock import ClockWatch, Instant
from dmpl_ros.supervision.command import STOP, Command
from dmpl_ros.supervision.person import STOP_KEY, STREAM_ENDED, ZEROS_ON_CMD_VEL, Person, Wiring
from dmpl_ros.supervision.pilot import Pilot

# After any other held stop, a person who takes the stick is moving the robot about, not correcting it.
CORRECTABLE = (Status.STRAYED, Status.NO_PROGRESS)


class Supervisor:
    """Starts, stops and overrules a pilot.

    Attributes:
        decision: The latest, whether it is the controller's or the supervisor's own.
        sent: The command that the base was last given through this supervisor.
        objection: Why commands would not reach a base; empty if they would.
        overruled: Whether a person has moved or stopped the robot since it was last started.
        watchdog_heard: When a watchdog last said that it could stop the base, on the steady clock.
        stepped_at: When it last took a step, on that clock.
    """

    def __init__(self, settings: SupervisorSettings, simulated_time: bool = False) -> None:
        self.pilot = Pilot(settings)
        self.decision = Decision(AT_REST, Status.IDLE, "Waiting for a call of the start service.")
        self.sent = STOP
        self.objection = ""
        self.watchdog_heard = self.stepped_at = -float("inf")
        self._require_watchdog = settings.require_watchdog
        self._clock, self._person = ClockWatch(simulated_time), Person()
        self._relaying = self.overruled = False
        self._zeros_left = 0
        # Until an automatic start has driven, a teleop's first zeros may turn out to be an idle stream.
        self._autostarting = settings.autostart
        if settings.autostart:
            self.decision = Decision(AT_REST, Status.NO_MODEL, "Starting.")

    @property
    def held(self) -> bool:
        """Whether the robot stays stopped until it is started."""
        return self.decision.status.holds

    @property
    def commanding(self) -> bool:
        """Whether the base may be moving on a command from here."""
        return self.sent != STOP or self._zeros_left > 0

    @property
    def reason(self) -> str:
        """The reason for the status, with the name of the model whenever nothing else needs saying."""
        reason, name = self.decision.reason, self.pilot.model_name
        if name and self.decision.status in (Status.DRIVING, Status.IDLE, Status.FINISHED):
            return f"{reason} The model is {name}.".strip()
        return reason

    def start(self, now: Instant) -> None:
        """Begin a run, or go on after a held stop. A refusal raises `DmplError` and changes nothing."""
        self.require_consent(now)
        self.pilot.start(self.held)
        if self.held:
            self.overruled = False
            self._person.forget_zeros()
            self._relaying = False
            self.decision = Decision(AT_REST, Status.NO_MODEL, "Starting.")

    def require_consent(self, now: Instant) -> None:
        """Raise `DmplError` if a start would be refused."""
        if refusal := self._person.objection(now.steady) or self.pilot.model_refusal:
            raise DmplError(refusal)

    def start_reply(self) -> str:
        """Say what came of a start, once a step has followed it. A refusal raises `DmplError`."""
        status, reason = self.decision.status, self.decision.reason
        if self.held:
            raise DmplError(f"{status}: {reason}")
        if status is Status.DRIVING:
            return f"Driving {self.pilot.model_name}. {self.pilot.describe()}".strip()
        return f"Started, and will drive once this has cleared: {reason} {self.pilot.describe()}".strip()

    def hold(self, reason: str) -> None:
        """Stand still, from the next step on, until started again."""
        self._relaying = False
        self._halt(Status.IDLE, reason)

    def stop(self, reason: str = "Stopped on request.") -> Command | None:
        """Stand still at once, until started again."""
        self.hold(reason)
        return self._output(STOP)

    def hear_person(self, command: Command, wiring: Wiring, now: Instant) -> Command | None:
        """Obey a person's command: any motion takes over, and a stop key stops the robot."""
        teleop = self._person[wiring]
        teleop.hear(command, now.steady)
        idling = teleop.is_idling(now.steady)
        self.overruled |= not idling
        if not command.is_neutral:
            return self._give_way(command, wiring)
        if wiring is Wiring.DIRECT and idling and self.decision.status is Status.IDLE:
            self._halt(Status.IDLE, ZEROS_ON_CMD_VEL)
        elif not self.held:
            if wiring is not Wiring.DIRECT and (idling or self._autostarting):
                teleop.excuse_zero()
                return None
            self.hold(STOP_KEY)
            if wiring is not Wiring.RELAYED:
                return self._output(STOP)
        if wiring is Wiring.RELAYED and (self._relaying or not idling):
            self._relaying, self._zeros_left = False, max(self._zeros_left, 1)
            return self._output(STOP)
        return None

    def step(self, now: Instant, due: bool = True) -> Command | None:
        """Decide once. If simulated time has not reached the next step, only see that it still runs."""
        clock, self.stepped_at = self._clock.look(now), now.steady
        if clock.jump:
            self.pilot.senses.forget()
            if self.pilot.under_way and not self.held:  # Clocks are often set just after start-up.
                self._halt(Status.CLOCK_JUMP, f"The clock jumped by {clock.jump:+.2f} s.")
        if clock.held_up:
            self.pilot.pause()
        if not (due or clock.stalled):
            return None
        if self._person.has_released_stop(now.steady) and not self.held:
            self._halt(Status.IDLE, STREAM_ENDED)
        self._think(now, clock.stalled)
        if self._relaying and not self._person[Wiring.RELAYED].is_lost(now.steady):
            return None
        self._relaying = False
        if self.decision.status is not Status.DRIVING:
            return self._output(STOP)
        return self._output(Command(*self.decision.velocity, steering=self.decision.steering), driving=True)

    def _think(self, now: Instant, clock_stalled: bool) -> None:
        try:
            self.pilot.senses.update(now)
            if not self.held:
                try:
                    self._require_readiness(now, clock_stalled)
                    self.decision = self.pilot.drive(now)
                    self._autostarting &= self.decision.status is not Status.DRIVING
                    return
                except Standstill as problem:
                    self._halt(problem.status, str(problem))
            self.pilot.watch(now)
        except Exception:
            self._halt(Status.ERROR, traceback.format_exc())

    def _require_readiness(self, now: Instant, clock_stalled: bool) -> None:
        self.pilot.require_model()
        if clock_stalled:
            raise Standstill(Status.CLOCK_STALLED, "use_sim_time is set, but /clock does not advance.")
        if self.objection:
            raise Standstill(Status.NO_LISTENER, self.objection)
        if self._require_watchdog and now.steady - self.watchdog_heard > WATCHDOG_SILENCE:
            raise Standstill(
                Status.NO_LISTENER, "No watchdog is ready to stop the base. Start watchdog_node."
            )
        if self._autostarting and self._person.may_be_pressing_stop(now.steady):
            raise Standstill(Status.NO_LISTENER, "Waiting to see whether the teleop's zeros are a stop key.")

    def _give_way(self, command: Command, wiring: Wiring) -> Command | None:
        if not self.held or self.decision.status in CORRECTABLE:
            self._halt(Status.TAKEOVER, "A person has taken over. Call start to go on.")
        self._relaying = wiring is Wiring.RELAYED and command.is_finite
        if wiring is Wiring.DIRECT and command.is_finite:
            interrupted, self.sent, self._zeros_left = self.commanding, STOP, 0
            # One of our own commands may have overtaken theirs, and the base holds the last.
            return command if interrupted else None
        return self._output(command if self._relaying else STOP)

    def _halt(self, status: Status, reason: str) -> None:
        self.decision = Decision(AT_REST, status, reason, progress=self.decision.progress)
        self._autostarting &= not status.holds
        self.pilot.pause(for_good=status.holds)

    def _output(self, command: Command, driving: bool = False) -> Command | None:
        if driving or command != STOP:
            self._zeros_left = STOP_REPEATS
        elif not self._zeros_left:
            return None
        elif not self.objection:  # Otherwise the zeros are kept for when the base is back.
            self._zeros_left -= 1
        self.sent = command
        return command
