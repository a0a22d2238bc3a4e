"""The pieces that pictures seen from above are made of."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features.road import line_length, place
from dmpl_ros.geometry import transform_points
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import RewardMap
from dmpl_ros.sim.track import Scene
from dmpl_ros.sim.world import World

TEACHER, LEARNER, FAILURE, OBSTACLE = "#1f2937", "#e8590c", "#c2185b", "#8b95a1"
REWARD_COLOURS = "GnBu"


def from_above(axes: Axes, title: str = "") -> Axes:
    """Give `axes` true proportions and whole coordinates, also at UTM sizes."""
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title(title, fontsize="medium", parse_math=False)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=5)
    return axes


def draw_reward(axes: Axes, reward: RewardMap) -> None:
    """Shade the floor by its reward, and leave it white where there is next to none."""
    (x, y), (rows, columns) = reward.origin, reward.values.shape
    extent = x, x + columns * reward.resolution, y, y + rows * reward.resolution
    shown = np.ma.masked_equal(reward.values, 0)
    axes.imshow(shown, cmap=REWARD_COLOURS, vmin=0, vmax=1.3, origin="lower", extent=extent)


def draw_taught_walls(axes: Axes, model: Model) -> None:
    """Draw all that the model's keyframes saw, if it has any."""
    if model.keyframes:
        axes.plot(*model.keyframes.walls().T, ".", color=OBSTACLE, markersize=1.2, zorder=1)


def draw_world(axes: Axes, world: World | Scene) -> None:
    """Draw the obstacles, or the lanes and cars, as they are at the start."""
    if isinstance(world, World):
        axes.add_collection(LineCollection(list(world.walls.reshape(-1, 2, 2)), colors=OBSTACLE))
        for x, y, radius in world.circles(0.0):
            axes.add_patch(Circle((x, y), radius, color=OBSTACLE))
        return
    road = world.road
    for lateral in np.linspace(-road.half_width, road.half_width, road.lanes + 1):
        alongs = np.linspace(0, line_length(road.layout, lateral), 200)
        axes.plot(
            *np.array([place(road.layout, along, lateral)[:2] for along in alongs]).T, c=OBSTACLE, lw=0.6
        )
    for car in world.cars:
        corners = car[4:] / 2 * [(1, 1), (-1, 1), (-1, -1), (1, -1)]
        axes.add_patch(Polygon(transform_points(car[:3], corners), color=OBSTACLE))


def draw_drives(axes: Axes, drives: Sequence[Demonstration], colour: str, label: str = "") -> None:
    """Draw paths, each with a dot at its start."""
    for number, drive in enumerate(drives):
        axes.plot(
            *drive.pose[:, :2].T, "o-", markevery=[0], ms=4, lw=1.2, c=colour, label="" if number else label
        )


def png(figure: Figure) -> bytes:
    """Give the content of a PNG file."""
    figure.savefig(content := BytesIO(), format="png", dpi=130)
    return content.getvalue()
