"""`dmpl fit`: recordings in, a model out."""

import sys
import time
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from dmpl_ros.cli.printing import printable
from dmpl_ros.errors import ModelError, SettingsError
from dmpl_ros.settings.fitting import FitSettings
from dmpl_ros.settings.reading import ReadSettings
from dmpl_ros.settings.schema import add_options


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="Bag folders, bag files, CSV files, or folders of them.",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("model.npz"),
        metavar="MODEL",
        help="The file to write (default: model.npz).",
    )
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument(
        "--correct", type=Path, metavar="MODEL", help="Take the inputs as corrections to this model."
    )
    earlier.add_argument(
        "--extend", type=Path, metavar="MODEL", help="Add the inputs to this model, as branches of its route."
    )
    parser.add_argument(
        "--search", action="store_true", help="With --reward kdmrl: choose its weights by simulated runs."
    )
    add_options(parser, FitSettings, "fitting")
    add_options(parser, ReadSettings, "reading")


def run(arguments: Namespace) -> int:
    """Fit, save, and say what was learned."""
    output = arguments.output
    from dmpl_ros.model.archive import is_model

    if output.exists() and not is_model(output):
        raise ModelError(f"{output}: exists and is not a model, so it is not overwritten; choose another -o")
    fitting, reading = FitSettings.from_arguments(arguments), asdict(ReadSettings.from_arguments(arguments))
    earlier = arguments.correct or arguments.extend
    if earlier and fitting != FitSettings():
        raise SettingsError(
            "a model keeps its own fitting settings; leave them out with --correct and --extend"
        )
    if arguments.search and fitting.reward != "kdmrl":
        raise SettingsError("--search chooses KDMRL's weights, so it needs --reward kdmrl")
    from dmpl_ros import correct, extend, fit, load_model

    began = time.perf_counter()
    if earlier:
        model = (correct if arguments.correct else extend)(load_model(earlier), arguments.inputs, **reading)
    else:
        model = fit(arguments.inputs, **asdict(fitting), **reading)
    if arguments.search:
        from dmpl_ros.evaluation.kdmrl_search import tuned_kdmrl

        model = tuned_kdmrl(model)
    model.save(output)
    learned = model.describe()
    for problem in learned["problems"]:
        print(printable(f"note: {problem}"), file=sys.stderr)
    print(
        f"Learned a {learned['features']} model from {learned['episodes']} episode(s), "
        f"{learned['duration_s']:.0f} s and {learned['path_length_m']:.2f} m, at up to "
        f"{model.limits.top_speed:.2f} m/s. The fit took {time.perf_counter() - began:.1f} s."
    )
    from dmpl_ros.model.summary import driving_facts

    print(*map(printable, driving_facts(model)), sep="\n")
    print(printable(f"Wrote {output}"))
    return 0
