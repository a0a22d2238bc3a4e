"""What the controller is told at each step."""

from dataclasses import dataclass

from dmpl_ros.geometry import Array, Pose, Twist, Velocity
from dmpl_ros.lidar import Views

VEHICLE_COLUMNS = ("x", "y", "yaw", "speed", "length", "width")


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
    """

    time: float
    pose: Pose
    twist: Twist | Velocity = (0.0, 0.0)
    points: Array | None = None
    view: Views | None = None
    vehicles: Array | None = None
    age: float = 0.0
    correction: Pose | None = None
