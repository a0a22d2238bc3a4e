"""What RViz shows. Nothing here is computed while nobody subscribes."""

from array import array

import numpy as np
from geometry_msgs.msg import Point, Point32, PolygonStamped, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from dmpl_ros.features.route import RouteFeatures
from dmpl_ros.geometry import Array, Pose, as_pose, compose_pose, transform_points
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import RewardMap, reward_map
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.observation import Observation
from dmpl_ros.rewards.density import KernelDensity
from dmpl_ros.supervision.supervisor import Supervisor

SHOWN_ROLLOUTS = 32
SHOWN_POINTS = 5000
HIGHEST_CELL = 98  # RViz's costmap colours give 99 and 100 other meanings.
LOCAL_CELL = 0.15
TAUGHT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=0.8)
CORRECTED = ColorRGBA(r=1.0, g=0.6, b=0.0, a=0.9)
RULED_OUT = ColorRGBA(r=0.5, g=0.5, b=0.5, a=0.3)


class DrivingViews:
    """Publishes the controller's plan, rollouts and footprint, and where it has laid the route."""

    def __init__(self, node: DmplNode, supervisor: Supervisor) -> None:
        self._node, self._supervisor = node, supervisor
        self._plan = node.create_publisher(Path, "dmpl/plan", 1)
        self._rollouts = node.create_publisher(MarkerArray, "dmpl/rollouts", 1)
        self._footprint = node.create_publisher(PolygonStamped, "dmpl/footprint", 1)
        self._map = node.create_publisher(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
        self._origin = node.create_publisher(PoseStamped, topics.ORIGIN, topics.LATCHED_QOS)
        self._laid: tuple[Pose, str] | None = None

    def publish(self) -> None:
        """Publish the latest step's views, each if it has a subscriber."""
        pilot, senses = self._supervisor.pilot, self._supervisor.pilot.senses
        controller, observation, decision = pilot.controller, pilot.observation, self._supervisor.decision
        if controller is None or observation is None:
            return
        fix = senses.localiser.fix
        frame = fix.frame if fix and observation.correction else senses.odometry.frame
        if decision.plan is not None and (controller.origin, frame) != self._laid:
            self._laid = controller.origin, frame
            self._origin.publish(
                PoseStamped(header=self._node.header(frame), pose=pose_message(controller.origin))
            )
        if self._plan.get_subscription_count():
            header = self._node.header(senses.odometry.frame)
            poses = () if decision.plan is None else decision.plan
            steps = [PoseStamped(header=header, pose=pose_message(each)) for each in poses]
            self._plan.publish(Path(header=header, poses=steps))
        if self._rollouts.get_subscription_count():
            header = self._node.header(senses.odometry.frame)
            self._rollouts.publish(rollout_markers(decision.rollouts, decision.scores, header))
        if self._footprint.get_subscription_count():
            outline = PolygonStamped(header=self._node.header(senses.odometry.frame))
            corners = transform_points(senses.odometry.pose or observation.pose, controller.footprint.outline)
            outline.polygon.points = [Point32(x=x, y=y) for x, y in corners.tolist()]
            self._footprint.publish(outline)
        roaming = decision.plan is not None and not isinstance(controller.model.features, RouteFeatures)
        if roaming and self._map.get_subscription_count():
            drawn = reward_map(controller.model, LOCAL_CELL, controller.seen)
            self._map.publish(map_message(drawn, (0.0, 0.0, 0.0), self._node.header(frame)))


def warm_up_views(model: Model) -> None:
    """Compile what `DrivingViews` needs for `model`, so that opening RViz does not hold up a step."""
    if not isinstance(model.features, RouteFeatures):
        pose = as_pose(model.demonstrations[0].pose[0])
        reward_map(
            model, LOCAL_CELL, Observation(0.0, pose, points=np.ones((1, 2)), vehicles=np.empty((0, 6)))
        )
        # States far from the demonstrations take a kernel of higher precision.
        states = model.experience.centres[:1, : model.experience.states]
        KernelDensity(states, np.ones(states.size)).log_density(states + 1e4)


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
