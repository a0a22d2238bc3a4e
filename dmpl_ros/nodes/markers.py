"""Models and plans as the messages that RViz draws."""

from array import array

import numpy as np
from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from dmpl_ros.geometry import Array, Pose, compose_pose, transform_points
from dmpl_ros.localisation.coverage import weak_keyframes
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import RewardMap
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.recordings import messages

SHOWN_ROLLOUTS = 32
SHOWN_POINTS = 5000
SHOWN_WALL_POINTS = 20_000
HIGHEST_CELL = 98  # RViz's costmap colours give 99 and 100 other meanings.
TAUGHT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=0.8)
CORRECTED = ColorRGBA(r=1.0, g=0.6, b=0.0, a=0.9)
RULED_OUT = ColorRGBA(r=0.5, g=0.5, b=0.5, a=0.3)
NETWORK = ColorRGBA(r=0.2, g=0.6, b=1.0, a=0.9)
PLACE = ColorRGBA(r=1.0, g=0.9, b=0.2, a=1.0)
WALL = ColorRGBA(r=0.7, g=0.7, b=0.7, a=1.0)
WEAK = ColorRGBA(r=1.0, g=0.2, b=0.8, a=0.7)


def rollout_markers(rollouts: Array | None, scores: Array | None, header: Header) -> MarkerArray:
    """Draw an even sample of (3, T, K) rollouts: green for the best, red for the worst, grey if ruled out."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    if rollouts is not None and scores is not None:
        ranks = np.unique(np.linspace(0, len(scores) - 1, SHOWN_ROLLOUTS).round().astype(int))
        allowed = max(int(np.isfinite(scores).sum()) - 1, 1)
        for rank, index in zip(ranks.tolist(), np.argsort(-scores)[ranks], strict=True):
            colour = ColorRGBA(r=rank / allowed, g=1 - rank / allowed, a=0.7)
            colour = colour if np.isfinite(scores[index]) else RULED_OUT
            markers.append(_line(rollouts[:2, :, index].T, colour, 0.01, header, len(markers)))
    return MarkerArray(markers=markers)


def demonstration_markers(model: Model, origin: Pose, header: Header) -> MarkerArray:
    """Draw the demonstrated paths of a model whose frame lies at `origin`."""
    stride = 1 + sum(len(each.time) for each in model.demonstrations) // SHOWN_POINTS
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for each in model.demonstrations:
        points = transform_points(origin, each.pose[np.r_[: len(each.time) - 1 : stride, -1], :2])
        markers.append(_line(points, CORRECTED if each.takeover else TAUGHT, 0.02, header, len(markers)))
    return MarkerArray(markers=markers)


def site_markers(model: Model, origin: Pose, header: Header) -> MarkerArray:
    """Draw a route model's network and places, its taught walls, and where those localise it only weakly."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(group: str, marker: Marker) -> None:
        marker.header, marker.ns, marker.id = header, group, len(markers)
        marker.pose = pose_message(compose_pose(origin, messages.pose(marker)))
        markers.append(marker)

    for branch in model.features.network.branches if model.features.network else ():
        poses = branch.spine.poses
        add("network", _line(poses[np.r_[: len(poses) - 1 : 4, -1], :2], NETWORK, 0.04, header, 0))
    for name, pose in model.features.place_poses.items():
        arrow = Marker(
            type=Marker.ARROW, pose=pose_message(pose), color=PLACE, scale=Vector3(x=0.4, y=0.08, z=0.08)
        )
        add("places", arrow)
        add(
            "places",
            label := Marker(type=Marker.TEXT_VIEW_FACING, pose=pose_message(pose), color=PLACE, text=name),
        )
        label.scale.z = label.pose.position.z = 0.3
    if keyframes := model.keyframes:
        walls = keyframes.walls()
        add("taught walls", _dots(walls[:: 1 + len(walls) // SHOWN_WALL_POINTS], WALL, 0.05))
        add("weak localisation", _dots(keyframes.poses[weak_keyframes(keyframes), :2], WEAK, 0.25))
    return MarkerArray(markers=[each for each in markers if each.points or each.type != Marker.POINTS])


def map_message(drawn: RewardMap, origin: Pose, header: Header) -> OccupancyGrid:
    """Give the reward map of a model whose frame lies at `origin`."""
    cells = (HIGHEST_CELL * drawn.values).round().astype(np.int8)
    grid = OccupancyGrid(header=header, data=array("b", cells.tobytes()))
    grid.info.height, grid.info.width = cells.shape
    grid.info.resolution = float(drawn.resolution)
    grid.info.origin = pose_message(compose_pose(origin, (*drawn.origin, 0.0)))
    return grid


def _line(points: Array, colour: ColorRGBA, width: float, header: Header, number: int) -> Marker:
    line = Marker(header=header, id=number, type=Marker.LINE_STRIP, color=colour)
    line.scale.x, line.points = width, [Point(x=x, y=y) for x, y in points.tolist()]
    return line


def _dots(points: Array, colour: ColorRGBA, size: float) -> Marker:
    dots = Marker(type=Marker.POINTS, color=colour, scale=Vector3(x=size, y=size))
    dots.points = [Point(x=x, y=y) for x, y in points.tolist()]
    return dots
