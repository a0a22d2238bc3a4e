"""The demo's building and route: taught on one day, and found again on the next."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Array, Pose, as_pose, compose
from dmpl_ros.sim.buildings import box, furnished_building
from dmpl_ros.sim.floor import Floor
from dmpl_ros.sim.world import World

_BOX_SIDE = 0.6


class DemoSite(NamedTuple):
    """A furnished building on two days. Each day's `start` is where the robot is switched on.

    Attributes:
        path: (N, 3) the way that the teacher drives.
        boxes: The (x, y) of a box on the first day and on the next.
    """

    first_day: World
    next_day: World
    path: Array
    boxes: Array


@cache
def demo_site(seed: int = 0) -> DemoSite:
    """Lay a route through a building, from the room in one corner to the room in the opposite one."""
    building = furnished_building(seed)
    floor = Floor(building)
    roomy = floor.spots[floor.room > 0.9]
    path = floor.path(roomy[roomy.sum(axis=1).argmin()], roomy[roomy.sum(axis=1).argmax()])
    aside = np.linalg.norm(roomy[:, None] - path[:, :2], axis=2).min(axis=1) > 1.1
    spots = roomy[aside]
    boxes = np.array([spots[np.hypot(*(spots - path[len(path) // part, :2]).T).argmin()] for part in (2, 4)])

    def day(number: int, start: Pose) -> World:
        crate = box(boxes[number, 0], boxes[number, 1], _BOX_SIDE, _BOX_SIDE, 0.3)
        return replace(building, walls=np.vstack([building.walls, crate]), start=start)

    elsewhere = as_pose(compose(path[len(path) // 8], (0.0, -0.12, -0.9)))
    return DemoSite(day(0, as_pose(path[0])), day(1, elsewhere), path, boxes)
