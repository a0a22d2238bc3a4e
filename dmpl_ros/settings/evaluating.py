"""Settings of `dmpl evaluate` and `dmpl report`."""

from dataclasses import dataclass

from dmpl_ros.settings.schema import Settings, setting


@dataclass(frozen=True)
class EvaluateSettings(Settings):
    """How a model is tried, and what it has to reach."""

    runs: int | None = setting(
        None,
        "Simulated runs. Unset: 20, or as many as make half an hour of a long route.",
        low=1,
        high=10_000,
    )
    seed: int = setting(1000, "The first run's seed, which picks its world and noise.", low=0, high=2**31)
    worlds: str = setting(
        "corridor,clutter",
        "For lidar and goal models, with commas between: corridor, clutter, hall, doorways, moving, post, or"
        " a map's YAML file.",
    )
    params_file: str = setting("", "A parameter file with settings for the controller.")
    max_error: float | None = setting(
        None,
        "The mean distance from a route that counts as repeating it. Unset: 0.03 for one lesson and 0.1 for"
        " several, and more above 2 m/s.",
        unit="m",
        low=0,
    )
    give_pose: bool = setting(
        False, "Tell the robot roughly where it starts, as RViz's 2D Pose Estimate does."
    )
    min_success: float = setting(0.95, "The share of runs that must succeed.", low=0, high=1)
    min_agreement: float = setting(
        0.7, "The share of a replay in which the controller must command what the person did.", low=0, high=1
    )
    max_unfamiliar: float = setting(0.1, "The share of a replay that may be unfamiliar.", low=0, high=1)
