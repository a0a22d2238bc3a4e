"""Where the robot will be when the next command takes effect."""

import math

import numpy as np

from dmpl_ros.compiled import along_arc, compiled, inlined, wrapped
from dmpl_ros.geometry import Array, Velocity
from dmpl_ros.observation import Observation

_CANDIDATES = np.arange(0.0, 0.61, 0.05)
_FIRST_GUESS = 0.1
_MEMORY_S = 20.0
_HISTORY = 256
_BIAS_MEMORY_S = 0.7
_MOST_BIAS = 0.2


class LatencyCompensator:
    """Replays the commands that are still on their way.

    Unless it is given, the latency is the delay at which past commands best explain the motion
    that odometry reported. That takes in the network, the base and the wheels' own lag. Whatever
    turning the delayed commands leave unexplained is put down to a steering bias, as from unequal wheels.
    """

    def __init__(self, latency: float | None, guess: float | None) -> None:
        self._candidates = _CANDIDATES if latency is None else np.array([latency])
        self._misfit = 1e-4 * np.abs(self._candidates - (_FIRST_GUESS if guess is None else guess))
        self._measured = np.full(4, np.nan)
        self._sent = np.zeros((_HISTORY, 4))
        self._bias = np.zeros(1)
        self._count = 0

    @property
    def steering_bias(self) -> float:
        """How much the robot has lately turned without being told to, in radians per metre."""
        return self._bias.item()

    @property
    def latency(self) -> float:
        """The current estimate, in seconds."""
        return float(self._candidates[self._misfit.argmin()])

    def record(self, time: float, command: Velocity) -> None:
        """Note a command that was sent."""
        self._sent[self._count % _HISTORY] = time, *command
        self._count += 1

    def forget_commands(self) -> None:
        """Start again from rest, keeping the estimate."""
        self._count = 0
        self._measured[:] = np.nan

    def predict(self, observation: Observation) -> tuple[float, float, float]:
        """Give the motion to come before a new command acts, as a pose relative to the observed one."""
        now, age = observation.time, observation.age
        return _predict(
            self._sent,
            self._count,
            self._candidates,
            self._misfit,
            self._measured,
            self._bias,
            now,
            age,
            *observation.pose,
        )


@compiled
def _commanded(sent: Array, count: int, begin: float, end: float) -> tuple[float, float, float]:
    """Give the motion forwards, left and round that was commanded between two times."""
    distance = left = turn = 0.0
    for i in range(count - 1, max(count - _HISTORY, 0) - 1, -1):
        row = i % _HISTORY
        time, vx, vy, w = sent[row, 0], sent[row, 1], sent[row, 2], sent[row, 3]
        if time < end:
            held = end - max(time, begin)
            distance, left, turn, end = distance + vx * held, left + vy * held, turn + w * held, time
            if time <= begin:
                break
    return distance, left, turn


@inlined
def _least(values: Array) -> int:
    best = 0
    for i in range(len(values)):
        best = i if values[i] < values[best] else best
    return best


@compiled
def _predict(
    sent: Array,
    count: int,
    candidates: Array,
    misfit: Array,
    measured: Array,
    bias: Array,
    now: float,
    age: float,
    x: float,
    y: float,
    yaw: float,
) -> tuple[float, float, float]:
    stamp = now - age
    interval = stamp - measured[0]
    # Shorter intervals show more noise than motion.
    if not interval < 0.095:
        if interval < 1.0:
            turned = wrapped(yaw - measured[3])
            heading = measured[3] + turned / 2
            moved = (x - measured[1]) * math.cos(heading) + (y - measured[2]) * math.sin(heading)
            aside = (y - measured[2]) * math.cos(heading) - (x - measured[1]) * math.sin(heading)
            for i in range(len(candidates)):
                distance, left, turn = _commanded(
                    sent, count, measured[0] - candidates[i], stamp - candidates[i]
                )
                error = (moved - distance) ** 2 + (aside - left) ** 2 + 0.25 * (turned - turn) ** 2
                misfit[i] = misfit[i] * (1 - interval / _MEMORY_S) + error / interval
            delay = candidates[_least(misfit)]
            distance, left, turn = _commanded(sent, count, measured[0] - delay, stamp - delay)
            # The small speed added here keeps a robot that is nearly at rest from teaching much.
            change = (turned - turn - bias[0] * distance) * moved / (distance**2 + (0.15 * interval) ** 2)
            bias[0] = min(
                max(bias[0] + change * min(interval / _BIAS_MEMORY_S, 1.0), -_MOST_BIAS), _MOST_BIAS
            )
        measured[0], measured[1], measured[2], measured[3] = stamp, x, y, yaw
    distance, left, turn = _commanded(sent, count, stamp - candidates[_least(misfit)], now)
    return along_arc(0.0, 0.0, 0.0, distance, left, turn + bias[0] * distance)
