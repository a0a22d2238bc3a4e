"""`dmpl doctor`."""

from argparse import ArgumentParser, Namespace

from dmpl_ros.cli.live import add_ros_arguments, require_ros
from dmpl_ros.installation import Finding, check_installation
from dmpl_ros.settings.nodes import TopicSettings
from dmpl_ros.settings.parameter_file import read_parameters
from dmpl_ros.settings.schema import declarations

CHECKED_TOPICS = ("odom", "scan", "cmd_vel", "cmd_vel_teleop")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options."""
    parser.epilog = "The exit status is 1 if it finds a fault."
    parser.add_argument(
        "--install", action="store_true", help="Check only the install, which needs no robot and no ROS."
    )
    parser.add_argument(
        "--params-file", metavar="FILE", help="The parameter or robot file that you launch with."
    )
    parser.add_argument(
        "--listen", type=float, default=5.0, metavar="SECONDS", help="How long to listen (default: 5)."
    )
    for topic in declarations(TopicSettings):
        if topic.name in CHECKED_TOPICS:
            parser.add_argument("--" + topic.name.replace("_", "-"), metavar="TOPIC", help=topic.help)
    add_ros_arguments(parser)


def run(arguments: Namespace) -> int:
    """Print each finding on a line."""
    if (broken := _show(check_installation())) or arguments.install:
        return broken
    require_ros()
    from dmpl_ros.nodes.doctor import examine

    file = arguments.params_file
    from_file = read_parameters(file, "topics") if file else {}
    names = {
        name: str(topic)
        for name in CHECKED_TOPICS
        if (topic := getattr(arguments, name) or from_file.get(name))
    }
    parameters = read_parameters(file, "controller_node", arguments.namespace) if file else {}
    return _show(examine(arguments.namespace, names, parameters, arguments.listen, arguments.ros_args))


def _show(findings: list[Finding]) -> int:
    for finding in findings:
        print(f"{finding.level.upper():6}{finding.subject:9}{finding.text}")
    return int(any(finding.level == "fault" for finding in findings))
