"""Settings of the recorder, and of the inputs that it shares with the controller."""

from dataclasses import dataclass

from dmpl_ros.settings.reading import MountSettings
from dmpl_ros.settings.schema import setting


def listed(names: str) -> list[str]:
    """Split a setting that holds names with commas between them."""
    return names.replace(",", " ").split()


@dataclass(frozen=True)
class InputSettings(MountSettings):
    """The inputs that only some robots have."""

    other_scans: str = setting(
        "", "The LaserScan or PointCloud2 topics of lidars other than `scan`, with commas between them."
    )
    multiplexed_teleop: str = setting(
        "",
        "A topic with a person's commands that a multiplexer, such as twist_mux, takes to the base. They"
        " take over, but are not passed on. It may be `cmd_vel_teleop`.",
    )
    base_frame: str = setting("base_link", "The robot's own frame, unless its Odometry names one.")

    @property
    def scan_topics(self) -> list[str]:
        """The topic of each lidar, `scan` first."""
        return list(dict.fromkeys(["scan", *listed(self.other_scans)]))


@dataclass(frozen=True)
class RecorderSettings(InputSettings):
    """Where episodes go, and what begins and ends them."""

    directory: str = setting("demos", "The folder that gets one bag for each episode.")
    record_on_start: bool = setting(False, "Begin an episode without waiting for the start service.")
    corrections: bool = setting(True, "Record each takeover from the controller as a correction.")
    start_button: int | None = setting(None, "The button on `joy` that begins an episode.", low=0, high=255)
    stop_button: int | None = setting(
        None, "The button that ends it. It may be the same as `start_button`.", low=0, high=255
    )
    discard_button: int | None = setting(
        None, "The button that sets the open or last episode aside.", low=0, high=255
    )
    mark_button: int | None = setting(
        None, "The button that marks the robot's place, under a numbered name.", low=0, high=255
    )
