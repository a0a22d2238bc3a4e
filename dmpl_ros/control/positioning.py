"""The ways of knowing where the odometry's frame lies in the model's."""

from dmpl_ros.geometry import IDENTITY, Pose, as_pose, compose_pose, relative_pose
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings


class Positioning:
    """By odometry alone, or by an outside localiser whenever an observation brings its `correction`.

    Attributes:
        anchored: Whether the route is laid from where a run began.
        localises: Whether the taught scans are used.
    """

    anchored = localises = False

    def __init__(self) -> None:
        self._corrected = False

    @property
    def description(self) -> str:
        """How the robot finds its position, in a sentence."""
        if self._corrected:
            return "It takes its position from the outside localiser."
        return "It takes its position from wheel odometry alone, which drifts."

    def frame(self, observation: Observation) -> Pose:
        """Give the pose of the odometry's frame in the model's, or raise `Standstill` if that is unknown."""
        self._corrected = observation.correction is not None
        return as_pose(observation.correction) if observation.correction is not None else IDENTITY

    def carry_on(self, earlier: "Positioning") -> None:
        """Take over what was known while another model was driven."""

    def new_run(self) -> None:
        """Note that the next run begins from the beginning."""

    def lose_track(self) -> None:
        """Note that odometry has jumped."""

    def hint(self, pose: Pose) -> None:
        """Take a person's word for roughly where the robot is, in the model's frame."""


class Anchored(Positioning):
    """The route's `first` pose is laid where the robot stands when a run begins."""

    anchored = True

    def __init__(self, first: Pose) -> None:
        super().__init__()
        self._first = first
        self.began_at: Pose | None = None

    @property
    def description(self) -> str:
        return f"The route is laid from where the run began. {super().description}"

    def frame(self, observation: Observation) -> Pose:
        corrected = super().frame(observation)
        self.began_at = self.began_at or compose_pose(corrected, observation.pose)
        return compose_pose(self._first, relative_pose(self.began_at, corrected))

    def carry_on(self, earlier: Positioning) -> None:
        self.began_at = earlier.began_at if isinstance(earlier, Anchored) else None

    def new_run(self) -> None:
        self.began_at = None


def positioning_for(model: Model, settings: ControllerSettings) -> Positioning:
    """Choose the way. A route that was fitted anchored has no other place."""
    if (network := model.features.network) and "start" in (settings.anchor, model.frame):
        return Anchored(as_pose(network.branches[0].spine.poses[0]))
    return Positioning()
