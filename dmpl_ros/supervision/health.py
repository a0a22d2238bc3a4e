"""How well driving is going, in the terms of a diagnostics report."""

import math

from dmpl_ros.control.decision import Status
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.supervisor import Supervisor

EXPECTED = (Status.DRIVING, Status.FINISHED, Status.IDLE, Status.TAKEOVER)
# Nodes that were launched together find each other within this many seconds.
_DISCOVERY = 10.0


class StepTimes:
    """How long the steps took since the last report, and how far apart they were."""

    def __init__(self, now: float) -> None:
        self._last = now
        self.restart(now)

    def restart(self, now: float) -> None:
        """Begin to count for the next report."""
        self.since, self.durations, self.longest_gap = now, list[float](), 0.0

    def count(self, began: float, duration: float) -> None:
        """Note one step."""
        self.durations.append(duration)
        self.longest_gap, self._last = max(self.longest_gap, began - self._last), began


def is_trouble(supervisor: Supervisor, lasted: float) -> bool:
    """Tell whether a status that has lasted so many seconds deserves a warning. Start-up does not."""
    status, pilot = supervisor.decision.status, supervisor.pilot
    if status in EXPECTED or (status is Status.NO_MODEL and pilot.is_preparing):
        return False
    return status.holds or pilot.under_way or lasted > _DISCOVERY


def figures(supervisor: Supervisor, times: StepTimes, now: Instant) -> dict[str, str]:
    """Give the named values of a report. Those that are not known are left out."""
    pilot, decision, steps = supervisor.pilot, supervisor.decision, len(times.durations)
    numbers = {
        "odom_age_s": now.ros - pilot.senses.odometry.time,
        "scan_age_s": now.ros - min(lidar.time for lidar in pilot.senses.lidars),
        "rate_hz": steps / (now.steady - times.since) if steps > 1 else None,
        "step_time_ms": 1e3 * sum(times.durations) / steps if steps else None,
        "longest_step_ms": 1e3 * max(times.durations) if steps else None,
        "longest_gap_ms": 1e3 * times.longest_gap if steps else None,
        "rollouts": pilot.rollouts,
        "latency_s": pilot.controller.latency if pilot.controller else None,
        "familiarity": decision.familiarity,
        "progress": decision.progress,
    }
    known = {
        key: f"{value:.5g}" for key, value in numbers.items() if value is not None and math.isfinite(value)
    }
    return {"status": decision.status.value, "model": pilot.model_name} | known
