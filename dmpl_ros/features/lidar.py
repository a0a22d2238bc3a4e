"""Lidar features: how near obstacles are in five directions, and how far the robot has turned off course."""

import math
from collections.abc import Sequence

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin, wrapped
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import DmplError, RecordingError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import Array, Pose, wrap
from dmpl_ros.lidar import Views, each_view
from dmpl_ros.observation import Observation
from dmpl_ros.settings.fitting import FitSettings
from dmpl_ros.simd import WIDTH, like, load, minimum, sqrt, store

_BEARINGS = np.radians([-85.0, -42.0, 0.0, 42.0, 85.0])
# A return at angle a from a sector's bearing counts as 1 + _FOCUS (1 - cos a) times as far away.
_FOCUS = 8.0
_DIRECTIONS = _FOCUS * np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
# Nearness is 1 / (distance + _SOFTENING), so differences between far things matter little.
_SOFTENING = 0.3
_RANGE = 2.5
_COURSE_MEMORY = 3.0
_OPEN = 1 / (_RANGE + _SOFTENING)

_FULL_SIGHT = math.radians(105)
_LEAST_SIGHT = math.radians(60)
_SIGHT_SLACK = math.radians(3)

_OPENED_COPIES = 3
_MOST_OPENED = 30_000
_OPENED_BEYOND = (0.5, 1.5)
_STRAIGHT_SHARE = 0.25


class LidarFeatures(FeatureSet):
    """Five soft sectors of the scan, and the heading relative to the recent course.

    Space that the lidar does not see counts as open. The outer sectors must lie within its view.

    Args:
        sight: How far to each side of straight ahead the teacher's lidar saw, in radians.

    Attributes:
        nearest: (5,) anything nearer than this in a sector counts as this near.
    """

    name = "lidar"
    floors = dict.fromkeys(("right", "front_right", "front", "front_left", "left"), 0.05) | {
        "off_course": 0.24
    }
    # A new place calls for actions that no lesson showed exactly.
    action_floors = (0.15, 0.64)
    # What the imagined rows are worth together, as a share of the demonstrated ones.
    opened_worth = 0.5
    uses_frame = False
    needs_points = True
    # Choosing a side of an obstacle takes a longer view than following a line does.
    controller_defaults = {"horizon": 3.6, "step": 0.4, "random_hold": 3.6, "rollouts": 96}

    def __init__(self, sight: Array | float = _FULL_SIGHT) -> None:
        self.sight = float(sight)
        self.nearest = np.full(len(_BEARINGS), np.inf)
        self._last: Pose | None = None
        self._course = 0.0
        self._thinned: tuple[Observation | None, Array] = None, np.empty((0, 2))

    @classmethod
    def learn(
        cls, demonstrations: Sequence[Demonstration], settings: FitSettings
    ) -> tuple["LidarFeatures", list[Array]]:
        """Note how much the teacher's lidar saw."""
        sight, source = min(
            (_sight(each.lidar.view if each.lidar else None), each.source) for each in demonstrations
        )
        if sight < _LEAST_SIGHT:
            raise RecordingError(f"{source}: {_short_sighted(sight, _LEAST_SIGHT)}")
        features = cls(sight)
        return features, [features.demonstrated_states(each) for each in demonstrations]

    def arrays(self) -> dict[str, Array]:
        """Give the teacher's sight."""
        return {"sight": np.array(self.sight)}

    def for_run(self) -> "LidarFeatures":
        """Give a copy that has no course yet."""
        return LidarFeatures(self.sight)

    def remember(self, observation: Observation) -> None:
        """Average the heading over the last few metres. That tells going on from turning back."""
        before, self._last = self._last, observation.pose
        share = min(math.dist(before[:2], self._last[:2]) / _COURSE_MEMORY, 1.0) if before else 1.0
        self._course += share * math.remainder(self._last[2] - self._course, math.tau)

    def objection(self, observation: Observation) -> str:
        """Refuse a lidar that is blind where the teacher's saw: open space would be made up there."""
        sight = _sight(observation.view)
        return _short_sighted(sight, self.sight) if sight < self.sight - _SIGHT_SLACK else ""

    def states(self, poses: Array, times: Array, observation: Observation) -> Array:
        """Look at the present scan from each pose."""
        if observation.points is None:
            raise DmplError("lidar features need a scan")
        course = self._course if self._last else observation.pose[2]
        if observation is not self._thinned[0]:
            self._thinned = observation, thin_points(observation.points)
        return _states(poses, observation.pose, course, self._thinned[1], self.nearest)

    def imagine(self, states: Array, actions: Array) -> tuple[Array, Array, Array]:
        """Copy each row with its far obstacles moved away: more room is no reason to drive otherwise.

        This is what carries a lesson from a corridor to a hall. Where the teacher was turning, the
        nearest obstacle stays, since it may be the reason.
        """
        rng = np.random.default_rng(0)
        rows = (
            np.linspace(0, len(states) - 1, min(_OPENED_COPIES * len(states), _MOST_OPENED))
            .round()
            .astype(int)
        )
        opened, actions = states[rows], actions[rows]
        nearness, turning = opened[:, :-1], np.abs(actions[:, 1:2])
        distances = 1 / nearness - _SOFTENING
        needed = (
            1.3
            * distances.min(axis=1, keepdims=True)
            * (turning > _STRAIGHT_SHARE * np.percentile(turning, 99))
        )
        far = distances > np.maximum(rng.uniform(*_OPENED_BEYOND, needed.shape), needed)
        nearness[far] = _OPEN + (nearness[far] - _OPEN) * rng.uniform(-1, 1, far.sum()).clip(0)
        return opened, actions, np.full(len(opened), self.opened_worth * len(states) / len(rows))


