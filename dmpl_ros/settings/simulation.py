"""Settings of the built-in simulator's robot."""

from dataclasses import dataclass

from dmpl_ros.errors import SettingsError
from dmpl_ros.settings.schema import Settings, setting


@dataclass(frozen=True)
class RobotSettings(Settings):
    """A round robot with imperfect wheels, and its lidar."""

    wheels: str = setting("differential", "The kind of base.", choices=("differential", "omni", "ackermann"))
    axle_distance: float = setting(0.5, "An Ackermann base's wheelbase.", unit="m", low=0.05, high=10)
    steering_lock: float = setting(0.6, "Its largest steering angle.", unit="rad", low=0.05, high=1.5)
    steering_speed: float = setting(2.0, "How fast its steering turns.", unit="rad/s", low=0.05, high=100)
    speed_gain: float = setting(1.0, "The share of a commanded speed that the base reaches.", low=0.1, high=2)
    turn_gain: float = setting(1.0, "The share of a commanded turn rate that it reaches.", low=0.1, high=2)
    body_radius: float = setting(
        0.18, "Nearer than this to anything is a collision.", unit="m", low=0.01, high=10
    )
    wheel_lag: float = setting(
        0.12, "The time constant with which speed follows a command.", unit="s", low=0, high=5
    )
    wheel_slip: float = setting(
        0.04, "The standard deviation of the wheels' slowly varying gain.", low=0, high=0.5
    )
    command_delay: float = setting(0.0, "How long a command takes to arrive.", unit="s", low=0, high=5)
    message_loss: float = setting(
        0.0, "The share of commands and of observations that are lost.", low=0, high=0.9
    )
    deadband: float = setting(
        0.0,
        "The base ignores speeds below this, and turn rates below three times this.",
        unit="m/s",
        low=0,
        high=1,
    )
    random_drift: float = setting(
        1.0,
        "How much odometry drifts. At 1, distances and turns are about 1.4% off and the heading gains about "
        "0.003 rad a metre; half of that error stays with the robot, and half changes from run to run.",
        low=0,
        high=20,
    )
    serial_number: int = setting(
        0, "Picks the part of that drift that stays with the robot.", low=0, high=2**31
    )
    odometry_drift: float = setting(
        0.0,
        "A further, fixed error of odometry: a share of distance, and radians per metre.",
        low=0,
        high=0.5,
    )
    odometry_from_zero: bool = setting(
        False, "Whether odometry starts from zero, and not from the true pose."
    )
    beams: int = setting(360, "The lidar's beam count.", low=2, high=20_000)
    sweep: float = setting(
        6.283185307179586, "The angle that the lidar sweeps.", unit="rad", low=0.1, high=6.2832
    )
    max_range: float = setting(8.0, "The lidar's range.", unit="m", low=0.1, high=200)
    range_min: float = setting(0.0, "The lidar sees nothing nearer than this.", unit="m", low=0, high=10)
    scan_rate: float | None = setting(
        None,
        "How often it scans. Unset: 10 Hz on ROS topics, and otherwise at every step.",
        unit="Hz",
        low=0.1,
        high=100,
    )
    range_noise: float = setting(0.005, "The standard deviation of its ranges.", unit="m", low=0, high=1)
    scanner_mount: tuple[float, ...] = setting((0.0,) * 6, "The lidar's true x, y, z, roll, pitch and yaw.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.scanner_mount) != 6:
            raise SettingsError("scanner_mount must be x, y, z, roll, pitch and yaw")


# For judging the controller alone, on routes that have neither scans nor a localiser to correct drift.
NO_DRIFT = RobotSettings(random_drift=0.0)
