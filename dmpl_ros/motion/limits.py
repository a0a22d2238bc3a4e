"""How fast a base may go, and how hard it may speed up and slow down."""

import math
from typing import NamedTuple

from dmpl_ros.geometry import Velocity
from dmpl_ros.settings.control import ControllerSettings


class Limits(NamedTuple):
    """Bounds on the motion, in metres, radians and seconds.

    Attributes:
        min_speed: Negative if reversing is allowed.
        max_acceleration: How quickly the speed may be told to change, up or down.
        braking: The deceleration that the base can be relied on for. Stopping distances rest on it.
        turn_braking: The same for turning.
    """

    min_speed: float
    max_speed: float
    max_turn_rate: float
    max_acceleration: float
    max_turn_acceleration: float
    braking: float
    turn_braking: float
    max_sideways_speed: float = 0.0
    max_steering_angle: float = 0.0
    max_steering_rate: float = 0.0

    @property
    def top_speed(self) -> float:
        """The highest speed along either axis."""
        return max(self.max_speed, -self.min_speed, self.max_sideways_speed)

    def widened(self, other: "Limits") -> "Limits":
        """Give the limits that allow whatever either of two allows."""
        return Limits(min(self.min_speed, other.min_speed), *map(max, self[1:], other[1:]))


def allowed_limits(shown: Limits, gains: Velocity, settings: ControllerSettings) -> Limits:
    """Give the tighter of the demonstrated and the configured limits, for a base with these gains."""
    if not settings.demonstrated_limits:
        shown = shown._replace(
            max_turn_rate=settings.max_turn_rate or shown.max_turn_rate,
            max_acceleration=math.inf,
            max_turn_acceleration=math.inf,
        )

    def tighter(demonstrated: float, *configured: float | None, gain: float = 1.0) -> float:
        # A configured limit holds for the command too, which is larger than the motion if the gain is low.
        return min([demonstrated, *(each * min(gain, 1.0) for each in configured if each is not None)])

    forward, sideways, turning = gains
    return Limits(
        -tighter(-shown.min_speed, settings.max_reverse_speed, settings.max_speed, gain=forward),
        tighter(shown.max_speed, settings.max_speed, gain=forward),
        tighter(shown.max_turn_rate, settings.max_turn_rate, gain=turning),
        tighter(shown.max_acceleration, settings.max_acceleration, gain=forward),
        tighter(shown.max_turn_acceleration, settings.max_turn_acceleration, gain=turning),
        tighter(settings.braking or shown.braking, settings.max_acceleration),
        tighter(shown.turn_braking, settings.max_turn_acceleration),
        tighter(shown.max_sideways_speed, settings.max_sideways_speed, settings.max_speed, gain=sideways),
        tighter(shown.max_steering_angle, settings.max_steering_angle),
        tighter(shown.max_steering_rate, settings.max_steering_rate),
    )
