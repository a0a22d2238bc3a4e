"""The one class that a feature set extends."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features.network import Network
from dmpl_ros.geometry import Array, Pose
from dmpl_ros.observation import Observation
from dmpl_ros.settings.fitting import FitSettings

Features = TypeVar("Features", bound="FeatureSet")

USUAL_CENTRES = 512


class Amendment(NamedTuple):
    """How a new drive changes a feature set that holds a shape of its own, such as a route.

    Attributes:
        features: The changed feature set.
        states: (N, S) the drive's states under it.
        moved: (C, S) the old centres' states under it.
        kept: (C,) which old centres still hold.
        share: The weight that the drive gets, as a share of that of all old centres.
    """

    features: "FeatureSet"
    states: Array
    moved: Array
    kept: Array
    share: float


class FeatureSet(ABC):
    """Turns poses into the states that the reward is a density over.

    A subclass sets `name` and `floors` and writes `states`. Fitting and planning both call that
    one method, so what is learned and what is scored cannot differ.

    Attributes:
        name: What `--features` calls it.
        floors: The name of each state, with its least bandwidth in the state's own unit.
        actions: Which of v and w join the states in the density. With w come all ways of steering.
        action_floors: The least bandwidths of v and w, as shares of the speed range and the top turn rate.
        uses_frame: Whether the states depend on where the robot is, so that all poses must share a frame.
        needs_points: Whether `states` reads `Observation.points`.
        needs_vehicles: Whether `states` reads `Observation.vehicles`.
        positional: Whether the first two states are x and y, so that the reward has a fixed map.
        brakes_as_it_accelerates: Whether the vehicle is known to, so that its braking need not be shown.
        keeps_scans: Whether a model keeps keyframes of the taught scans, to localise by.
        mission: The name of the mission that drives on these features: see `control.missions.registry`.
        controller_defaults: Values for controller settings that the user leaves unset.
        network: The taught ground, for a feature set that keeps to it.
    """

    name: ClassVar[str]
    floors: ClassVar[Mapping[str, float]]
    actions: ClassVar[tuple[str, ...]] = ("v", "w")
    action_floors: ClassVar[tuple[float, float]] = (0.1, 0.4)
    uses_frame: ClassVar[bool] = True
    keeps_scans: ClassVar[bool] = False
    needs_points: ClassVar[bool] = False
    needs_vehicles: ClassVar[bool] = False
    positional: ClassVar[bool] = False
    brakes_as_it_accelerates: ClassVar[bool] = False
    mission: ClassVar[str] = "roam"
    controller_defaults: ClassVar[Mapping[str, Any]] = {}
    network: Network | None = None

    @abstractmethod
    def states(self, poses: Array, times: Array, observation: Observation) -> Array:
        """Predict the states at future poses from what is seen now.

        Args:
            poses: (3, T, K) x, y and yaw of K rollouts at T instants, in the frame of
                `observation.pose`.
            times: (T,) seconds after the observation.

        Returns:
            (S, T, K), one row for each entry of `floors`.
        """

    @classmethod
    def learn(
        cls: type[Features], demonstrations: Sequence[Demonstration], settings: FitSettings
    ) -> tuple[Features, list[Array]]:
        """Make the feature set, and the (N, S) states of each demonstration."""
        features = cls()
        return features, [features.demonstrated_states(each) for each in demonstrations]

    @classmethod
    def waits(cls, demonstration: Demonstration) -> Array:
        """Give (N,) the rows at rest that the states explain, such as a queue. No others are learned."""
        return np.zeros(len(demonstration.time), bool)

    def arrays(self) -> dict[str, Array]:
        """Give the numeric arrays to store in a model file."""
        return {}

    @classmethod
    def from_arrays(cls: type[Features], arrays: dict[str, Array]) -> Features:
        """Make the feature set again from its `arrays`."""
        return cls(**arrays)

    @property
    def place_poses(self) -> dict[str, Pose]:
        """The pose of each named place. Where a name was marked twice, the first counts."""
        poses: dict[str, Pose] = {}
        for each in self.network.places if self.network else ():
            poses.setdefault(each.name, each.pose)
        return poses

    def centre_count(self, bandwidth: Array) -> int:
        """Give the number of kernel centres to keep."""
        return USUAL_CENTRES

    def amended(self, drive: Demonstration, states: Array, replacing: bool) -> Amendment | None:
        """Take in a later drive, given the (C, S) `states` of the centres.

        None if only weights need change.
        """
        return None

    def for_run(self: Features) -> Features:
        """Give the features for one drive: a fresh copy, if `remember` keeps anything."""
        return self

    def remember(self, observation: Observation) -> None:  # noqa: B027
        """Note each observation of a drive, for states that depend on the way that the robot came."""

    def bandwidth(self, measured: Array) -> Array:
        """Give the (S,) bandwidths to use, from those that the demonstrations suggest."""
        return np.maximum(measured, list(self.floors.values()))

    def imagine(self, states: Array, actions: Array) -> tuple[Array, Array, Array]:
        """Give rows that follow from (N, S) `states` and (N, A) `actions` without having been driven.

        Returns:
            Their states, their actions, and how many demonstrated rows each is worth.
        """
        return states[:0], actions[:0], np.empty(0)

    def objection(self, observation: Observation) -> str:
        """Say why the states cannot be computed from this observation; empty if they can."""
        return ""

    def arrived(self, observation: Observation) -> bool:
        """Tell whether the drive is over."""
        return False

    def clear(self, poses: Array, times: Array, observation: Observation, footprint: Array) -> Array | None:
        """Give (T, K) whether a (P, 2) `footprint` is clear of hazards that no scan shows, if any."""
        return None

    def clear_to_stop(
        self, poses: Array, times: Array, observation: Observation, footprint: Array
    ) -> Array | None:
        """Give the same as `clear` for the poses of a robot that brakes as hard as it can."""
        return self.clear(poses, times, observation, footprint)

    def state(self, observation: Observation) -> Array:
        """Give the (S,) state that the robot is in."""
        pose = np.array(observation.pose, float).reshape(3, 1, 1)
        return self.states(pose, np.zeros(1), observation)[:, 0, 0]

    def demonstrated_states(self, demonstration: Demonstration) -> Array:
        """Give the (N, S) state at each row."""
        run, states = self.for_run(), []
        for observation in map(demonstration.observation, range(len(demonstration.time))):
            run.remember(observation)
            states.append(run.state(observation))
        return np.array(states)
