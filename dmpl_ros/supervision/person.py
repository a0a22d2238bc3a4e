"""Everything that a person can say through a teleop, on any of the topics that reach the robot."""

from enum import Enum

from dmpl_ros.supervision.teleop import Teleop

STOP_KEY = "Stopped by the teleop's stop key. Call start to go on."
STREAM_ENDED = "The teleop's zeros have ended, as when a held stop key is let go. Call start to go on."
ZEROS_ON_CMD_VEL = (
    "Another node keeps sending zeros on cmd_vel, which would make the robot stutter. Run it with"
    " `--ros-args -r cmd_vel:=cmd_vel_teleop`, or close it, and then call start."
)


class Wiring(Enum):
    """How a person's commands get to the base."""

    RELAYED = "the controller passes them on"
    MULTIPLEXED = "a multiplexer passes them on"
    DIRECT = "they are published on the base's own topic"


class Person(dict[Wiring, Teleop]):
    """One teleop for each wiring."""

    def __init__(self) -> None:
        super().__init__({wiring: Teleop() for wiring in Wiring})

    def objection(self, now: float) -> str:
        """Say why the robot may not start now; empty if it may."""
        if any(teleop.is_held(now) for teleop in self.values()):
            return (
                "A person is commanding the robot. Let go of the stick or press the stop key, then try again."
            )
        return ZEROS_ON_CMD_VEL if self[Wiring.DIRECT].is_idling(now) else ""

    def may_be_pressing_stop(self, now: float) -> bool:
        """Tell whether zeros are coming that have not yet shown themselves to be an idle stream."""
        return any(teleop.is_speaking(now) and not teleop.is_idling(now) for teleop in self.values())

    def has_released_stop(self, now: float) -> bool:
        """Tell whether zeros that were taken for an idle stream have ended."""
        return any(teleop.ended_on_excused_zero(now) for teleop in self.values())

    def forget_zeros(self) -> None:
        """Let only the zeros that come from now on count."""
        for teleop in self.values():
            teleop.excuse_zero(False)
