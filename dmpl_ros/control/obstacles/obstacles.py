"""The obstacles near the robot, and how much room a motion leaves to them."""

import math
from dataclasses import replace

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.obstacles.body import Body
from dmpl_ros.control.obstacles.footprint import Footprint, clearances, free_steps
from dmpl_ros.control.obstacles.memory import DOUBTFUL, LONE, NO_POINTS, SURE, Memory
from dmpl_ros.geometry import IDENTITY, Array, Pose
from dmpl_ros.lidar import FieldOfView, each_view
from dmpl_ros.motion.limits import Limits
from dmpl_ros.observation import Observation
from dmpl_ros.settings.control import ControllerSettings

_LEAST_MEMORY = 10.0
_LEAST_REACH = 3.0
# A return is the same thing as a taught one if it is this near to it.
_RECOGNISED = 0.06


class Obstacles:
    """Remembers scans in the odometry frame, and answers about poses in the frame that is planned in.

    Args:
        body: (K, 2) returns that the demonstrations showed to be the robot itself.
        memory: What the robot had seen while it drove another model.

    Attributes:
        reach: How far from the robot an obstacle can matter to one step.
        blind_gap: How far ahead of the footprint an obstacle must be for the lidar to see it leave.
    """

    def __init__(
        self, settings: ControllerSettings, limits: Limits, body: Array, memory: Memory | None = None
    ) -> None:
        self.footprint = Footprint(settings.footprint, settings.footprint_radius)
        self.margin, self._body = settings.margin, Body(body, settings.self_filter)
        self._checking, speed = settings.check_obstacles, limits.top_speed
        ahead = speed * settings.horizon + speed**2 / (2 * limits.braking) + 2 * settings.leeway
        self.reach = max(ahead, _LEAST_REACH) + self.footprint.radius + self.margin
        self.memory, self.blind_gap = memory or Memory(0.0, 0.0), 0.0
        self.memory.radius = max(2 * self.reach, _LEAST_MEMORY)
        self._spacing = max(math.sqrt(self.footprint.thickness * self.margin), 0.02)
        self._views: list[FieldOfView] = []
        self._near, self._origin, self._required = [NO_POINTS] * 3, IDENTITY, self.margin

    def __len__(self) -> int:
        return len(self._near[LONE])

    @property
    def points(self) -> Array:
        """(N, 2) the sure obstacles within `reach`, in the base frame."""
        return self._near[SURE][:, :2]

    def see(self, observation: Observation) -> Observation:
        """Remember an observation's returns. Give the observation without those that are the robot's own."""
        scan = None if observation.points is None else self._body.removed_from(observation.points)
        if (views := each_view(observation.view)) != self._views:
            self._adapt_to(views)
        self.memory.update(observation.time, observation.pose, scan, views)
        is_whole = observation.points is None or scan is None or len(scan) == len(observation.points)
        return observation if is_whole else replace(observation, points=scan)

    def place(self, pose: Pose, at_rest: bool) -> None:
        """Get ready to answer for a robot that is at `pose` of the planning frame."""
        if not self._checking:
            return
        near, sure, doubtful = self.memory.within(self.reach)
        # A robot at rest loses nothing by waiting one scan to see whether a lone return was real.
        self._near = [near] * 3 if at_rest else [near[:sure], near[:doubtful], near]
        self._origin = pose
        self._measure()

    def movers_at(self, time: float, frame: Pose) -> Array:
        """Give what moves, as `Movers.at` does."""
        return self.memory.movers.at(time, frame) if self._checking else NO_POINTS

    def tolerate(self, taught: Array) -> None:
        """Let the robot come nearer than the margin to what the teacher passed as near.

        `taught` is (N, 3): x and y in the planning frame, and how much nearer.
        """
        _allow(self._near[LONE], self._origin, taught)
        self._measure()

    def gaps(self, poses: Array, limit: float) -> Array:
        """Give the gaps, up to `limit`, that the footprint has at (3, ...) `poses`, less `required`."""
        shape, flat = self.footprint, poses.reshape(3, -1)
        gaps = clearances(
            flat, self._origin, self._near[SURE], shape.edges, shape.radius, limit + self._required
        )
        return (gaps - self._required).reshape(poses.shape[1:])

    def free_steps(self, start: Pose, poses: Array, doubt: int = SURE, margin_share: float = 1.0) -> Array:
        """Give (K,) how many steps each path, from `start` through (3, T, K) `poses`, is clear for.

        `doubt` is the least sure kind of obstacle that counts: `SURE`, `DOUBTFUL` or `LONE`.
        """
        shape, required = self.footprint, margin_share * self._required
        return free_steps(
            start, poses, self._origin, self._near[doubt], shape.edges, shape.radius, self._spacing, required
        )

    def _measure(self) -> None:
        """A robot that is already within the margin may still move away."""
        if len(self):
            shape, here = self.footprint, np.array(self._origin).reshape(3, 1)
            gap = clearances(
                here, self._origin, self._near[DOUBTFUL], shape.edges, shape.radius, self.margin + 1
            )
            self._required = max(min(self.margin, gap[0] - 1e-4), 0.0)
        else:
            self._required = self.margin

    def _adapt_to(self, views: list[FieldOfView]) -> None:
        outline, self._views = self.footprint.outline, views
        blind_to = min(
            (each.origin[0] + each.nearest for each in views if each.covers(np.zeros(1))), default=0.0
        )
        self.blind_gap = max(blind_to - outline[:, 0].max(), 0.0)
        furthest = max(
            max(np.hypot(*(outline - view.origin).T).max(), view.nearest * view.planar) for view in views
        )
        self.memory.deciding = float(furthest) + self.margin + 0.15


@compiled
def _allow(points: Array, origin: Pose, taught: Array) -> None:
    cos, sin = cos_sin(origin[2])
    for row in taught:
        dx, dy = row[0] - origin[0], row[1] - origin[1]
        x, y = cos * dx + sin * dy, cos * dy - sin * dx
        for i in range(len(points)):
            if (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 < _RECOGNISED**2:
                points[i, 2] = max(points[i, 2], row[2])
