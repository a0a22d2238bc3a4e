"""`dmpl mark`."""

from argparse import ArgumentParser, Namespace

from dmpl_ros.cli.live import add_ros_arguments, require_ros


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options."""
    parser.epilog = "Keep the robot still until the command has answered, which can take a few seconds."
    parser.add_argument("name", metavar="NAME", help="What to call the place.")
    add_ros_arguments(parser)


def run(arguments: Namespace) -> int:
    """Mark the place, and print the recorder's answer."""
    require_ros()
    from dmpl_ros.nodes.client import Client

    with Client(arguments.namespace, ros_arguments=arguments.ros_args) as client:
        print(client.mark(arguments.name))
    return 0
