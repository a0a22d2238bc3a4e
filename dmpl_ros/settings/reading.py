"""Settings for reading recordings. None is needed unless a recording is ambiguous or incomplete."""

from dataclasses import dataclass

from dmpl_ros.errors import SettingsError
from dmpl_ros.settings.schema import Settings, setting

UNUSED = "none"


@dataclass(frozen=True)
class MountSettings(Settings):
    """Where the lidar sits, if the transforms do not say, and which heights of a point cloud count."""

    lidar_mount: tuple[float, ...] = setting(
        (), "The lidar's x, y, z, roll, pitch and yaw on the base. Unset: from the transforms.", unit="m, rad"
    )
    min_height: float = setting(
        0.05,
        "Points of a cloud below this height in the base frame are the floor. It rises by 2.5 cm for each"
        " metre from the lidar, to allow for a base that pitches.",
        unit="m",
    )
    max_height: float = setting(
        1.5,
        "The robot passes under points of a cloud that are above this height in the base frame.",
        unit="m",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.lidar_mount) not in (0, 6):
            raise SettingsError("lidar_mount needs six numbers: x, y, z, roll, pitch, yaw")
        if self.min_height >= self.max_height:
            raise SettingsError("min_height must be below max_height")


@dataclass(frozen=True)
class ReadSettings(MountSettings):
    """Which topics to read, and how to lay episodes over each other."""

    pose_topic: str = setting("", "The robot's odometry or pose. Unset: found by type and content.")
    command_topic: str = setting("", "The teacher's commands, or `none`. Unset: those that match the motion.")
    scan_topic: str = setting(
        "", "The LaserScan or PointCloud2 topics, with commas between them, or `none`. Unset: every lidar."
    )
    localiser_topic: str = setting(
        "", "A localiser's pose that corrects the odometry, or `none`. Unset: a topic named `pose`."
    )
    vehicles_topic: str = setting("", "Other cars as a MarkerArray. Unset: a topic named `vehicles`.")
    motion: str = setting(
        "auto",
        "The kind of base. `auto` tells it from the drives.",
        choices=("auto", "differential", "omni", "ackermann"),
    )
    anchor: str = setting(
        "none", "`start` lays all episodes over each other by their first poses.", choices=("none", "start")
    )
    skip_episodes: tuple[float, ...] = setting((), "Episodes to leave out, as `dmpl inspect` numbers them.")
