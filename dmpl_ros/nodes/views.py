"""What RViz shows. Nothing here is computed while nobody subscribes."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Path
from visualization_msgs.msg import MarkerArray

from dmpl_ros.control.controller import Controller
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import IDENTITY, Pose, as_pose, compose_pose, relative_pose, transform_points, wrap
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import reward_map
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.nodes.markers import map_message, rollout_markers
from dmpl_ros.nodes.subscriptions import polled_subscription, take
from dmpl_ros.observation import Observation
from dmpl_ros.recordings import messages
from dmpl_ros.rewards.density import KernelDensity
from dmpl_ros.supervision.frames import in_model_frame
from dmpl_ros.supervision.supervisor import Supervisor

LOCAL_CELL = 0.15
# The model is drawn anew when it has shifted under the robot by this many metres or radians.
_REDRAW_SHIFT = 0.03


class DrivingViews:
    """Publishes the controller's plan, rollouts and footprint, and where it has laid the route.

    It also hears `initialpose`, which is picked on that display.
    """

    def __init__(self, node: DmplNode, supervisor: Supervisor) -> None:
        self._node, self._supervisor = node, supervisor
        self._plan = node.create_publisher(Path, "dmpl/plan", 1)
        self._rollouts = node.create_publisher(MarkerArray, "dmpl/rollouts", 1)
        self._footprint = node.create_publisher(PolygonStamped, "dmpl/footprint", 1)
        self._map = node.create_publisher(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
        self._origin = node.create_publisher(PoseStamped, topics.ORIGIN, topics.LATCHED_QOS)
        self._hints = polled_subscription(node, PoseWithCovarianceStamped, "initialpose", topics.SENSOR_QOS)
        self._laid: tuple[Pose, str] = IDENTITY, ""

    def publish(self) -> None:
        """Publish the latest step's views, each if it has a subscriber."""
        pilot, senses = self._supervisor.pilot, self._supervisor.pilot.senses
        controller, observation, decision = pilot.controller, pilot.observation, self._supervisor.decision
        if controller is None or observation is None:
            return
        fix = senses.localiser.fix
        frame = fix.frame if fix and observation.correction else senses.odometry.frame
        if controller.located:
            self._lay(
                controller.origin, frame, compose_pose(observation.correction or IDENTITY, observation.pose)
            )
        for message, _, _ in take(self._hints):
            self._hint(controller, message)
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
        roaming = decision.plan is not None and not controller.model.features.positional
        if roaming and self._map.get_subscription_count():
            drawn = reward_map(controller.model, LOCAL_CELL, controller.seen)
            self._map.publish(map_message(drawn, (0.0, 0.0, 0.0), self._node.header(frame)))

    def _lay(self, origin: Pose, frame: str, robot: Pose) -> None:
        shown, now = relative_pose(self._laid[0], robot), relative_pose(origin, robot)
        if (
            frame != self._laid[1]
            or max(math.dist(shown[:2], now[:2]), abs(wrap(shown[2] - now[2]))) > _REDRAW_SHIFT
        ):
            self._laid = origin, frame
            self._origin.publish(PoseStamped(header=self._node.header(frame), pose=pose_message(origin)))

    def _hint(self, controller: Controller, message: Any) -> None:
        try:
            pose = in_model_frame(
                self._supervisor.pilot, message.header.frame_id, messages.pose(message), self._laid[0]
            )
        except DmplError as error:
            self._node.get_logger().warning(f"The initial pose was not used. {error}")
        else:
            controller.hint(as_pose(pose))


def warm_up_views(model: Model) -> None:
    """Compile what `DrivingViews` needs for `model`, so that opening RViz does not hold up a step."""
    if not model.features.positional:
        pose = as_pose(model.demonstrations[0].pose[0])
        reward_map(
            model, LOCAL_CELL, Observation(0.0, pose, points=np.ones((1, 2)), vehicles=np.empty((0, 6)))
        )
        # States far from the demonstrations take a kernel of higher precision.
        states = model.experience.centres[:1, : model.experience.states]
        KernelDensity(states, np.ones(states.size)).log_density(states + 1e4)
