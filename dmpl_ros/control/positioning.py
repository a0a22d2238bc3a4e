"""The ways of knowing where the odometry's frame lies in the model's."""

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.geometry import IDENTITY, Pose, as_pose, compose_pose, relative_pose
from dmpl_ros.localisation.localiser import Localiser
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings

# Arriving counts only if the position is this sure, and a scan matched within this many metres.
_SURE_AT_THE_END_M = 0.25
_UNMATCHED_AT_THE_END_M = 1.5
_AT_REST = 0.02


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

    def vouched_for(self, stop: Standstill) -> Standstill:
        """Give `stop`, or another in its place if it claims an arrival that the position cannot bear out."""
        return stop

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


class TaughtScans(Positioning):
    """By the model's keyframes, unless an outside localiser speaks or the robot has no lidar."""

    localises = True

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._localiser = Localiser(model)
        self._pose: Pose | None = None
        self._scanned = self._blind = False

    @property
    def description(self) -> str:
        if self._corrected or self._blind:
            return super().description
        return "It finds its position by the taught scans."

    def frame(self, observation: Observation) -> Pose:
        self._scanned |= observation.points is not None
        given, self._blind = super().frame(observation), not self._scanned
        if self._corrected or self._blind:
            return given
        localiser, was_found = self._localiser, self._pose is not None
        pose = self._pose = localiser.update(observation)
        if pose is None:
            raise Standstill(
                Status.LOST if was_found and localiser.lost else Status.NOT_LOCALISED, localiser.reason
            )
        if localiser.contradicted and max(map(abs, observation.twist)) < _AT_REST:
            raise Standstill(Status.NOT_LOCALISED, "The scan does not fit the last known position.")
        return compose_pose(pose, relative_pose(observation.pose, IDENTITY))

    def vouched_for(self, stop: Standstill) -> Standstill:
        localiser = self._localiser
        if stop.status is not Status.FINISHED or self._corrected or self._blind:
            return stop
        sure = localiser.uncertainty <= _SURE_AT_THE_END_M and localiser.unmatched <= _UNMATCHED_AT_THE_END_M
        if sure and not localiser.contradicted:
            return stop
        return Standstill(
            Status.LOST,
            "By its odometry the robot has arrived, but its scans do not confirm that. Check where it is, and"
            " let the route end where the lidar sees more.",
        )

    def carry_on(self, earlier: Positioning) -> None:
        if isinstance(earlier, TaughtScans):
            self._scanned = earlier._scanned
            old, new = earlier._localiser.keyframes.poses, self._localiser.keyframes.poses
            shared = min(len(old), len(new))
            # A correction or a branch adds keyframes and moves none, so the pose still holds.
            if earlier._pose and np.array_equal(old[:shared], new[:shared]):
                self._localiser.carry_on(earlier._localiser)
                self._pose = earlier._pose

    def lose_track(self) -> None:
        self._localiser.reset()
        self._pose = None

    def hint(self, pose: Pose) -> None:
        self._localiser.hint(pose)
        self._pose = None


def positioning_for(model: Model, settings: ControllerSettings) -> Positioning:
    """Choose the way. A route that was fitted anchored has no other place."""
    if (network := model.features.network) and "start" in (settings.anchor, model.frame):
        return Anchored(as_pose(network.branches[0].spine.poses[0]))
    return TaughtScans(model) if model.keyframes else Positioning()
