"""`dmpl inspect`: what a recording holds, or what a model learned."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dmpl_ros.cli.printing import printable
from dmpl_ros.settings.reading import ReadSettings
from dmpl_ros.settings.schema import add_options


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="One model, or any number of bags, CSV files and folders of them.",
    )
    parser.add_argument(
        "--json", action="store_true", help="Print the description as JSON, for a program to read."
    )
    add_options(parser, ReadSettings, "reading recordings")


def run(arguments: Namespace) -> int:
    """Print the description."""
    if len(arguments.paths) == 1 and _is_model(arguments.paths[0]):
        from dmpl_ros.model.description import model_sentences
        from dmpl_ros.model.model import load_model

        model = load_model(arguments.paths[0])
        description, lines = model.describe(), model_sentences(model)
    else:
        from dmpl_ros.recordings.reading import read_recordings

        description = read_recordings(arguments.paths, ReadSettings.from_arguments(arguments)).describe()
        lines = _recording_lines(description)
    print(json.dumps(description, indent=2) if arguments.json else "\n".join(map(printable, lines)))
    return 0


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return path.suffix == ".npz" or stream.read(4) == b"PK\3\4"


def _recording_lines(description: Mapping[str, Any]) -> Iterator[str]:
    for source, topics in description["topics"].items():
        yield source
        for use, each in topics.items():
            yield f"  {use:<10}" + "{topic} ({type}): {messages:,} at {rate_hz:.3g} Hz".format(**each)
    yield ""
    yield "Episode  Duration    Moving       Path  Frame       Source"
    for number, each in enumerate(description["episode_list"], 1):
        yield (
            f"{number:>7}{each['duration_s']:>8.1f} s{each['moving_s']:>8.1f} s"
            f"{each['path_length_m']:>9.2f} m"
            f"  {each['frame'] or '-':<10}  {each['source']}{' (correction)' if each['correction'] else ''}"
        )
    yield f"{'all':>7}{description['duration_s']:>8.1f} s{description['path_length_m']:>19.2f} m"
    yield ""
    yield f"The base is taken to be {description['motion']}."
    for number, each in enumerate(description["episode_list"], 1):
        for place in each["places"]:
            yield f"Episode {number} marks the place {place['name']}, with a wait of {place['wait_s']:g} s."
    yield "Problems:" if description["problems"] else "No problems found."
    for each in description["problems"]:
        yield f"  {each['source']}: {each['found']}; {each['done']}"
