"""Settings of the ROS nodes, and which groups of settings each node takes."""

from dataclasses import dataclass

from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.settings.gazebo import BridgeSettings
from dmpl_ros.settings.recording import InputSettings, RecorderSettings
from dmpl_ros.settings.schema import Settings, setting
from dmpl_ros.settings.simulation import RobotSettings

# The exit status of a node that was given settings or a file that it cannot work with.
REFUSED = 2
# A base may listen best effort, so zero is repeated this often before a node goes silent.
STOP_REPEATS = 6
# A watchdog says every 0.1 s that it is ready. After this many seconds without that, it counts as dead.
WATCHDOG_SILENCE = 0.5


@dataclass(frozen=True)
class FileSettings(Settings):
    """Parameter files that every node reads itself, so that they apply under any namespace."""

    robot_file: str = setting("", "A parameter file that describes the robot.")
    params_file: str = setting("", "A parameter file that overrides `robot_file`. Parameters override both.")


@dataclass(frozen=True)
class TopicSettings(Settings):
    """The robot's topics. Launch files and `dmpl doctor` turn these into remappings."""

    odom: str = setting("odom", "The robot's Odometry.")
    scan: str = setting("scan", "Its lidar's LaserScan or PointCloud2.")
    cmd_vel: str = setting("cmd_vel", "The commands that its base, or its multiplexer, takes.")
    cmd_vel_teleop: str = setting("cmd_vel_teleop", "A person's commands, which are passed on to `cmd_vel`.")
    pose: str = setting("pose", "A localiser's pose, such as `amcl_pose`.")
    vehicles: str = setting("vehicles", "Other cars as a MarkerArray, for lane models.")
    joy: str = setting("joy", "The joystick whose buttons work the recorder.")


@dataclass(frozen=True)
class StampSettings(Settings):
    """Whether the robot's clock agrees with this computer's."""

    trust_stamps: bool = setting(
        True,
        "Turn this off if the robot's clock cannot be synchronised. Messages then count as new when they"
        " arrive, and commands carry a stamp of zero, which a base takes as its own present time.",
    )


@dataclass(frozen=True)
class CommandSettings(StampSettings):
    """How commands are sent to the base."""

    cmd_vel_type: str = setting(
        "auto",
        "The message type of `cmd_vel`. With `auto` it is the type that the base subscribes with.",
        choices=("auto", "twist", "twist_stamped", "ackermann_stamped"),
    )
    wheelbase: float | None = setting(
        None,
        "The distance between the axles of a base that takes a steering angle. Unset: as in the model.",
        unit="m",
        low=0.05,
        high=10,
    )
    passive_listeners: str = setting(
        "controller_node, recorder_node, rosbag2_recorder",
        "The names of nodes that listen to `cmd_vel` but drive no base, with commas between them.",
    )


@dataclass(frozen=True)
class SupervisorSettings(InputSettings, StampSettings):
    """When the controller node drives, and what it asks of its inputs."""

    autostart: bool = setting(False, "Drive as soon as all is ready, without a call of the start service.")
    require_watchdog: bool = setting(
        False,
        "Drive only while a watchdog is ready to stop the base. The launch files that start one set this.",
    )
    speed_limit: float | None = setting(
        None,
        "A further speed limit, which can be changed while the robot drives. Zero lifts it.",
        unit="m/s",
        low=0,
        high=100,
    )
    rate: float = setting(20.0, "Control steps per second.", unit="Hz", low=5, high=50)
    odom_timeout: float = setting(
        0.45, "Stop when odometry has been silent this long.", unit="s", low=0.05, high=2
    )
    scan_timeout: float = setting(
        0.45,
        "Stop when the scan, or a lane model's `vehicles`, has been silent this long.",
        unit="s",
        low=0.05,
        high=2,
    )
    localiser_timeout: float = setting(
        2.0,
        "Stop when an outside localiser has sent no pose for this long and the robot has driven 1 m since.",
        unit="s",
        low=0.1,
        high=600,
    )
    max_delay: float = setting(
        0.6,
        "A message whose stamp is further than this from ROS time does not count.",
        unit="s",
        low=0.01,
        high=5,
    )
    odom_frame: str = setting(
        "odom", "For a robot that sends no Odometry: the frame in which `/tf` gives the pose of `base_frame`."
    )
    require_scan: bool | None = setting(
        None,
        "Stand still while there is no usable scan. If this is unset, a scan is required when the"
        " demonstrations had one, or once one has arrived.",
    )


@dataclass(frozen=True)
class WatchdogSettings(Settings):
    """When the watchdog steps in."""

    watchdog_timeout: float = setting(
        0.4, "Send zero when the controller has been silent this long.", unit="s", low=0.25, high=5
    )


@dataclass(frozen=True)
class ServerSettings(Settings):
    """What the reward server hosts."""

    model: str = setting("", "The model file.")


@dataclass(frozen=True)
class SimulatorSettings(Settings):
    """The simulator node's world, its scripted person and its topics."""

    world: str = setting(
        "route",
        "A furnished building with a route to teach (building), a room with one (route, winding, loop, eight,"
        " twice, corners, reversing), a lidar world"
        " (corridor, clutter, hall, doorways, moving, post, or a map's YAML file), or a road (track_parked,"
        " track_wide, track_traffic).",
    )
    seed: int = setting(0, "Picks the world of that kind, and the noise.", low=0, high=2**31)
    next_day: bool = setting(
        False, "In the building, move a box and switch the robot on further along the route."
    )
    lessons: int = setting(
        0, "Drive this many scripted demonstrations for a running recorder, and then end.", low=0, high=1000
    )
    driver: str = setting(
        "",
        "The scripted driver: joystick or keyboard on a route; keep_clear, keep_right or slow_in_gaps in a"
        " lidar world; safe, speedy or tailgating on a road. Unset: the first of these.",
    )
    teaching_speed: float = setting(
        0.45, "The scripted driver's speed on a route.", unit="m/s", low=0.05, high=1.5
    )
    stamped: bool = setting(False, "Take and give commands as TwistStamped instead of Twist.")
    odom_rate: float = setting(20.0, "Odometry messages per second.", unit="Hz", low=1, high=500)
    real_time_factor: float = setting(1.0, "With `use_sim_time`, how fast that time runs.", low=0.05, high=20)


# One file can serve a whole launch, because a node passes over the settings of the others.
NODE_SETTINGS: dict[str, tuple[type[Settings], ...]] = {
    "recorder_node": (RecorderSettings,),
    "reward_server_node": (ServerSettings,),
    "controller_node": (SupervisorSettings, CommandSettings, ControllerSettings),
    "watchdog_node": (WatchdogSettings, CommandSettings),
    "simulator_node": (SimulatorSettings, RobotSettings),
    "gazebo_bridge_node": (BridgeSettings,),
}