def _sight(views: Views | None) -> float:
    """Give how far to both sides of straight ahead the lidars see, with no gap."""
    sweeps = [(wrap(view.centre), view.width / 2) for view in each_view(views)]
    if max(half for _, half in sweeps) >= math.pi - _SIGHT_SLACK / 2:
        return _FULL_SIGHT
    sights = [_FULL_SIGHT]
    for side in (-1, 1):
        seen = 0.0
        for first, half in sorted(
            ((side * centre + half) % math.tau - 2 * half, half) for centre, half in sweeps
        ):
            seen = max(seen, first + 2 * half) if first <= seen else seen
        sights.append(seen)
    return min(sights)


def _short_sighted(sight: float, needed: float) -> str:
    return (
        f"The lidar sees only {math.degrees(sight):.0f} degrees to one side of straight ahead, and "
        f"lidar features need {math.degrees(needed):.0f}. Check its mount, or turn it to face forwards."
    )


@compiled
def _states(poses: Array, origin: Pose, course: float, points: Array, nearest: Array) -> Array:
    total = poses[0].size
    padded = max(total, WIDTH)
    flat = poses.reshape(3, total)
    local = np.zeros((4, padded), np.float32)
    states = np.empty((len(_DIRECTIONS) + 1, padded))
    cos, sin = cos_sin(origin[2])
    for i in range(total):
        dx, dy = flat[0, i] - origin[0], flat[1, i] - origin[1]
        local[0, i], local[1, i] = cos * dx + sin * dy, cos * dy - sin * dx
    for i in range(total):
        local[2, i], local[3, i] = cos_sin(flat[2, i] - origin[2])
    for i in range(total):
        states[-1, i] = wrapped(flat[2, i] - course)
    furthest = 0.0
    for i in range(total):
        furthest = max(furthest, local[0, i] ** 2 + local[1, i] ** 2)
    near, count = np.empty((len(points), 2), np.float32), 0
    for p in range(len(points)):
        near[count, 0], near[count, 1] = points[p, 0], points[p, 1]
        count += points[p, 0] ** 2 + points[p, 1] ** 2 < (math.sqrt(furthest) + _RANGE) ** 2

    for start in range(0, padded, WIDTH):
        i = min(start, padded - WIDTH)
        x, y = load(local, i), load(local, padded + i)
        cosines, sines = load(local, 2 * padded + i), load(local, 3 * padded + i)
        right = front_right = front = front_left = left = like(local, _RANGE)
        for p in range(count):
            dx, dy = near[p, 0] - x, near[p, 1] - y
            ahead, aside = cosines * dx + sines * dy, cosines * dy - sines * dx
            stretched = sqrt(dx * dx + dy * dy) * (1 + _FOCUS)
            right = minimum(stretched - ahead * _DIRECTIONS[0, 0] - aside * _DIRECTIONS[0, 1], right)
            front_right = minimum(
                stretched - ahead * _DIRECTIONS[1, 0] - aside * _DIRECTIONS[1, 1], front_right
            )
            front = minimum(stretched - ahead * _FOCUS, front)
            front_left = minimum(
                stretched - ahead * _DIRECTIONS[3, 0] - aside * _DIRECTIONS[3, 1], front_left
            )
            left = minimum(stretched - ahead * _DIRECTIONS[4, 0] - aside * _DIRECTIONS[4, 1], left)
        for row, distance in enumerate((right, front_right, front, front_left, left)):
            store(states, row * padded + i, minimum(1.0 / (distance + _SOFTENING), nearest[row]))
    return np.ascontiguousarray(states[:, :total]).reshape(len(states), poses.shape[1], poses.shape[2])
