"""The launch files under real `ros2 launch`. They need a sourced colcon install, as in `colcon test`."""

import os
import re
import signal
from contextlib import contextmanager

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from std_msgs.msg import String

from dmpl_ros import fit
from dmpl_ros.nodes.commands import command_message
from dmpl_ros.nodes.topics import LATCHED_QOS, STATUS
from dmpl_ros.recordings import messages
from testbed.rig import STOP, LiveRobot, save_model

pytest.importorskip("launch_ros", reason="the ROS wheels have no launch_ros")


@contextmanager
def launched(sandbox, name, **arguments):
    words = [
        f"{key}:={value}"
        for key, value in ({"namespace": sandbox.namespace} | arguments).items()
        if value != ""
    ]
    # A background job ignores SIGINT, and launch would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = sandbox.execute(["ros2", "launch", "dmpl_ros", f"{name}.launch.py", *words])
    signal.signal(signal.SIGINT, inherited)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)  # SIGTERM would leave its nodes running.
        process.wait(60)


def test_record_relays_the_teleop_and_records_it(sandbox, tmp_path):
    robot = LiveRobot(sandbox, TwistStamped)
    stick = sandbox.node.create_publisher(Twist, "stick", 10)
    with launched(sandbox, "record", directory=tmp_path / "my demos", cmd_vel_teleop="stick") as process:
        sandbox.wait_for(lambda: stick.get_subscription_count() == 2, "the recorder and the relay")
        assert sandbox.call("recorder_node/start").success
        robot.tamper["odom"] = lambda _: stick.publish(command_message(Twist, (0.4, 0.1), sandbox.node))
        sandbox.wait_for(lambda: robot.travelled > 1.5, "the robot to follow the stick")
    assert robot.command == STOP
    assert not re.findall(r"died|\[WARN\]", sandbox.output(process)), sandbox.output(process)
    assert fit([tmp_path / "my demos"]).describe()["path_length_m"] > 1.0


def test_drive_obeys_its_files_and_its_watchdog_covers_a_killed_controller(sandbox, tmp_path):
    robot = LiveRobot(sandbox)
    file = tmp_path / "mine.yaml"
    file.write_text("controller_node:\n  ros__parameters:\n    max_speed: 0.25\n    autostart: true\n")
    model = save_model(tmp_path / "loop.npz")
    with launched(
        sandbox, "drive", model=model, robot="turtlebot4", params_file=file, directory=tmp_path
    ) as process:
        sandbox.wait_for(lambda: robot.travelled > 0.8, "the robot to drive", 150.0, process)
        assert max(messages.twist(each)[0] for _, each in robot.commands) == pytest.approx(0.25, abs=0.01)
        started = re.search(
            r"controller_node-\d+\]: process started with pid \[(\d+)", sandbox.output(process)
        )
        os.kill(int(started[1]), signal.SIGKILL)
        sandbox.wait_for(lambda: robot.command == STOP, "the watchdog")


def test_a_robot_file_remaps_the_topics_without_a_namespace(sandbox):
    with launched(sandbox, "drive", namespace="", robot="jackal", server=False, recorder=False):
        sandbox.wait_for(lambda: sandbox.node.count_subscribers("/platform/odom/filtered"), "the remapping")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"max_sped": 0.1}, "did you mean 'max_speed'"), ({"model": "none.npz"}, "cannot be read")],
)
def test_a_mistake_ends_the_launch_with_its_cause(sandbox, arguments, cause):
    with launched(sandbox, "drive", recorder=False, **arguments) as process:
        process.wait(120)
    assert cause in sandbox.output(process)


def test_sim_teaches_and_then_drives_on_simulated_time(sandbox, tmp_path):
    common = {"use_sim_time": True, "real_time_factor": 3, "directory": tmp_path / "demos"}
    with launched(sandbox, "sim", **common) as process:
        assert process.wait(150) == 0
    assert "[WARN]" not in sandbox.output(process), sandbox.output(process)
    fit([tmp_path / "demos"]).save(tmp_path / "route.npz")
    statuses = sandbox.listen(String, STATUS, LATCHED_QOS)
    with launched(sandbox, "sim", model=tmp_path / "route.npz", **common) as process:
        sandbox.wait_for(lambda: statuses and statuses[-1].data == "finished", "the end", 150.0, process)
    assert "[WARN]" not in sandbox.output(process), sandbox.output(process)
