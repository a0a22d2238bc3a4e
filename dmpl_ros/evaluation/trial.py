"""The record of one simulated run."""

from dataclasses import dataclass

from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.geometry import Array
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.track import Scene
from dmpl_ros.sim.world import World

SUCCESS, COLLISION = "success", "collision"


@dataclass(frozen=True, eq=False)
class Trial:
    """One simulated run.

    Attributes:
        place: The name of the route, world or road.
        drive: The true motion.
        outcome: `SUCCESS`, `COLLISION`, the status that the controller stopped with, or another failure.
        error: The mean metres from the demonstrated route, or from a lane's middle.
        where: On a route, the (x, y) at which it went wrong.
        detail: By how much it went wrong, in words.
    """

    place: str
    seed: int
    drive: Demonstration
    outcome: str
    error: float | None = None
    world: World | Scene | None = None
    where: Array | None = None
    detail: str = ""


def outcome_of(run: Run, fine: bool) -> str:
    """Name how a run ended. It is a success if it is `fine` and touched nothing."""
    if run.collided or fine:
        return COLLISION if run.collided else SUCCESS
    return "out_of_time" if run.status is Status.DRIVING else str(run.status)
