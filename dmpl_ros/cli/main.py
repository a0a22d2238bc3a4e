"""The `dmpl` command. Each subcommand is a module with `add_arguments` and `run`."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from dmpl_ros.errors import DmplError

COMMANDS = {
    "demo": "Teach, fit and drive a route in the built-in simulator.",
    "fit": "Learn a model from recordings.",
    "inspect": "Describe a recording or a model.",
    "places": "List a model's places, or change them.",
    "evaluate": "Try a model without a robot.",
    "report": "Write an HTML page that shows what a model learned.",
    "mark": "Name the place where the robot stands, while a drive is being recorded.",
    "go": "Send the running robot to named places.",
    "doctor": "Check the install and the live ROS graph, and name what is wrong.",
    "compile": "Compile the code now, so that the first fit and the first drive start at once.",
    "paper": "Rerun the paper's study.",
}


def command_parser(name: str) -> ArgumentParser:
    """Build the parser of one subcommand. Its module imports heavy things only inside `run`."""
    parser = ArgumentParser(prog=f"dmpl {name}", description=COMMANDS[name])
    module = import_module(f"dmpl_ros.cli.{name}")
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and give its exit status: 2 if the input was refused."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = ArgumentParser(prog="dmpl", description="Teach a mobile robot by driving it.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = parser.parse_args(words[:1]).command
    try:
        arguments = command_parser(name).parse_args(words[1:])
        return int(arguments.run(arguments))
    except (ImportError, AttributeError):
        from dmpl_ros.installation import library_faults

        if not (faults := library_faults()):
            raise
        print(*(f"dmpl {name}: {each.text}" for each in faults), sep="\n", file=sys.stderr)
        return 2
    except (DmplError, OSError) as error:
        print(f"dmpl {words[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
