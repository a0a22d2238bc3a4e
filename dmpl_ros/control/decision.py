"""What the controller answers at each step."""

from dataclasses import dataclass
from enum import Enum

from dmpl_ros.geometry import Array, Twist, Velocity


class Status(str, Enum):
    """Driving, finished, or the reason for standing still."""

    DRIVING = "driving"
    FINISHED = "finished"

    BLOCKED = "blocked"
    NO_MODEL = "no_model"
    NO_ODOMETRY = "no_odometry"
    STALE_ODOMETRY = "stale_odometry"
    INVALID_ODOMETRY = "invalid_odometry"
    NO_SCAN = "no_scan"
    STALE_SCAN = "stale_scan"
    DEAD_SCAN = "dead_scan"
    UNKNOWN_MOUNT = "unknown_mount"
    UNSUITABLE_SENSOR = "unsuitable_sensor"
    STALE_VEHICLES = "stale_vehicles"
    STALE_LOCALISER = "stale_localiser"
    WRONG_FRAME = "wrong_frame"
    CLOCK_STALLED = "clock_stalled"
    NO_LISTENER = "no_listener"
    UNFAMILIAR = "unfamiliar"
    NOT_LOCALISED = "not_localised"
    NO_GOAL = "no_goal"
    WAITING = "waiting"
    IDLE = "idle"
    TAKEOVER = "takeover"
    FAR_FROM_ROUTE = "far_from_route"
    STRAYED = "strayed"
    LOST = "lost"
    NO_WAY = "no_way"
    NO_PROGRESS = "no_progress"
    ODOMETRY_JUMP = "odometry_jump"
    CLOCK_JUMP = "clock_jump"
    ERROR = "error"

    def __str__(self) -> str:
        return self.value

    @property
    def holds(self) -> bool:
        """Whether this lasts until the controller is started again. The others clear by themselves."""
        return self in _HOLDING


_HOLDING = {
    Status.FINISHED,
    Status.IDLE,
    Status.TAKEOVER,
    Status.FAR_FROM_ROUTE,
    Status.STRAYED,
    Status.LOST,
    Status.NO_WAY,
    Status.NO_PROGRESS,
    Status.ODOMETRY_JUMP,
    Status.CLOCK_JUMP,
    Status.ERROR,
}


class Standstill(Exception):
    """Raised by any part of a control step that finds a reason not to drive."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


BLOCKED = (
    Status.BLOCKED,
    "An obstacle is in the way, and the robot goes on when it has seen it go. If it has already gone from"
    " where the lidar cannot see, call clear_obstacles.",
)
UNFAMILIAR = (Status.UNFAMILIAR, "Nothing like this was demonstrated. A demonstration is needed here.")


@dataclass(frozen=True, eq=False)
class Decision:
    """One step's result. Poses are in the frame of `Observation.pose`.

    Attributes:
        velocity: The (vx, vy, w) to send. It is zero unless the status is `DRIVING`.
        reason: Why the robot is not driving and what to do about it, in a sentence.
        plan: (T, 3) poses that the robot means to pass through.
        rollouts: (3, T, K) poses of the candidates.
        scores: (K,) their mean discounted log reward; minus infinity where ruled out.
        familiarity: From 1 on a demonstrated state to 0 far from all of them.
        progress: The share of a route model's run that is done, from 0 to 1.
        steering: The steering angle that goes with the velocity, for an Ackermann base.
        remaining: The metres that are left of the route, the errand or the way to the goal.
    """

    velocity: Velocity
    status: Status
    reason: str = ""
    plan: Array | None = None
    rollouts: Array | None = None
    scores: Array | None = None
    familiarity: float | None = None
    progress: float | None = None
    steering: float | None = None
    remaining: float | None = None

    @property
    def command(self) -> Twist:
        """The (v, w) of `velocity`, which is all that a base needs unless it can move sideways."""
        return self.velocity[0], self.velocity[2]
