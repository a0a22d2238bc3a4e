"""`reward_server_node`: hosts the model, answers reward queries, and refits with corrections."""

import time
from array import array
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from rclpy.publisher import Publisher
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String, UInt8MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from dmpl_ros.control.decision import Status
from dmpl_ros.errors import DmplError, SettingsError
from dmpl_ros.geometry import IDENTITY, Pose
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import reward_map
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.base import DmplNode, run
from dmpl_ros.nodes.markers import demonstration_markers, map_message, site_markers
from dmpl_ros.recordings import messages
from dmpl_ros.serving.history import ModelHistory, Takeover
from dmpl_ros.serving.queries import log_rewards
from dmpl_ros.serving.refit import refit
from dmpl_ros.settings.nodes import NODE_SETTINGS, ServerSettings

RECORDER_PATIENCE = 5.0
CONTROLLER_PATIENCE = Duration(seconds=5)

# Where the model's frame lies, and in which frame.
Placement = tuple[Pose, str]


class RewardServerNode(DmplNode):
    """Its services run one at a time in the background, so queries are answered meanwhile."""

    def __init__(self) -> None:
        super().__init__("reward_server_node", *NODE_SETTINGS["reward_server_node"], writable=("model",))
        path = ServerSettings.pick(self.values).model
        if not path:
            raise SettingsError("set the parameter `model` to a file that `dmpl fit` wrote")
        self._history = ModelHistory(Path(path).expanduser())
        self._laid: Placement | None = None
        self._takeover = self._unsaved = False
        self._shown: dict[Publisher, tuple[Model, Placement]] = {}

        self._models = self.create_publisher(UInt8MultiArray, topics.MODEL, topics.LATCHED_QOS)
        self._answers = self.create_publisher(Float64MultiArray, topics.ANSWER, 100)
        self._map = self.create_publisher(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
        self._paths = self.create_publisher(MarkerArray, "dmpl/demonstrations", topics.LATCHED_QOS)
        self._site = self.create_publisher(MarkerArray, "dmpl/site", topics.LATCHED_QOS)
        self._announce()
        self.create_subscription(Float64MultiArray, topics.QUERY, self._answer, 100)
        self.create_subscription(PoseStamped, topics.ORIGIN, self._hear_origin, topics.LATCHED_QOS)
        self.create_subscription(String, topics.STATUS, self._hear_status, topics.LATCHED_QOS)
        self.create_subscription(String, topics.EPISODES, self._hear_episode, 100)
        self.create_subscription(String, topics.CORRECTION, self._note_takeover, 100)
        self._stop_recorder = self.create_client(Trigger, "recorder_node/stop")
        for action in (self.reload, self.refit, self.revert):
            self.offer(action.__name__, action, background=True)
        self.on_parameter("model", self._change_file)

    def reload(self) -> str:
        """Read the model's file again."""
        self._history.reload()
        return self._announce()

    def refit(self) -> str:
        """Apply the corrections that were recorded since the last refit."""
        if self._takeover and self._stop_recorder.service_is_ready():
            self._stop_recorder.call_async(Trigger.Request())
        deadline = time.monotonic() + RECORDER_PATIENCE
        while self._unsaved and time.monotonic() < deadline:
            time.sleep(0.02)
        self._unsaved = False
        return f"{refit(self._history)} {self._announce()}"

    def revert(self) -> str:
        """Go back to the model before the last refit or reload."""
        kept = self._history.revert()
        return f"The model that was in use is kept as {kept}. {self._announce()}"

    def watch_graph(self) -> None:
        """Draw a route model once somebody looks, and again when it changes or moves."""
        model, (origin, frame) = shown = self._history.model, self._placement()
        if not model.features.uses_frame:
            return
        header = self.header(frame or "odom")
        for publisher, draw in ((self._paths, demonstration_markers), (self._site, site_markers)):
            if self._shown.get(publisher) != shown and publisher.get_subscription_count():
                self._shown[publisher] = shown
                publisher.publish(draw(model, origin, header))
        if (
            model.features.positional
            and self._shown.get(self._map) != shown
            and self._map.get_subscription_count()
        ):
            self._shown[self._map] = shown
            self._map.publish(map_message(reward_map(model), origin, header))

    def _placement(self) -> Placement:
        frame = self._history.model.frame
        return self._laid or (IDENTITY, "" if frame == "start" else frame)

    def _announce(self) -> str:
        message = UInt8MultiArray(data=array("B", self._history.content))
        message.layout.dim = [MultiArrayDimension(label=str(self._history.path), size=len(message.data))]
        self._models.publish(message)
        # A start that follows our reply must find the new model at the controller.
        self._models.wait_for_all_acked(CONTROLLER_PATIENCE)
        text = f"Serving the {self._history.model.features.name} model {self._history.path}."
        self.get_logger().info(text)
        return text

    def _change_file(self, path: str) -> None:
        self._history = ModelHistory(Path(path).expanduser())
        self._announce()

    def _answer(self, query: Float64MultiArray) -> None:
        """Answer under the query's own label, with a second dimension that holds any refusal."""
        label = query.layout.dim[0].label if query.layout.dim else ""
        rewards, refusal = np.empty(0), []
        try:
            of_poses, width = next(
                ((each.label == "pose", each.size) for each in query.layout.dim[1:]), (False, None)
            )
            rewards = log_rewards(self._history.model, np.asarray(query.data), of_poses, width)
        except DmplError as error:
            refusal = [MultiArrayDimension(label=str(error))]
        answer = Float64MultiArray(data=array("d", rewards.astype(float).tobytes()))
        answer.layout.dim = [
            MultiArrayDimension(label=label, size=len(rewards), stride=len(rewards)),
            *refusal,
        ]
        self._answers.publish(answer)

    def _hear_origin(self, message: PoseStamped) -> None:
        self._laid = messages.pose(message), message.header.frame_id

    def _hear_status(self, message: String) -> None:
        was, self._takeover = self._takeover, message.data == Status.TAKEOVER
        self._unsaved |= self._takeover and not was and self._stop_recorder.service_is_ready()

    def _hear_episode(self, message: String) -> None:
        self._note_takeover(message)
        self._unsaved = False

    def _note_takeover(self, message: String) -> None:
        try:
            self._history.add_takeover(Takeover(message.data, *self._placement()))
        except OSError as error:
            self.get_logger().error(f"The takeover is pending, but a restart would forget it: {error}")


def main() -> int:
    """Run the node."""
    return run(RewardServerNode)
