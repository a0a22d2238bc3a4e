"""Keeping the command low while something else holds the base, so that it does not leap on release."""

import math
from collections import deque
from collections.abc import Iterable

from dmpl_ros.geometry import Velocity

# In m/s. Turning counts as the speed of a wheel that is `_LEVER` metres from the centre.
CREEP = 0.1
_LEVER = 0.2
_LEAST_JUDGED = 0.04
# A base that follows reaches this share of a command within this many seconds.
_FOLLOWING = 0.3
_LONGEST_DELAY = 0.7


class Governor:
    """A multiplexer's lock, an emergency stop or another input shows only as a base that does not follow.

    The command is then scaled down to a creep, along the same curve. Once the base moves, it ramps up again.
    """

    def __init__(self) -> None:
        self._sent: deque[tuple[float, Velocity]] = deque()
        self._ceiling = math.inf
        self.base_is_held = False

    def limit(
        self, command: Velocity, time: float, measured: Iterable[Velocity], acceleration: float
    ) -> Velocity:
        """Give the command to send. The base follows if any of the `measured` velocities says so."""
        wanted = command[0], command[1], _LEVER * command[2]
        if size := math.hypot(*wanted):

            def along(velocity: Velocity) -> float:
                return (
                    velocity[0] * wanted[0] + velocity[1] * wanted[1] + _LEVER * velocity[2] * wanted[2]
                ) / size

            if self._sent and (self.base_is_held or time - self._sent[0][0] >= _LONGEST_DELAY):
                asked = min(size, CREEP) if self.base_is_held else min(along(each) for _, each in self._sent)
                if asked > _LEAST_JUDGED:
                    self.base_is_held = all(along(each) < _FOLLOWING * asked for each in measured)
        elapsed = time - self._sent[-1][0] if self._sent else 0.0
        self._ceiling = CREEP if self.base_is_held else self._ceiling + acceleration * elapsed
        if size > self._ceiling:
            share = self._ceiling / size
            command = share * command[0], share * command[1], share * command[2]
        self._sent.append((time, command))
        while len(self._sent) > 1 and time - self._sent[1][0] >= _LONGEST_DELAY:
            self._sent.popleft()
        return command
