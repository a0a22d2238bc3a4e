"""The risk of meeting something that moves, at the time at which a rollout gets there."""

import math

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array, Pose

# How far, in metres, a mover may be from where it is expected: now, and for each second and each metre.
_DOUBT, _DOUBT_A_SECOND, _DOUBT_A_METRE = 0.08, 0.03, 0.08
# A meeting that is this many seconds off counts for about a third.
_URGENCY = 3.0
# Driving into someone counts this much more, for each m/s, than being walked into.
_BLAME = 2.0


@compiled
def risks(start: Pose, poses: Array, times: Array, movers: Array, radius: float) -> Array:
    """Give each rollout's risk: for each mover, about the chance of contact at their closest.

    Args:
        poses: (3, T, K) where the robot is at (T,) `times`, after leaving `start`.
        movers: (M, 5) as from `Movers.at`.
        radius: The robot's own, with its margin.
    """
    steps, count = poses.shape[1:]
    totals, worst = np.zeros(count), np.empty(count)
    for x, y, vx, vy, size in movers:
        worst[:] = 0.0
        for t in range(steps):
            before = times[t - 1] if t else 0.0
            span, growth = times[t] - before, _DOUBT_A_SECOND + _DOUBT_A_METRE * math.sqrt(vx * vx + vy * vy)
            doubt, urgency = _DOUBT + growth * times[t], math.exp(-before / _URGENCY)
            for k in range(count):
                from_x, from_y = (poses[0, t - 1, k], poses[1, t - 1, k]) if t else start[:2]
                dx, dy = x + vx * before - from_x, y + vy * before - from_y
                step_x, step_y = poses[0, t, k] - from_x, poses[1, t, k] - from_y
                ux, uy = vx * span - step_x, vy * span - step_y
                share = min(max(-(dx * ux + dy * uy) / (ux * ux + uy * uy + 1e-12), 0.0), 1.0)
                apart = math.sqrt((dx + share * ux) ** 2 + (dy + share * uy) ** 2)
                if apart < size + radius + 4 * doubt:
                    approach = max(step_x * dx + step_y * dy, 0.0) / (
                        span * math.sqrt(dx * dx + dy * dy) + 1e-9
                    )
                    chance = 1 / (1 + math.exp(1.7 * (apart - size - radius) / doubt))
                    worst[k] = max(worst[k], urgency * chance * (1 + _BLAME * approach))
        for k in range(count):
            totals[k] += worst[k]
    return totals
