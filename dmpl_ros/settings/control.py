"""Settings of the controller. A feature set may bring defaults of its own."""

from dataclasses import dataclass

from dmpl_ros.errors import SettingsError
from dmpl_ros.settings.schema import Settings, setting

_MAX_STEPS = 200


@dataclass(frozen=True)
class ControllerSettings(Settings):
    """How to plan, what the robot is like, and when to stop."""

    laps: int = setting(1, "How many times to drive a closed route.", low=1, high=1_000_000)
    anchor: str = setting(
        "none",
        "`start` lays the route from where the robot stands when a run begins.",
        choices=("none", "start"),
    )
    max_route_distance: float = setting(
        1.0,
        "Refuse to start, or stop, this far from the demonstrated route. A goal model keeps this near to a"
        " path that it is given.",
        unit="m",
        low=0.05,
        high=100,
    )
    leeway: float = setting(
        0.1,
        "How far beyond the demonstrated paths a way round an obstacle may lie.",
        unit="m",
        low=0,
        high=10,
    )
    patience: float = setting(
        6.0, "Stop after driving this long without progress.", unit="s", low=0.5, high=1e6
    )
    reroute_after: float = setting(
        5.0,
        "On an errand, look for another way after being blocked for this long.",
        unit="s",
        low=0,
        high=1e6,
    )
    min_familiarity: float = setting(
        0.001,
        "Stop where the state is less familiar than this. Route models use the distance instead.",
        low=0,
        high=1,
    )

    max_speed: float | None = setting(
        None, "The highest speed. Unset: as demonstrated.", unit="m/s", low=0.01, high=100
    )
    max_reverse_speed: float | None = setting(
        None, "The highest speed in reverse. Unset: as demonstrated.", unit="m/s", low=0, high=100
    )
    max_sideways_speed: float | None = setting(
        None,
        "The highest sideways speed of an omnidirectional base. Unset: as demonstrated.",
        unit="m/s",
        low=0,
        high=100,
    )
    max_steering_angle: float | None = setting(
        None,
        "The largest steering angle of an Ackermann base. Unset: as demonstrated.",
        unit="rad",
        low=0.01,
        high=1.5,
    )
    max_steering_rate: float | None = setting(
        None, "How fast its steering may turn. Unset: as demonstrated.", unit="rad/s", low=0.01, high=100
    )
    max_turn_rate: float | None = setting(
        None, "The highest turn rate. Unset: as demonstrated.", unit="rad/s", low=0.01, high=20
    )
    max_acceleration: float | None = setting(
        None,
        "How quickly the speed may change. Stopping distances assume no more. Unset: as demonstrated.",
        unit="m/s^2",
        low=0.01,
        high=1e3,
    )
    braking: float | None = setting(
        None,
        "How hard the base brakes, for stopping distances. Unset: as the demonstrations showed.",
        unit="m/s^2",
        low=0.01,
        high=1e3,
    )
    max_turn_acceleration: float | None = setting(
        None,
        "How quickly the turn rate may change. Unset: as demonstrated.",
        unit="rad/s^2",
        low=0.01,
        high=1e3,
    )
    demonstrated_limits: bool = setting(
        True,
        "Keep turning and acceleration within what was demonstrated, as well as within the limits above.",
    )
    min_turning_radius: float = setting(
        0.0, "For car-like robots; 0 is a robot that turns on the spot.", unit="m", low=0, high=100
    )
    latency: float | None = setting(
        None,
        "From sending a command to the robot following it. Unset: measured while driving.",
        unit="s",
        low=0,
        high=1,
    )
    steering_bias: float | None = setting(
        None,
        "How much the robot turns left without being told to. Unset: measured while driving.",
        unit="rad/m",
        low=-1,
        high=1,
    )

    check_obstacles: bool = setting(True, "Keep the footprint clear of the scan and of other cars.")
    footprint_radius: float = setting(
        0.22, "The robot as a circle, unless `footprint` is set.", unit="m", low=0.01, high=10
    )
    footprint: tuple[float, ...] = setting(
        (),
        "The robot's outline in its base frame, as x1, y1, x2, y2, ... Its convex hull is used.",
        unit="m",
        low=-20,
        high=20,
    )
    self_filter: tuple[float, ...] = setting(
        (),
        "An outline, as x1, y1, x2, y2, ..., inside which lidar returns are the robot itself and are"
        " ignored.",
        unit="m",
        low=-5,
        high=5,
    )
    margin: float = setting(
        0.05, "The gap to keep between the footprint and obstacles.", unit="m", low=0, high=5
    )

    rollouts: int = setting(128, "Candidate plans per step.", low=1, high=20_000)
    horizon: float = setting(2.0, "How far ahead each candidate looks.", unit="s", low=0.05, high=20)
    step: float = setting(0.2, "The time between a candidate's poses.", unit="s", low=0.01, high=1)
    discount: float = setting(0.95, "The weight of each pose relative to the one before.", low=0.01, high=1)
    state_factor: float = setting(
        0.5,
        "The score is log p(s, a) - state_factor * log p(s). Higher seeks familiar states less.",
        low=0,
        high=1,
    )
    idle_cost: float = setting(
        2.0,
        "A penalty on rollouts that stand still, so that the robot does not dawdle.",
        unit="nats",
        low=0,
        high=100,
    )
    update: str = setting(
        "softmax",
        "Follow the softmax average of the candidates (MPPI), or the best one.",
        choices=("softmax", "best"),
    )
    temperature: float = setting(
        0.1, "Of the softmax, on the mean discounted score.", unit="nats", low=1e-4, high=100
    )
    random_share: float = setting(0.2, "The share of candidates that steer at random.", low=0, high=1)
    random_hold: float = setting(2.0, "How long those hold each random action.", unit="s", low=0.01, high=20)
    random_speed: bool = setting(
        True, "Whether those draw their speed too. If not, each is tried at every speed that was taught."
    )
    snippet_share: float = setting(
        0.2,
        "The share that replays what the teacher did in the nearest states. The rest vary the last plan.",
        low=0,
        high=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, outline in (("footprint", self.footprint), ("self_filter", self.self_filter)):
            if outline and (len(outline) % 2 or len(outline) < 6):
                raise SettingsError(f"{name} must list x and y of three or more corners")
        if not 1 <= self.steps <= _MAX_STEPS:
            raise SettingsError(
                f"horizon must be 1 to {_MAX_STEPS} times step, not {self.horizon / self.step:g}"
            )

    @property
    def steps(self) -> int:
        """The number of poses in a candidate."""
        return round(self.horizon / self.step)
