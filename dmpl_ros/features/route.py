"""Route features: where the robot is, which way it faces, and how far along it has come."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import binary_dilation

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import ModelError
from dmpl_ros.features import places as stored_places
from dmpl_ros.features.base import USUAL_CENTRES, Amendment, FeatureSet
from dmpl_ros.features.branch import PACES, Branch
from dmpl_ros.features.network import Network, lay_out
from dmpl_ros.features.rerouting import Change, corrected, extended
from dmpl_ros.features.spine import SPACING, Spine
from dmpl_ros.geometry import Array
from dmpl_ros.observation import Observation
from dmpl_ros.settings.fitting import FitSettings

PROGRESS = 4
_MOST_CENTRES = 400_000


class RouteFeatures(FeatureSet):
    """Position, heading and progress on a `Network`.

    Progress is a state like the others, so only demonstrations from the current pass count where
    a route meets itself.
    """

    name = "route"
    floors = {"x": 0.035, "y": 0.035, "cos_yaw": 0.16, "sin_yaw": 0.16, "progress": 0.15}
    mission = "route"
    keeps_scans = True
    positional = True
    controller_defaults = {"rollouts": 64}
    network: Network

    def __init__(self, network: Network) -> None:
        self.network = network

    @property
    def spine(self) -> Spine:
        """The line of the whole route."""
        return self.network.branches[0].spine

    @classmethod
    def learn(
        cls, demonstrations: Sequence[Demonstration], settings: FitSettings
    ) -> tuple["RouteFeatures", list[Array]]:
        """Lay the demonstrations out as a network."""
        network, progress = lay_out(demonstrations)
        return cls(network), [_states(a.pose, b) for a, b in zip(demonstrations, progress, strict=True)]

    @classmethod
    def waits(cls, demonstration: Demonstration) -> Array:
        """Keep the first and last row of each rest, so that a route ends where the robot came to rest."""
        return binary_dilation(demonstration.moving)

    def arrays(self) -> dict[str, Array]:
        """Give the branches end to end, and the places."""
        branches = self.network.branches
        columns = {
            name: np.concatenate([getattr(each, name) for each in branches]) for name in ("room", "one_way")
        }
        return columns | {
            "spine": self.network.stations[:, :3],
            "pace": np.concatenate([each.pace for each in branches]),
            "branches": np.array([len(each.room) for each in branches]),
            "places": stored_places.packed(self.network.places),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "RouteFeatures":
        """Undo `arrays`."""
        lengths, places = arrays["branches"], stored_places.unpacked(arrays["places"])
        widths = {"spine": (3,), "room": (2,), "pace": (PACES,), "one_way": ()}
        fitting = all(arrays[name].shape == (lengths.sum(), *width) for name, width in widths.items())
        if not (fitting and lengths.min() >= 2 and arrays["pace"].min() > 0):
            raise ModelError("the route's spine has the wrong shape")
        if not all(each.branch >= 0 and 0 <= each.station < lengths[each.branch] for each in places):
            raise ModelError("a place lies off the route")
        parts = [
            np.split(np.ascontiguousarray(arrays[name], float), lengths.cumsum()[:-1]) for name in widths
        ]
        branches = [Branch(Spine(a), b, c, d > 0) for a, b, c, d in zip(*parts, strict=True)]
        return cls(Network(tuple(branches), places))

    def bandwidth(self, measured: Array) -> Array:
        """Make the kernel round, so that it does not matter which way the frame's axes point.

        It is narrow in position and wide in heading, which lets the robot steer firmly back to the route.
        """
        position, heading = np.hypot(measured[0:4:2], measured[1:4:2]) / np.sqrt(2)
        narrow = min(position / 2, 0.06 + position / 5)
        return super().bandwidth(np.array([narrow] * 2 + [1.3 * heading] * 2 + [2 * position]))

    def centre_count(self, bandwidth: Array) -> int:
        """Give a long route enough centres for them to overlap."""
        return int(
            np.clip(2 * SPACING * len(self.network.stations) / bandwidth[0], USUAL_CENTRES, _MOST_CENTRES)
        )

    def states(self, poses: Array, times: Array, observation: Observation) -> Array:
        """Take the progress of the nearest pass. A controller knows which pass it is on, and takes that."""
        flat = poses.reshape(3, -1).T
        return _states(flat, self.network.progress[self.network.nearest(flat)]).T.reshape(
            -1, *poses.shape[1:]
        )

    def imagine(self, states: Array, actions: Array) -> tuple[Array, Array, Array]:
        """Fill in the stations that no row fell on: in a dropout, or between the rows of a fast drive."""
        order, progress = states[:, PROGRESS].argsort(), self.network.progress
        known = states[order, PROGRESS]
        unseen = np.zeros(len(progress), bool)
        unseen[slice(*np.searchsorted(progress, known[[0, -1]]))] = True
        unseen[np.searchsorted(progress, known - SPACING / 2).clip(max=len(progress) - 1)] = False
        between = np.column_stack([np.interp(progress[unseen], known, each) for each in actions[order].T])
        return _states(self.network.stations[unseen], progress[unseen]), between, np.ones(unseen.sum())

    def amended(self, drive: Demonstration, states: Array, replacing: bool) -> Amendment:
        """Put `drive` in place of the stretch that it went round, or add it as a branch."""
        change: Change = (corrected if replacing else extended)(self.network, drive)
        (first, last), moved = change.replaced, states.copy()
        moved[states[:, PROGRESS] > last, PROGRESS] += change.shift
        kept = (states[:, PROGRESS] < first) | (states[:, PROGRESS] > last)
        # As heavy per metre as the rest, or the robot would shy away from entering it.
        share = np.ptp(change.progress) / (SPACING * len(self.network.stations))
        return Amendment(
            RouteFeatures(change.network), _states(drive.pose, change.progress), moved, kept, share
        )


def _states(poses: Array, progress: Array) -> Array:
    return np.column_stack([poses[:, :2], np.cos(poses[:, 2]), np.sin(poses[:, 2]), progress])
