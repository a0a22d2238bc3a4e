"""Node processes that can reach no robot: this machine only, in a domain and namespace of their own."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any, TypeVar
from unittest.mock import patch

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from dmpl_ros.errors import DmplError

Result = TypeVar("Result")

# Each of these can lead discovery to another machine.
OUTWARD_VARIABLES = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "RMW_IMPLEMENTATION",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)
GLOBAL_TOPICS = ("clock", "diagnostics", "tf", "tf_static")
PATIENCE = 60.0


class Sandbox:
    """Starts processes and talks to them. Use it in a `with` block, which ends them all.

    Args:
        variables: Further environment variables for every node.

    Attributes:
        node: A node in the sandbox's namespace, spun by a background thread.
        environment: What makes another process join the sandbox's domain.
        ros_arguments: What puts a node in the sandbox's namespace.
    """

    def __init__(self, **variables: str) -> None:
        self.namespace = f"/dmpl_{secrets.token_hex(4)}"
        self._folder = TemporaryDirectory(prefix="dmpl-")
        self._logs: dict[subprocess.Popen[bytes], Path] = {}
        self.environment = _isolated_environment() | {"ROS_LOG_DIR": self._folder.name} | variables
        rules = [f"__ns:={self.namespace}", *(f"/{name}:={self.namespace}/{name}" for name in GLOBAL_TOPICS)]
        self.ros_arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]

        self._context = rclpy.Context()
        with patch.dict(os.environ, self.environment, clear=True):  # rcl takes these from nowhere else.
            rclpy.init(
                args=self.ros_arguments, context=self._context, signal_handler_options=SignalHandlerOptions.NO
            )
            self.node = rclpy.create_node("sandbox", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._clients: dict[str, Any] = {}
        self._open = True
        self._thread = Thread(target=self._spin, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*self._logs)
        self._open = False
        self._thread.join()
        self.node.destroy_node()
        self._context.try_shutdown()
        self._folder.cleanup()

    def _spin(self) -> None:
        while self._open:
            # The caller's thread may destroy a publisher or a subscription at any moment.
            with suppress(InvalidHandle):
                self._executor.spin_once(timeout_sec=0.05)

    def start(self, name: str, **options: Any) -> "subprocess.Popen[bytes]":
        """Start a node: see `command`."""
        return self.execute(self.command(name, **options))

    def command(self, name: str, remap: Mapping[str, str] | None = None, **parameters: Any) -> list[str]:
        """Give the command for `<name>_node`, or for the `main` of the module `name` if that has a dot."""
        module = name if "." in name else f"dmpl_ros.nodes.{name}"
        command = [sys.executable, "-c", f"from {module} import main; raise SystemExit(main())"]
        command += self.ros_arguments
        for old, new in (remap or {}).items():
            command += ["-r", f"{old}:={new}"]
        for key, value in parameters.items():
            command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
        return command

    def execute(self, command: Sequence[str]) -> "subprocess.Popen[bytes]":
        """Start any program in the sandbox's domain."""
        log = Path(self._folder.name, f"{secrets.token_hex(4)}.txt")
        with log.open("wb") as stream:
            process = subprocess.Popen(
                command, env=self.environment, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream
            )
        self._logs[process] = log
        return process

    def stop(self, *processes: "subprocess.Popen[bytes]") -> None:
        """End processes, by force if they take more than ten seconds."""
        for process in processes:
            process.terminate()
        for process in processes:
            try:
                process.wait(10.0)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def output(self, *processes: "subprocess.Popen[bytes]") -> str:
        """Give what these processes have printed; with none given, what all have."""
        return "".join(self._logs[each].read_text(errors="replace") for each in processes or self._logs)

    def wait_for(
        self,
        condition: Callable[[], Result],
        what: str,
        timeout: float = PATIENCE,
        *needed: "subprocess.Popen[bytes]",
    ) -> Result:
        """Give the first true value of `condition`, or raise `DmplError` with what the nodes printed.

        It gives up at once if one of the `needed` processes has ended.
        """
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            if time.monotonic() > deadline or any(each.poll() is not None for each in needed):
                raise DmplError(f"waited in vain for {what}\n{self.output()[-4000:]}")
            time.sleep(0.01)
        return result

    def listen(self, kind: Any, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """Give a list that grows by each message on `topic`."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def call(self, service: str, request: Any = None, kind: Any = Trigger) -> Any:
        """Wait for a service, call it and give the response."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        self.wait_for(client.service_is_ready, f"the service {service}")
        future = client.call_async(request or kind.Request())
        self.wait_for(future.done, f"an answer from {service}")
        return future.result()


def _isolated_environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in OUTWARD_VARIABLES}
    # The ports of domains above 101 collide with Linux's ephemeral ones.
    domains = [str(number) for number in range(1, 102) if str(number) != os.environ.get("ROS_DOMAIN_ID")]
    environment.update(ROS_DOMAIN_ID=secrets.choice(domains), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment
