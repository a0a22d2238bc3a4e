"""`watchdog_node`: stops the base when the controller is killed or hangs."""

from std_msgs.msg import Bool, Empty

from dmpl_ros.nodes.base import DmplNode, run
from dmpl_ros.nodes.commands import CommandOutput
from dmpl_ros.nodes.topics import HEARTBEAT, LATCHED_QOS, SENSOR_QOS, WATCHDOG
from dmpl_ros.settings.nodes import NODE_SETTINGS, STOP_REPEATS, CommandSettings, WatchdogSettings
from dmpl_ros.supervision.command import STOP

STOP_PERIOD = 0.05
READY_PERIOD = 0.1


class WatchdogNode(DmplNode):
    """Each heartbeat says whether the base may be moving on one of the controller's commands.

    If the last one said so and no other follows, this sends zero a few times and goes silent.
    """

    def __init__(self) -> None:
        super().__init__("watchdog_node", *NODE_SETTINGS["watchdog_node"])
        self._output = CommandOutput(self, CommandSettings.pick(self.values), watchdog=True)
        self._deadline = self.every(WatchdogSettings.pick(self.values).watchdog_timeout, self._expire)
        self._repeat = self.every(STOP_PERIOD, self._send_zero)
        self._hear(Bool(data=False))
        self._zeros_left = 0
        self.create_subscription(Bool, HEARTBEAT, self._hear, LATCHED_QOS)
        self._ready = self.create_publisher(Empty, WATCHDOG, SENSOR_QOS)
        self.every(READY_PERIOD, self._say_ready)

    def watch_graph(self) -> None:
        """Keep the publisher matched, so that a stop does not have to wait for discovery."""
        self._output.refresh()

    def close(self) -> None:
        """Stop the base if the controller may be driving it, since that is probably ending too."""
        if not (self._deadline.is_canceled() and self._repeat.is_canceled()):
            self._output.stop_for_good()

    def _say_ready(self) -> None:
        # The graph lists a killed process for 20 s more, so only a message shows that this one lives.
        if not self._output.objection:
            self._ready.publish(Empty())

    def _hear(self, commanding: Bool) -> None:
        self._repeat.cancel()
        if commanding.data:
            self._deadline.reset()
        else:
            self._deadline.cancel()

    def _expire(self) -> None:
        self._deadline.cancel()
        self._zeros_left = STOP_REPEATS
        self._repeat.reset()
        self._send_zero()
        self.get_logger().error("The controller has fallen silent while driving. Stopping the base.")

    def _send_zero(self) -> None:
        self._output.send(STOP)
        if not self._output.objection:
            self._zeros_left -= 1
        if not self._zeros_left:
            self._repeat.cancel()


def main() -> int:
    """Run the node."""
    return run(WatchdogNode)
