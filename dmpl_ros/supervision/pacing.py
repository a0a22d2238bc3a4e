"""When the next step is due, and how many rollouts it can afford."""

import math

SLACK = 0.25
PHASE_GAIN = 0.1
FEWEST_ROLLOUTS = 16


class Pacing:
    """A fixed rate whose phase drifts towards the odometry's, so that steps act on fresh poses.

    Odometry that arrives within `SLACK` periods of the due time sets the step off. If none does,
    the step is taken at the end of that window.
    """

    def __init__(self, rate: float) -> None:
        self.period = 1 / rate
        self._due = self._heard = -math.inf

    def hear_odometry(self, now: float) -> bool:
        """Tell whether odometry that arrives now should set off a step."""
        half = self.period / 2
        # Faster odometry than this always has a message in the window.
        if now - self._heard > half and math.isfinite(self._due):
            self._due += PHASE_GAIN * ((now - self._due + half) % self.period - half)
        self._heard = now
        return self.wait(now) <= 2 * SLACK * self.period

    def wait(self, now: float) -> float:
        """Give the seconds until a step must be taken, odometry or not."""
        remaining = self._due + SLACK * self.period - now
        return max(remaining, 0.0) if remaining < 2 * self.period else 0.0  # The clock may have gone back.

    def stepped(self, now: float) -> None:
        """Note that a step began. Steps that were missed are not made up for."""
        self._due = (self._due if abs(now - self._due) < self.period else now) + self.period


def affordable_rollouts(current: int, wanted: int, load: float) -> int:
    """Give the next step's rollouts, after a step with `current` took the share `load` of its period."""
    if load > 0.6:
        return max(int(current * max(0.4 / load, 0.25)), min(FEWEST_ROLLOUTS, wanted))
    return min(math.ceil(current * 1.05), wanted) if load < 0.4 else current
