"""What every node has in common: settings, steady timers, services, and an orderly end."""

import signal
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node, PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from dmpl_ros.errors import DmplError
from dmpl_ros.nodes.parameters import declare_settings
from dmpl_ros.nodes.subscriptions import GraphSubscription
from dmpl_ros.settings.nodes import REFUSED
from dmpl_ros.settings.schema import Settings

GRAPH_PERIOD = 0.25
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class DmplNode(Node):
    """A node with checked settings. Its parameters are read-only, but for those named `writable`.

    Attributes:
        values: The settings that the user gave. `Group.pick(self.values)` makes a group of them.
        graph_timer: Calls `watch_graph`.
    """

    def __init__(self, name: str, *groups: type[Settings], writable: Collection[str] = ()) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.values = declare_settings(self, *groups, writable=writable)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._followed: list[GraphSubscription] = []
        self.graph_timer = self.every(GRAPH_PERIOD, self.watch_graph)

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """Make a publisher without rclpy's QoS warning, which it would poll at every wake-up."""
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(*arguments, **options)

    def create_subscription(self, *arguments: Any, **options: Any) -> Any:
        """Likewise for a subscription. `dmpl doctor` finds QoS mismatches."""
        options.setdefault("event_callbacks", SubscriptionEventCallbacks(use_default_callbacks=False))
        return super().create_subscription(*arguments, **options)

    def now(self) -> float:
        """Give ROS time in seconds."""
        return self.get_clock().now().nanoseconds * 1e-9

    def every(self, period: float, callback: Callable[[], None]) -> Timer:
        """Call `callback` on the steady clock, which runs on when simulated time stalls."""
        return self.create_timer(period, callback, clock=self._steady_clock)

    def header(self, frame: str) -> Header:
        """Give a header with the present time."""
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame)

    def follow(
        self,
        topic: str,
        types: Collection[str],
        callback: Callable[[Any, str], None] | None = None,
        **options: Any,
    ) -> GraphSubscription:
        """Subscribe to `topic` with whichever of `types` its publishers use."""
        self._followed.append(GraphSubscription(self, topic, types, callback, **options))
        return self._followed[-1]

    def offer(self, name: str, action: Callable[[], str], background: bool = False) -> None:
        """Serve `action` as the Trigger `~/name`. Its text is the reply; a `DmplError` is a refusal.

        Background actions run one at a time in another thread, while the node goes on spinning.
        """

        def serve(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            try:
                response.success, response.message = True, action()
            except (DmplError, OSError) as error:
                response.success, response.message = False, str(error)
            return response

        async def serve_later(request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            finished = Future()
            work = self._worker.submit(serve, request, response)
            work.add_done_callback(finished.set_result)
            return (await finished).result()

        if background:
            self.create_service(Trigger, f"~/{name}", serve_later, callback_group=ReentrantCallbackGroup())
        else:
            self.create_service(Trigger, f"~/{name}", serve)

    def on_parameter(self, name: str, action: Callable[[Any], object]) -> None:
        """Call `action` with each new value of a writable parameter. A `DmplError` refuses the value."""

        def check(parameters: list[Parameter]) -> SetParametersResult:
            try:
                for value in (each.value for each in parameters if each.name == name):
                    action(value)
            except (DmplError, OSError) as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        self.add_on_set_parameters_callback(check)

    def watch_graph(self) -> None:
        """Keep up with publishers that come and go. Runs every `GRAPH_PERIOD`."""
        for subscription in self._followed:
            subscription.refresh()

    def close(self) -> None:
        """Do what must be done however the node ends. It can still publish."""


def run(make_node: Callable[[], DmplNode]) -> int:
    """Spin a node until a signal or an exception, close it, and give the exit status.

    rclpy's own signal handlers shut the context down at once, which loses the last messages.
    """
    signals: list[int] = []
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        try:
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            while not signals:
                executor.spin_once()  # A time-out would cost a timer each time, and every node has its own.
        finally:
            node.close()
            node.destroy_node()
    except (DmplError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return REFUSED
    finally:
        for number in ENDING_SIGNALS:  # Python drops its handlers as it exits, and launch signals twice.
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0
