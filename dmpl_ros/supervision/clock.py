"""Noticing that ROS time jumps or stalls, by comparing it with the steady clock."""

import math
from collections import deque
from typing import NamedTuple

STALL = 0.4
_JUMP = 0.5
_FASTEST_SIMULATION = 20.0


class Instant(NamedTuple):
    """One moment on both clocks, in seconds."""

    ros: float
    steady: float


class ClockReading(NamedTuple):
    """What has happened since the last look.

    Attributes:
        jump: The seconds by which ROS time jumped; 0 if it did not.
        stalled: Whether simulated time has stopped.
        held_up: Whether this process was kept from running for so long that the watchdog has stepped in.
    """

    jump: float
    stalled: bool
    held_up: bool


class ClockWatch:
    """Compares each instant with the one before."""

    def __init__(self, simulated_time: bool) -> None:
        self._simulated_time = simulated_time
        self._last: Instant | None = None
        self._last_tick = -math.inf
        self._recent_waits: deque[float] = deque(maxlen=5)

    def look(self, now: Instant) -> ClockReading:
        """Take in the present instant."""
        last, self._last, jump = self._last, now, 0.0
        if last is None or now.ros != last.ros:
            if last and self._is_jump(now.ros - last.ros, now.steady - self._last_tick):
                jump = now.ros - last.ros
            self._last_tick = now.steady
        stalled = self._simulated_time and now.steady - self._last_tick > STALL
        return ClockReading(jump, stalled, last is not None and now.steady - last.steady > STALL)

    def _is_jump(self, passed: float, steady: float) -> bool:
        if not self._simulated_time:
            return passed < 0 or abs(passed - steady) > _JUMP
        # A process that was held up hears an old /clock first, and catches up over the next few.
        self._recent_waits.append(steady)
        return passed < 0 or passed > _JUMP + _FASTEST_SIMULATION * max(self._recent_waits)
