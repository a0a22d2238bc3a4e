"""Sending a running robot on errands, and marking places, from a program of your own."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rcl_interfaces.srv import SetParameters
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from dmpl_ros.errors import DmplError, SettingsError
from dmpl_ros.nodes import topics

Result = TypeVar("Result")

_REPORT_QOS = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ErrandFailed(DmplError):
    """The robot set off, but did not arrive."""


class Progress(NamedTuple):
    """How an errand stands: the controller's status, its reason, and the metres left if they are known."""

    status: str
    reason: str
    remaining: float | None


class Client:
    """Talks to `controller_node` and `recorder_node`. Use it in a `with` block.

    Every method waits for the node's answer, and raises `DmplError` with the cause if it is refused. It
    has a ROS context of its own, so it works beside other nodes in the same program.

    Args:
        namespace: The robot's namespace.
        timeout: How many seconds to wait for a node to be found, or to answer.
        ros_arguments: What would follow `--ros-args`.
    """

    def __init__(self, namespace: str = "", timeout: float = 10.0, ros_arguments: Sequence[str] = ()) -> None:
        self._timeout, self._context = timeout, rclpy.Context()
        # With rclpy's signal handlers, Ctrl-C would end the context before the robot could be stopped.
        options = {"context": self._context, "signal_handler_options": SignalHandlerOptions.NO}
        rclpy.init(args=["--ros-args", *ros_arguments], **options)
        try:
            name = f"dmpl_client_{uuid4().hex[:8]}"
            self._node = rclpy.create_node(name, namespace=namespace, context=self._context)
        except NameValidationException as error:
            self._context.try_shutdown()
            raise SettingsError(str(error)) from error
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._heard = {topic: self._listen(topic) for topic in (topics.ERRAND, topics.LOADED, topics.MARKED)}
        self._goals = self._node.create_publisher(KeyValue, topics.GO, 10)
        self._marks = self._node.create_publisher(String, topics.PLACE, 10)
        self._services = {
            name: self._node.create_client(kind, f"controller_node/{name}")
            for name, kind in {
                "stop": Trigger,
                "end_wait": Trigger,
                "start": Trigger,
                "set_parameters": SetParameters,
            }.items()
        }

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._node.destroy_node()
        self._context.try_shutdown()

    def places(self) -> list[str]:
        """Give the names of the places in the model that the controller has loaded."""
        caught_up = time.monotonic() + 0.05  # A newer model's report may be waiting.
        self._wait(lambda: time.monotonic() > caught_up, "controller_node")
        loaded = self._wait(lambda: self._heard[topics.LOADED], "controller_node with a model")[-1]
        return [each.value for each in loaded.values if each.key == "place"]

    def go(self, place: str, on_progress: Callable[[Progress], None] = lambda _: None) -> None:
        """Drive to a place and return on arrival. Any exception meanwhile, such as Ctrl-C, stops the robot.

        Raises `ErrandFailed` if the errand ends anywhere else.
        """
        reports, label = self._heard[topics.ERRAND], uuid4().hex
        self._wait(
            lambda: (
                reports and self._goals.get_subscription_count() and self._services["stop"].service_is_ready()
            ),
            "controller_node",
        )
        try:
            self._goals.publish(KeyValue(key=label, value=place))
            while (values := self._next_report(label))["outcome"] == "under_way":
                remaining = float(values["remaining_m"]) if "remaining_m" in values else None
                on_progress(Progress(values["status"], values["reason"], remaining))
        except BaseException:
            self.stop()
            raise
        if values["outcome"] != "arrived":
            raise (DmplError if values["outcome"] == "refused" else ErrandFailed)(values["reason"])

    def start(self) -> str:
        """Drive the whole route, or go on with it. This returns at once, with the controller's reply."""
        return self._trigger("start")

    def stop(self) -> str:
        """Stop the robot, which also ends any errand."""
        return self._trigger("stop")

    def end_wait(self) -> str:
        """Let the robot go on from the place at which it is waiting."""
        return self._trigger("end_wait")

    def limit_speed(self, speed: float | None) -> None:
        """Keep the robot below `speed`, in m/s, from now on. None lifts the limit."""
        parameter = Parameter("speed_limit", value=float(speed or 0.0)).to_parameter_msg()
        (result,) = self._call("set_parameters", SetParameters.Request(parameters=[parameter])).results
        if not result.successful:
            raise DmplError(result.reason)

    def mark(self, name: str) -> str:
        """Give the robot's present place a name, in the episode that is being recorded."""
        answers = self._heard[topics.MARKED]
        self._wait(lambda: answers and self._marks.get_subscription_count(), "recorder_node")
        last = answers[-1]
        self._marks.publish(String(data=name))
        self._wait(lambda: answers[-1] is not last and answers[-1].name == name, "recorder_node")
        if answers[-1].level != DiagnosticStatus.OK:
            raise DmplError(answers[-1].message)
        return str(answers[-1].message)

    def _listen(self, topic: str) -> list[Any]:
        heard: list[Any] = []
        self._node.create_subscription(DiagnosticStatus, topic, lambda each: heard.append(each), _REPORT_QOS)
        return heard

    def _next_report(self, label: str) -> dict[str, str]:
        reports = self._heard[topics.ERRAND]
        report = self._wait(
            lambda: next((each for each in reversed(reports) if each.hardware_id == label), None),
            "controller_node",
        )
        reports[:] = [DiagnosticStatus()]  # One stays, to show that the controller has been found.
        return {each.key: each.value for each in report.values} | {"reason": report.message}

    def _trigger(self, name: str) -> str:
        reply = self._call(name, Trigger.Request())
        if not reply.success:
            raise DmplError(reply.message)
        return str(reply.message)

    def _call(self, name: str, request: Any) -> Any:
        self._wait(self._services[name].service_is_ready, "controller_node")
        return self._wait(self._services[name].call_async(request).result, "controller_node")

    def _wait(self, condition: Callable[[], Result | None], whom: str) -> Result:
        deadline = time.monotonic() + self._timeout
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise DmplError(
                    f"No {whom} has answered in the namespace {self._node.get_namespace()} for"
                    f" {self._timeout:g} s. Check that it runs, and check the namespace and ROS_DOMAIN_ID."
                )
            self._executor.spin_once(timeout_sec=0.05)
        return result
