import signal

import pytest
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.parameter import parameter_value_to_python
from std_msgs.msg import String

from dmpl_ros.nodes.commands import CommandOutput, command_message
from dmpl_ros.nodes.topics import SENSOR_QOS, TWIST, TWIST_STAMPED
from dmpl_ros.settings.nodes import CommandSettings
from dmpl_ros.supervision.command import STOP, Command
from testbed.rig import share_checkout


@pytest.fixture
def start_echo(sandbox):
    share_checkout(sandbox)
    return lambda **parameters: sandbox.start("support.echo_node", **parameters)


def test_files_apply_under_a_namespace_and_parameters_override_them(sandbox, start_echo, tmp_path):
    file = tmp_path / "my robot.yaml"
    file.write_text(
        "/**:\n  ros__parameters: {gain: 4, use_sim_time: true}\n"
        "echo_node:\n  ros__parameters: {outline: [1, 0.5], label: a}\n"
    )
    process = start_echo(params_file=file, gain=2)
    names = ["gain", "limit", "outline", "label", "use_sim_time"]
    sandbox.call("echo_node/why")
    values = sandbox.call(
        "echo_node/get_parameters", GetParameters.Request(names=names), GetParameters
    ).values
    assert [parameter_value_to_python(each) for each in values] == [2.0, None, [1.0, 0.5], "a", True]
    request = DescribeParameters.Request(names=["gain"])
    (gain,) = sandbox.call("echo_node/describe_parameters", request, DescribeParameters).descriptors
    assert (gain.description, gain.additional_constraints, gain.read_only) == ("A gain. [m]", "0 to 5", True)

    refusal = sandbox.call("echo_node/refuse")
    assert (refusal.success, refusal.message) == (False, "not now")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0
    assert "closed" in sandbox.output(process)


def test_a_bad_parameter_ends_the_node_with_its_cause(sandbox, start_echo, tmp_path):
    (tmp_path / "typo.yaml").write_text("controler_node:\n  ros__parameters: {max_speed: 0.1}\n")
    processes = {"did you mean 'gain'": start_echo(gian=1.0), "gain must be 0 to 5": start_echo(gain=6.0)}
    processes["did you mean 'controller_node'"] = sandbox.start(
        "watchdog", params_file=tmp_path / "typo.yaml"
    )
    for cause, process in processes.items():
        assert process.wait(60) == 2
        assert cause in sandbox.output(process)
        assert "Traceback" not in sandbox.output(process)


def test_a_subscription_follows_the_type_and_qos_of_its_publisher(sandbox, start_echo):
    start_echo()
    heard = sandbox.listen(String, "heard")
    assert "nobody publishes" in sandbox.call("echo_node/why").message
    wrong = sandbox.node.create_publisher(String, "command", 1)
    sandbox.wait_for(lambda: "carries std_msgs" in sandbox.call("echo_node/why").message, "the wrong type")

    def remove(publisher):
        sandbox.node.destroy_publisher(publisher)
        sandbox.wait_for(lambda: not sandbox.node.count_publishers("command"), "the publisher to go")

    remove(wrong)

    def is_heard(publisher, name):
        publisher.publish(publisher.msg_type())
        return heard and heard[-1].data == name

    for kind, name, qos in ((Twist, TWIST, 1), (TwistStamped, TWIST_STAMPED, SENSOR_QOS)):
        publisher = sandbox.node.create_publisher(kind, "command", qos)
        sandbox.wait_for(lambda: is_heard(publisher, name), name)  # noqa: B023
        remove(publisher)


def test_our_commands_are_told_from_others_of_the_same_value_and_from_the_watchdogs(sandbox):
    node = rclpy.create_node("controller_node", context=sandbox.node.context)
    sandbox.listen(Twist, "cmd_vel")
    ours, watchdog = (CommandOutput(node, CommandSettings(), watchdog=each) for each in (False, True))
    rival = sandbox.node.create_publisher(Twist, "cmd_vel", 10)
    sandbox.wait_for(lambda: rival.get_subscription_count() == 2, "the subscriptions")
    commands = [STOP, Command(0.2), Command(0.2), STOP]
    for command in commands:
        ours.send(command)
        watchdog.send(STOP)
        rival.publish(command_message(Twist, command, node))
        ours.send(command)
    heard = []
    sandbox.wait_for(lambda: heard.extend(ours.commands_of_others()) or len(heard) >= 4, "the rival")
    node.destroy_node()
    assert heard == commands
