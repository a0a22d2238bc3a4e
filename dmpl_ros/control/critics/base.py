"""The class that a critic extends, and the rollouts that it is shown."""

from typing import NamedTuple

from dmpl_ros.control.situation import Situation
from dmpl_ros.geometry import Array


class Rollouts(NamedTuple):
    """K candidates of T steps: their (A, T, K) actions, and their (3, T, K) poses at (T,) times."""

    actions: Array
    poses: Array
    times: Array


class Critic:
    """Judges rollouts. A subclass writes whichever of these methods it has an opinion on."""

    def add_scores(self, now: Situation, rollouts: Rollouts, scores: Array) -> None:
        """Add to the (T, K) `scores` of the rollouts' steps, in nats."""

    def clear(self, now: Situation, rollouts: Rollouts) -> Array | None:
        """Give (K,) which rollouts may be driven; None if all may."""
        return None

    def allows_stop(self, now: Situation, paths: Array, times: Array) -> bool:
        """Tell whether the robot may brake along the (3, T, K) `paths` of `MotionModel.stopping_paths`."""
        return True
