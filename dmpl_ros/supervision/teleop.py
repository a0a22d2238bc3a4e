"""Telling what a person means from the rhythm of their teleop's commands."""

import math
from collections import deque

from dmpl_ros.supervision.command import STOP, Command

# A source that was repeating its command has gone away after this many seconds of silence.
SILENCE = 0.45
# A keyboard begins to repeat a held key within this many seconds.
_KEY_REPEAT_DELAY = 0.7
# So many messages within so many seconds are more than separate key presses.
_REPEATING = 4, 0.75
_STREAMING = 14, 2.0


class Teleop:
    """One topic on which a person commands the robot. Times are on the steady clock.

    Every zero is a stop key, unless it continues a steady stream, as from a joystick that nobody touches.
    A stop key that is held down looks the same, so the end of such a stream counts as a stop key too.
    """

    def __init__(self) -> None:
        self._burst: deque[float] = deque([-math.inf], maxlen=_STREAMING[0])
        self._command = STOP
        self._excused_zero = False

    def hear(self, command: Command, now: float) -> None:
        """Note one message."""
        if not self.is_speaking(now):
            self._burst.clear()
        self._burst.append(now)
        self._command = command

    def is_speaking(self, now: float) -> bool:
        """Tell whether a message has only just come."""
        return now - self._burst[-1] <= SILENCE

    def is_held(self, now: float) -> bool:
        """Tell whether the person is holding the stick or a key that moves the robot."""
        return not self._command.is_neutral and now - self._burst[-1] <= _KEY_REPEAT_DELAY

    def is_idling(self, now: float) -> bool:
        """Tell whether the source is sending a steady stream of zeros."""
        return self._command.is_neutral and self.is_speaking(now) and self._has_sent(*_STREAMING)

    def is_lost(self, now: float) -> bool:
        """Tell whether a source that was repeating its command has fallen silent."""
        return self._has_sent(*_REPEATING) and not self.is_speaking(now)

    def excuse_zero(self, excused: bool = True) -> None:
        """Note that a zero has not stopped the robot, because it seemed to belong to a stream."""
        self._excused_zero = excused

    def ended_on_excused_zero(self, now: float) -> bool:
        """Tell whether the zeros that were taken for a stream have come to an end."""
        return self._excused_zero and not self.is_speaking(now)

    def _has_sent(self, count: int, seconds: float) -> bool:
        return len(self._burst) >= count and self._burst[-1] - self._burst[-count] <= seconds
