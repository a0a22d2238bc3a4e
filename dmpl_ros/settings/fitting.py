"""Settings of a fit. None is needed: everything else comes from the demonstrations."""

from dataclasses import dataclass

from dmpl_ros.settings.schema import Settings, setting


@dataclass(frozen=True)
class FitSettings(Settings):
    """What to learn, and in which form."""

    features: str = setting(
        "route", "What to learn from: route, goal, lidar, lane or an installed feature set."
    )
    reward: str = setting("kde", "The form of the reward.", choices=("kde", "kdmrl"))
    centres: int | None = setting(
        None, "Kernel centres to keep. Unset: 512, or more on long routes.", low=1, high=1_000_000
    )
    road: str = setting("", "For lane features: the road's YAML file, or parked, wide or traffic.")
    kdmrl_lambda: float = setting(1.0, "KDMRL's weight on the reward's kernel norm.", low=1e-6, high=1e6)
    kdmrl_beta: float = setting(0.1, "KDMRL's weight on the size of its coefficients.", low=0.0, high=1e6)
    leverage: float | None = setting(
        None,
        "KDMRL's delta: the lower, the more an episode's last rows count. Unset: all alike.",
        low=0.0,
        high=1.0,
    )
