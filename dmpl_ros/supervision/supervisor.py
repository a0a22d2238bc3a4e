"""Who may drive, and when: everything between live inputs and the `Controller`.

Like the controller, it reads no clock and does no I/O. Each method that can lead to a command
returns it, and None means that nothing is to be sent.
"""

import math
import traceback
from collections import deque

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Standstill, Status
from dmpl_ros.geometry import AT_REST, Twist
from dmpl_ros.observation import Observation
from dmpl_ros.settings.nodes import STOP_REPEATS, SupervisorSettings
from dmpl_ros.supervision.pacing import affordable_rollouts
from dmpl_ros.supervision.senses import Instant, Senses
from dmpl_ros.supervision.teleop import Teleop, moves

STOP = (0.0, 0.0)
CLOCK_STALL = 0.4
CLOCK_JUMP = 0.5
FASTEST_SIMULATION = 20.0

# After any other held stop, a person who takes the stick is moving the robot about, not correcting it.
CORRECTABLE = (Status.STRAYED, Status.NO_PROGRESS)


class Supervisor:
    """Starts, stops and overrules a controller.

    Attributes:
        decision: The latest, whether it is the controller's or the supervisor's own.
        observation: What the controller was last told.
        sent: The command that the base was last given through this supervisor.
        objection: Why commands would not reach a base; empty if they would.
        multiplexed: Whether a multiplexer takes the teleop to the base. Relaying would bypass its locks.
        watched: Whether a watchdog would stop the base if this process died.
        model_problem: What to say for as long as there is no model.
        rollouts: How many the next step may use; None is as many as the settings say.
    """

    def __init__(self, settings: SupervisorSettings, simulated_time: bool = False) -> None:
        self.senses = Senses(settings)
        self.controller: Controller | None = None
        self.decision = Decision(AT_REST, Status.IDLE, "Waiting for a call of the start service.")
        self.observation: Observation | None = None
        self.sent = STOP
        self.objection = ""
        self.multiplexed = self.watched = False
        self.model_problem = "No model has arrived from the reward server."
        self.rollouts: int | None = None
        self._simulated_time, self._require_watchdog = simulated_time, settings.require_watchdog
        self._teleop = Teleop()
        self._relaying = False
        self._zeros_left = 0
        self._localised: bool | None = None
        self._last_check: Instant | None = None
        self._last_tick = -math.inf
        self._recent_waits: deque[float] = deque(maxlen=5)
        if settings.autostart:
            self.start()

    @property
    def held(self) -> bool:
        """Whether the robot stays stopped until it is started."""
        return self.decision.status.holds

    @property
    def commanding(self) -> bool:
        """Whether the base may be moving on a command from here."""
        return self.sent != STOP or self._zeros_left > 0

    def adopt(self, prepared: Controller) -> None:
        """Drive with the model of `prepared` from the next step on."""
        if self.controller is None:
            self.controller = prepared
        else:
            self.controller.swap(prepared.model)

    def budget(self, load: float) -> None:
        """Fit the number of rollouts to the last step, which took the share `load` of its period."""
        if self.controller:
            wanted = self.controller.settings.rollouts
            self.rollouts = affordable_rollouts(self.rollouts or wanted, wanted, load)

    def start(self) -> None:
        """Begin a run, or go on after a held stop. While the robot drives, this does nothing."""
        if not self.held:
            return
        if self.decision.status in (Status.FINISHED, Status.FAR_FROM_ROUTE):
            self._localised = None
        self._relaying, self._teleop = False, Teleop()
        self.decision = Decision(AT_REST, Status.NO_MODEL, "Starting.")
        if self.controller:
            self.controller.start()

    def stop(self, reason: str = "Stopped on request.") -> Twist | None:
        """Stand still until started again."""
        self._relaying = False
        self._halt(Status.IDLE, reason)
        return self._output(STOP)

    def hear_teleop(self, command: Twist, now: Instant) -> Twist | None:
        """Let a person's command through. If it moves the robot, the person has taken over."""
        self._teleop.hear(command, now.steady)
        valid = math.isfinite(sum(command))
        if moves(command) or not valid:
            self._yield_to_person()
        elif not self._relaying:
            return None
        self._relaying = valid and moves(command) and not self.multiplexed
        return self._output(command if self._relaying else STOP)

    def hear_rival(self, command: Twist, now: Instant) -> Twist | None:
        """Give way to another publisher of the command topic, such as a teleop wired to the base."""
        self._teleop.hear(command, now.steady)
        if not moves(command):
            return None
        interrupted, self.sent, self._zeros_left, self._relaying = self.commanding, STOP, 0, False
        self._yield_to_person()
        # One of our own commands may have overtaken theirs, and the base holds the last.
        return command if interrupted else None

    def _check_clock(self, now: Instant) -> bool:
        """Stop if ROS time has jumped or stalled, and tell whether it is running."""
        last, self._last_check = self._last_check, now
        if last and now.ros != last.ros:
            passed, steady = now.ros - last.ros, now.steady - self._last_tick
            if self._simulated_time:
                # A process that was held up hears an old /clock first, and catches up over the next few.
                self._recent_waits.append(steady)
                jumped = passed < 0 or passed > CLOCK_JUMP + FASTEST_SIMULATION * max(self._recent_waits)
            else:
                jumped = passed < 0 or abs(passed - steady) > CLOCK_JUMP
            if jumped:
                self.senses.forget()
                if self.observation and not self.held:  # Clocks are often set just after start-up.
                    self._halt(Status.CLOCK_JUMP, f"The clock jumped by {passed:+.2f} s.")
        if not last or now.ros != last.ros:
            self._last_tick = now.steady
        return not self._simulated_time or now.steady - self._last_tick <= CLOCK_STALL

    def step(self, now: Instant, due: bool = True) -> Twist | None:
        """Decide once. If simulated time has not reached the next step, only see that it still runs."""
        hung = self._last_check is not None and now.steady - self._last_check.steady > CLOCK_STALL
        running = self._check_clock(now)
        if running and not due:
            return None
        if self._teleop.stop_key_pressed(now.steady) and not self.held:
            self._halt(Status.IDLE, "Stopped by the teleop's stop key.")
        if self._relaying and not self._teleop.lost(now.steady):
            return None
        self._relaying = False
        if not self.held:
            if hung and self.controller:
                self.controller.pause()  # The watchdog has stopped the base meanwhile.
            try:
                self.decision = self._decide(now, running)
            except Standstill as problem:
                self._halt(problem.status, str(problem))
            except Exception:
                self._halt(Status.ERROR, traceback.format_exc())
        return self._output(self.decision.command, driving=self.decision.status is Status.DRIVING)

    def _decide(self, now: Instant, clock_is_running: bool) -> Decision:
        if self.controller is None:
            raise Standstill(Status.NO_MODEL, self.model_problem)
        if not clock_is_running:
            raise Standstill(Status.CLOCK_STALLED, "use_sim_time is set, but /clock does not advance.")
        if self.objection:
            raise Standstill(Status.NO_LISTENER, self.objection)
        if self._require_watchdog and not self.watched:
            raise Standstill(Status.NO_LISTENER, "No watchdog listens to the heartbeat. Start watchdog_node.")
        localised = self._uses_localiser(self.controller)
        self.observation = self.senses.observe(now, self.controller.model, localised)
        self._localised = localised
        decision = self.controller.step(self.observation, self.rollouts)
        if not math.isfinite(sum(decision.command)):
            raise ArithmeticError(f"the controller gave the command {decision.command}")
        return decision

    def _uses_localiser(self, controller: Controller) -> bool:
        taught, odometry = controller.model.frame, self.senses.odometry_frame
        if not controller.model.features.uses_frame:
            return False
        if controller.anchored:  # Any frame will do, but it must stay the same for the whole run.
            return bool(self.senses.localiser_frame) if self._localised is None else self._localised
        if not (taught and odometry) or taught == odometry:
            return False
        if taught == self.senses.localiser_frame:
            return True
        raise Standstill(
            Status.WRONG_FRAME,
            f"The model is in the frame {taught!r}, but odometry is in {odometry!r} and no localiser"
            f" publishes a pose in {taught!r}. Start one, or set anchor:=start.",
        )

    def _yield_to_person(self) -> None:
        if not self.held or self.decision.status in CORRECTABLE:
            self._halt(Status.TAKEOVER, "A person has taken over. Call start to go on.")

    def _halt(self, status: Status, reason: str) -> None:
        self.decision = Decision(AT_REST, status, reason, progress=self.decision.progress)
        if self.controller:
            self.controller.pause()

    def _output(self, command: Twist, driving: bool = False) -> Twist | None:
        if driving or command != STOP:
            self._zeros_left = STOP_REPEATS
        elif not self._zeros_left:
            return None
        elif not self.objection:  # Otherwise the zeros are kept for when the base is back.
            self._zeros_left -= 1
        self.sent = command
        return command
