"""Telling what a person means from the commands that their teleop sends."""

import math

from dmpl_ros.demonstration import IDLE_SPEED, IDLE_TURN_RATE
from dmpl_ros.geometry import Twist

# Messages closer together than this belong to one burst. A long burst is a joystick or an idle
# source that repeats itself; a short one is a key press.
BURST_GAP = 0.25
KEY_PRESSES = 3
QUIET_BEFORE_STOP_KEY = 2.0
LOST_STREAM = 0.45


def moves(command: Twist) -> bool:
    """Tell a deliberate command from a stick at rest."""
    return abs(command[0]) > IDLE_SPEED or abs(command[1]) > IDLE_TURN_RATE


class Teleop:
    """The rhythm of the teleop topic, on the steady clock."""

    def __init__(self) -> None:
        self._last = -math.inf
        self._burst = 0
        self._lone_zeros = False

    def hear(self, command: Twist, now: float) -> None:
        """Note one message."""
        gap, self._last = now - self._last, now
        self._burst = self._burst + 1 if gap < BURST_GAP else 1
        begun = self._lone_zeros or gap > QUIET_BEFORE_STOP_KEY
        self._lone_zeros = begun and not moves(command) and self._burst <= KEY_PRESSES

    def stop_key_pressed(self, now: float) -> bool:
        """Tell, once, that a few zeros came out of silence and no more followed."""
        pressed = self._lone_zeros and now - self._last >= BURST_GAP
        self._lone_zeros &= not pressed
        return pressed

    def lost(self, now: float) -> bool:
        """Tell whether a source that was repeating its command has gone away."""
        return self._burst > KEY_PRESSES and now - self._last > LOST_STREAM
