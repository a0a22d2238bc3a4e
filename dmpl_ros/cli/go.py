"""`dmpl go`."""

import signal
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from dmpl_ros.cli.live import add_ros_arguments, require_ros
from dmpl_ros.errors import DmplError, unknown_name


def add_arguments(parser: ArgumentParser) -> None:
    """Add the options."""
    parser.epilog = (
        "The exit status is 0 if the robot arrived at every place, 1 if an errand ended early, and 2 if"
        " one was refused. Ctrl-C stops the robot."
    )
    parser.add_argument("places", nargs="+", metavar="PLACE", help="The places to visit, in order.")
    add_ros_arguments(parser)


def run(arguments: Namespace) -> int:
    """Visit each place in turn. The robot does not move unless it knows all of them."""
    require_ros()
    from tqdm import tqdm

    from dmpl_ros.nodes.client import Client, ErrandFailed

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # A closed terminal stops the robot too.
        signal.signal(number, _interrupt_once)
    with Client(arguments.namespace, ros_arguments=arguments.ros_args) as client:
        known = client.places()
        for place in arguments.places:
            if place not in known:
                raise DmplError(
                    unknown_name("place", place, known) if known else "The model has no named places."
                )
        for place in arguments.places:
            try:
                with tqdm(
                    desc=f"To {place}",
                    bar_format="{desc}: {bar} {n:.1f} of {total:.1f} m{postfix}",
                    total=0.1,
                    leave=False,
                    disable=None,
                ) as bar:
                    client.go(place, partial(_show, bar))
            except ErrandFailed as error:
                print(f"The robot did not reach {place}. {error}", file=sys.stderr)
                return 1
            print(f"Arrived at {place}.", flush=True)
    return 0


def _interrupt_once(*_: object) -> None:
    """A second Ctrl-C must not cut short the stop that the first one has asked for."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _show(bar: Any, progress: Any) -> None:
    if progress.remaining is not None:
        bar.total = max(bar.total, progress.remaining)
        bar.n = bar.total - progress.remaining
    bar.set_postfix_str("" if progress.status == "driving" else f"{progress.status}: {progress.reason}")
