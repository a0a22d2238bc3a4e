"""The discrete MDP of the training road, on which MaxEnt and GPIRL are fitted."""

from collections.abc import Sequence

import numpy as np

from dmpl_ros.compiled import along_arc
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.features.lane import MAX_GAP, LaneFeatures
from dmpl_ros.features.road import ROADS
from dmpl_ros.geometry import Array, compose

STEP = 0.3
DISCOUNT = 0.7
FEATURE_SCALE = np.array([6.0, 2 * np.pi, MAX_GAP, MAX_GAP, MAX_GAP, 20.0])  # SI units to the paper's.

# Six cells cannot be symmetric and also have one at zero. These are shifted by half a cell, so
# that a reward can tell the middle of a lane, and straight ahead, from their neighbours.
XS = 5.0 * np.arange(20) + 2.5
YS = 3.0 * np.arange(-2, 4)
HEADINGS = np.radians(15.0) * np.arange(-3, 3)
SPEEDS = 7.5 * np.arange(4) + 3.75
TURN_RATES = np.radians([-40.0, 0.0, 40.0])
_STATE_SHAPE = (len(HEADINGS), len(YS), len(XS))
_ACTION_SHAPE = (len(TURN_RATES), len(SPEEDS))


class TrackMDP:
    """720 states, ordered by heading, y and x; 12 actions, ordered by turn rate and speed.

    T(s, a, s') is a Gaussian round the unicycle's next pose, with a variance of a third of each
    cell's squared size. It is a product of one factor for each of heading, y and x, and `expected`
    and `carried` multiply by those in turn: 26 times less work than the full tensor.

    Attributes:
        poses: (720, 3) each state's x, y and heading.
        actions: (12, 2) each action's v and w.
    """

    def __init__(self) -> None:
        heading, y, x = np.meshgrid(HEADINGS, YS, XS, indexing="ij")
        self.poses = np.stack([x, y, heading], axis=-1).reshape(-1, 3)
        self.actions = np.stack(np.meshgrid(SPEEDS, TURN_RATES), axis=-1).reshape(-1, 2)
        self._moves = np.array([along_arc(0.0, 0.0, 0.0, STEP * v, 0.0, STEP * w) for v, w in self.actions])
        ahead, left, turn = self._moves.T[:, :, None]
        cos, sin = np.cos(HEADINGS), np.sin(HEADINGS)
        self._to_heading = _spread(HEADINGS, turn[:, 0])  # (A, H, H')
        self._to_y = _spread(YS, ahead * sin + left * cos)  # (A, H, Y, Y')
        self._to_x = _spread(XS, ahead * cos - left * sin)[:, :, None]  # (A, H, 1, X, X')

    def transitions(self) -> Array:
        """Give the (720, 12, 720) tensor T[s, a, s']."""
        return self.expected(np.eye(len(self.poses))).transpose(1, 0, 2)

    def features(self, cars: Array) -> Array:
        """Give the (720, 12, 6) tensor F[s, a] among (V, 6) parked cars, in SI units.

        It is taken where the action leads. At the cells' centres a reward would only ever see two offsets.
        """
        poses = compose(self.poses[:, None], self._moves).reshape(1, -1, 3).transpose(2, 0, 1)
        states = LaneFeatures.on(ROADS["parked"]).states_among(poses, cars[None])
        speeds = np.tile(self.actions[:, 0], len(self.poses))
        return np.column_stack([*states[:, 0], speeds]).reshape(len(self.poses), -1, 6)

    def expected(self, values: Array) -> Array:
        """Give the (12, 720, C) means over the next state of (720, C) values."""
        headings, ys, xs = _STATE_SHAPE
        mixed = self._to_heading @ values.reshape(headings, -1)
        mixed = self._to_y @ mixed.reshape(-1, headings, ys, mixed.shape[-1] // ys)
        mixed = self._to_x @ mixed.reshape(-1, headings, ys, xs, values.shape[1])
        return mixed.reshape(-1, *values.shape)

    def carried(self, visits: Array) -> Array:
        """Give the (720, C) visits to next states that (12, 720, C) visits lead to."""
        actions, (headings, ys, _) = len(visits), _STATE_SHAPE
        moved = self._to_x.swapaxes(-1, -2) @ visits.reshape(actions, *_STATE_SHAPE, -1)
        moved = self._to_y.swapaxes(-1, -2) @ moved.reshape(actions, headings, ys, -1)
        moved = self._to_heading.reshape(-1, headings).T @ moved.reshape(actions * headings, -1)
        return moved.reshape(visits.shape[1:])

    def visits(self, drive: Demonstration) -> Array:
        """Count a drive's rows by nearest (action, state). A row's action is its mean over one step."""
        rows = round(STEP / SAMPLE_PERIOD)
        v, w = np.lib.stride_tricks.sliding_window_view(drive.action, rows, axis=0).mean(axis=-1).T
        x, y, heading = drive.pose[: len(v)].T
        pairs = ((TURN_RATES, w), (SPEEDS, v), (HEADINGS, heading), (YS, y), (XS, x))
        counts = np.zeros(_ACTION_SHAPE + _STATE_SHAPE)
        np.add.at(counts, tuple(np.abs(values[:, None] - grid).argmin(axis=1) for grid, values in pairs), 1)
        return counts.reshape(len(self.actions), -1)


def _spread(grid: Array, shift: Array) -> Array:
    """Give the (..., G, G') chances of each cell of `grid` after moving from each by (...) `shift`."""
    miss = grid - grid[:, None] - shift[..., None, None]
    chances = np.exp(-1.5 * (miss / (grid[1] - grid[0])) ** 2)
    return chances / chances.sum(axis=-1, keepdims=True)


class Likelihood:
    """The maximum-entropy log likelihood sum log pi(a | s) of drives among parked cars.

    Attributes:
        features: (U, 6) the distinct rows of all scenes' feature tensors. A reward is one value for each.
        shown: (U,) how many demonstrated rows have each.
    """

    def __init__(self, drives: Sequence[Demonstration], tolerance: float = 1e-8) -> None:
        self._mdp = mdp = TrackMDP()
        scenes: dict[bytes, tuple[Array, list[Array]]] = {}
        for drive in drives:
            cars = np.asarray(drive.vehicles, float)[0]
            scenes.setdefault(cars.tobytes(), (cars, []))[1].append(mdp.visits(drive))
        self._visits = np.stack([sum(visits) for _, visits in scenes.values()], axis=-1)
        tensors = np.stack([mdp.features(cars) for cars, _ in scenes.values()], axis=2).swapaxes(0, 1)
        self.features, index = np.unique(tensors.reshape(-1, 6), axis=0, return_inverse=True)
        self._index = index.reshape(self._visits.shape)
        self.shown = self._by_feature(self._visits)
        # Started from here, the discounted occupancy of the teacher's own policy is exactly `_visits`.
        self._start = self._visits.sum(axis=0) - DISCOUNT * mdp.carried(self._visits)
        self._sweeps = int(np.log(tolerance) / np.log(DISCOUNT))

    def __call__(self, reward: Array) -> tuple[float, Array]:
        """Give the log likelihood of a (U,) reward, and its gradient: demonstrated minus expected counts."""
        rewards, value = reward[self._index], np.zeros_like(self._start)
        for _ in range(self._sweeps):  # Soft value iteration.
            quality = self._mdp.expected(DISCOUNT * value)
            quality += rewards
            best = quality.max(axis=0)
            odds = np.exp(np.maximum(quality - best, -100.0))
            total = odds.sum(axis=0)
            value = best + np.log(total)
        policy, occupancy = odds / total, self._visits.sum(axis=0)
        for _ in range(self._sweeps):
            occupancy = self._start + DISCOUNT * self._mdp.carried(policy * occupancy)
        return float(np.vdot(self._visits, quality - value)), self.shown - self._by_feature(
            policy * occupancy
        )

    def _by_feature(self, visits: Array) -> Array:
        return np.bincount(self._index.ravel(), visits.ravel())
