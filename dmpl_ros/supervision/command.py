"""A command for the base, whether it comes from the controller or from a person."""

import math
from typing import Any, NamedTuple

# A stick at rest may be this far from zero, in m/s and rad/s. One key press on a TurtleBot 3 is 0.01 m/s.
_RESTING_SPEED = 0.005
_RESTING_TURN = 0.01


class Command(NamedTuple):
    """All six axes of a Twist, the planar ones first, and the steering angle of a car-like base."""

    vx: float = 0.0
    vy: float = 0.0
    w: float = 0.0
    vz: float = 0.0
    roll_rate: float = 0.0
    pitch_rate: float = 0.0
    steering: float | None = None

    @classmethod
    def from_message(cls, message: Any) -> "Command":
        """Read a Twist or an AckermannDrive, stamped or not."""
        if hasattr(drive := getattr(message, "drive", message), "steering_angle"):
            return cls(drive.speed, steering=drive.steering_angle)
        twist = getattr(message, "twist", message)
        linear, angular = twist.linear, twist.angular
        return cls(linear.x, linear.y, angular.z, linear.z, angular.x, angular.y)

    @property
    def is_finite(self) -> bool:
        """Whether every axis holds a number."""
        return math.isfinite(sum(self[:6]) + (self.steering or 0.0))

    @property
    def is_neutral(self) -> bool:
        """Whether this is what a stick at rest, or a stop key, sends."""
        return (
            math.hypot(self.vx, self.vy, self.vz) <= _RESTING_SPEED
            and math.hypot(self.w, self.roll_rate, self.pitch_rate, self.steering or 0.0) <= _RESTING_TURN
        )

    def for_base(self, steers: bool, wheelbase: float | None) -> "Command | None":
        """Give a base that `steers` its angle, and any other its turn rate; None without the wheelbase."""
        lacks = self.steering is None and self.w if steers else self.steering and not self.w
        if not (lacks and self.vx):
            return self
        if wheelbase is None:
            return None
        if steers:
            return self._replace(steering=math.atan(wheelbase * self.w / self.vx))
        return self._replace(w=self.vx * math.tan(self.steering or 0.0) / wheelbase)


STOP = Command()
