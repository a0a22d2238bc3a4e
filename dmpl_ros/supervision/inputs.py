"""Whether the last message of a topic is fresh enough to drive on."""

import math
from typing import Any

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.supervision.clock import Instant

# Simulated time may run slowly, and inputs with it; but no slower than this.
_SLOWEST_CLOCK = 0.2
# A stamp further back than this is a restarted source, not a message out of order.
_REORDERING = 1.0


class Input:
    """The last usable message of one topic.

    Attributes:
        time: When it was measured, in ROS time.
        defect: What was wrong with the messages since then, if any came.
    """

    def __init__(self, name: str, timeout: float, settings: SupervisorSettings) -> None:
        self.name, self._timeout, self._settings = name, timeout, settings
        self.forget()

    def forget(self) -> None:
        """Drop everything that has a time, as after a jump of the clock."""
        self.message: Any = None
        self.time = -math.inf
        self.defect = ""
        self._arrival = Instant(-math.inf, -math.inf)

    @property
    def heard(self) -> bool:
        """Whether anything has arrived, usable or not."""
        return self.message is not None or bool(self.defect)

    def accept(self, message: Any, stamp: float, now: Instant) -> bool:
        """Keep `message` unless its stamp shows that it is old."""
        if not (self._settings.trust_stamps and stamp > 0):
            stamp = now.ros
        elif abs(now.ros - stamp) > self._settings.max_delay:
            self.defect = clock_mismatch(self.name, now.ros - stamp)
            return False
        elif 0 <= self.time - stamp < _REORDERING:
            self.defect = f"The stamps of the {self.name} do not advance."
            return False
        self.message, self.time, self.defect, self._arrival = message, stamp, "", now
        return True

    def require(self, now: Instant, missing: Status, stale: Status) -> None:
        """Raise `Standstill` unless the message is fresh."""
        if not self.heard:
            raise Standstill(missing, f"No {self.name} has arrived.")
        silence = max(now.ros - self._arrival.ros, (now.steady - self._arrival.steady) * _SLOWEST_CLOCK)
        if silence > self._timeout:
            raise Standstill(stale, self.defect or f"No {self.name} for more than {self._timeout:g} s.")


def clock_mismatch(name: str, lag: float) -> str:
    """Explain stamps that are `lag` seconds behind this computer's ROS time."""
    if abs(lag) > 1e8:
        wanted = "true" if lag > 0 else "false"
        return f"The {name} is stamped by another clock. Set use_sim_time:={wanted}."
    side = "behind" if lag > 0 else "ahead of"
    return (
        f"The {name} is stamped {abs(lag):.1f} s {side} this computer's clock."
        " Synchronise the clocks, or set trust_stamps:=false."
    )
