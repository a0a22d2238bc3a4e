"""Requests to go somewhere, each of which ends once, with its cause."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from numpy.typing import ArrayLike

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Status
from dmpl_ros.errors import DmplError
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.frames import in_odometry_frame
from dmpl_ros.supervision.supervisor import Supervisor

# An errand lasts through these. Any other status is a fault, after which the robot must not go on by itself.
_PATIENT = (
    Status.DRIVING,
    Status.BLOCKED,
    Status.WAITING,
    Status.UNFAMILIAR,
    Status.NOT_LOCALISED,
    # These two remain from before the errand, until its first step.
    Status.NO_MODEL,
    Status.NO_GOAL,
)
# Just after a launch, the nodes take a few seconds to find one another. An errand that has not set off yet
# waits this many seconds for that.
_STILL_CONNECTING, _CONNECTING_TIME = (Status.NO_LISTENER, Status.NO_ODOMETRY, Status.NO_SCAN), 5.0


class Outcome(str, Enum):
    """How an errand stands."""

    UNDER_WAY = "under_way"
    ARRIVED = "arrived"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    FAILED = "failed"


@dataclass(eq=False)
class Errand:
    """One request.

    Attributes:
        label: The caller's own text, by which it knows the answers.
        remaining, progress: As in `Decision`, at the last step that gave them.
    """

    goal: str
    label: str = ""
    outcome: Outcome = Outcome.UNDER_WAY
    reason: str = ""
    remaining: float | None = None
    progress: float | None = None


class Dispatcher:
    """Gives a supervisor one errand at a time. Call `review` after each thing that the supervisor does.

    Args:
        on_end: Gets each errand as it ends, a refused one too.
    """

    def __init__(self, supervisor: Supervisor, on_end: Callable[[Errand], None]) -> None:
        self._supervisor, self._pilot, self._on_end = supervisor, supervisor.pilot, on_end
        self.current: Errand | None = None
        self._cancelling: Decision | None = None
        self._connecting_until = -math.inf

    def go_to_place(self, errand: Errand, now: Instant) -> None:
        """Go to the place that `errand.goal` names."""
        self._begin(errand, now, lambda controller: controller.go_to(errand.goal))

    def go_to_pose(self, errand: Errand, frame: str, pose: ArrayLike, now: Instant) -> None:
        """Go to (x, y, yaw) in `frame`."""
        self._begin(
            errand, now, lambda each: each.go_to(in_odometry_frame(self._pilot, frame, pose).tolist())
        )

    def follow(self, errand: Errand, frame: str, path: ArrayLike, now: Instant) -> None:
        """Follow (N, 3) poses in `frame`. Planners send paths again and again, so a path is no start."""

        def hand_over(controller: Controller) -> None:
            if not self._is_open_to_paths():
                raise DmplError("The robot is stopped, and follows paths only after a call of start.")
            controller.follow(in_odometry_frame(self._pilot, frame, path))

        self._begin(errand, now, hand_over)

    def cancel(self, errand: Errand) -> None:
        """Stop the robot, if it is still on this errand."""
        if errand is self.current:
            self._supervisor.hold("The errand was cancelled.")
            self._cancelling = self._supervisor.decision
            self.review()

    def review(self) -> None:
        """Note the errand's progress, and end it if the robot has arrived or has been stopped."""
        if not (errand := self.current):
            return
        decision = self._supervisor.decision
        errand.reason = decision.reason
        if decision.remaining is not None:
            errand.remaining, errand.progress = decision.remaining, decision.progress
        if decision.status is Status.DRIVING:
            self._connecting_until = -math.inf
        elif decision.status in _STILL_CONNECTING and self._supervisor.stepped_at < self._connecting_until:
            return
        elif decision.status is Status.FINISHED:
            errand.remaining, errand.progress = 0.0, 1.0
            self._end(Outcome.ARRIVED, decision.reason)
        elif decision.status is Status.IDLE:
            self._end(Outcome.CANCELLED, decision.reason)
        elif decision.status not in _PATIENT:
            cause = f"{decision.status}: {decision.reason}"
            if not self._supervisor.held:
                self._supervisor.hold(f"The errand has ended, because of {cause}")
            self._end(Outcome.FAILED, cause)

    def _begin(self, errand: Errand, now: Instant, hand_over: Callable[[Controller], None]) -> None:
        try:
            self._supervisor.require_consent(now)
            hand_over(self._pilot.newest_controller())
        except DmplError as error:  # An errand that is under way goes on.
            errand.outcome, errand.reason = Outcome.REFUSED, str(error)
            self._on_end(errand)
            return
        if self.current:
            self._end(Outcome.CANCELLED, f"A new errand, to {errand.goal}, has replaced this one.")
        self._supervisor.start(now)
        self.current, self._pilot.on_errand = errand, True
        self._connecting_until = now.steady + _CONNECTING_TIME

    def _is_open_to_paths(self) -> bool:
        supervisor, decision = self._supervisor, self._supervisor.decision
        ended_well = decision.status in (Status.FINISHED, Status.NO_WAY) or decision is self._cancelling
        return not supervisor.held or (ended_well and not supervisor.overruled)

    def _end(self, outcome: Outcome, reason: str) -> None:
        assert self.current
        errand, self.current, self._pilot.on_errand = self.current, None, False
        errand.outcome, errand.reason = outcome, reason
        self._on_end(errand)
