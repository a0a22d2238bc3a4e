"""What the controller is told at each step."""

import math
from dataclasses import dataclass

from dmpl_ros.geometry import Array, Pose, Twist, Velocity
from dmpl_ros.lidar import Views

VEHICLE_COLUMNS = ("x", "y", "yaw", "speed", "length", "width")
_COURSE_MEMORY_M = 3.0


@dataclass(frozen=True, eq=False)
class Observation:
    """The robot's situation at one instant, in SI units and REP 103 axes.

    Attributes:
        time: Now, in seconds, on any clock that runs with the robot's motion.
        pose: (x, y, yaw) from odometry.
        twist: The measured (v, w), or (vx, vy, w).
        points: (N, 2) lidar returns in the base frame at `pose`; None if the robot has no lidar.
        view: What the lidar can see, or a list for several lidars. None means all round.
        vehicles: (V, 6) other cars in the frame of `pose`, with `VEHICLE_COLUMNS`.
        age: How many seconds before `time` the pose was measured.
        correction: The pose of the odometry frame in a localiser's frame, if there is a localiser.
            It may jump; `pose` may not.
        progress: How far along a route model's route the robot is, in metres. The controller
            fills this in for the features.
        course: The heading that the robot has lately kept: see `next_course`. The controller fills
            this in too.
    """

    time: float
    pose: Pose
    twist: Twist | Velocity = (0.0, 0.0)
    points: Array | None = None
    view: Views | None = None
    vehicles: Array | None = None
    age: float = 0.0
    correction: Pose | None = None
    progress: float | None = None
    course: float | None = None


def next_course(course: float, before: Pose, now: Pose) -> float:
    """Average the heading over the last few metres. It tells going on from turning back."""
    share = min(math.dist(before[:2], now[:2]) / _COURSE_MEMORY_M, 1.0)
    return course + share * math.remainder(now[2] - course, math.tau)
