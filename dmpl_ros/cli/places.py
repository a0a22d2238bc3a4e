"""`dmpl places`: list a model's places, or change them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dmpl_ros.cli.printing import printable
from dmpl_ros.errors import DmplError


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments."""
    parser.epilog = "A change is written back to MODEL."
    parser.add_argument("model", type=Path, metavar="MODEL", help="A route model.")
    change = parser.add_mutually_exclusive_group()
    change.add_argument(
        "--add",
        nargs=3,
        metavar=("NAME", "X", "Y"),
        help="Name the taught pose that is nearest to this point.",
    )
    change.add_argument("--rename", nargs=2, metavar=("NAME", "NEW"), help="Give a place another name.")
    change.add_argument("--remove", metavar="NAME", help="Take a place's name away.")
    change.add_argument(
        "--wait",
        nargs=2,
        metavar=("NAME", "SECONDS"),
        help="Set how long the whole route waits at a place. With `inf`, it waits until it is told to go on.",
    )
    change.add_argument(
        "--one-way",
        nargs=2,
        metavar=("FROM", "TO"),
        help="Allow only the taught direction between two places.",
    )
    change.add_argument("--two-way", nargs=2, metavar=("FROM", "TO"), help="Allow both directions again.")


def run(arguments: Namespace) -> int:
    """Make the change, if one was asked for, and list the places."""
    from dmpl_ros.model import places
    from dmpl_ros.model.model import load_model

    model = before = load_model(arguments.model)
    if arguments.add:
        model = places.add_place(model, arguments.add[0], [_number(each) for each in arguments.add[1:]])
    elif arguments.rename:
        model = places.rename_place(model, *arguments.rename)
    elif arguments.remove is not None:
        model = places.remove_place(model, arguments.remove)
    elif arguments.wait:
        model = places.set_wait(model, arguments.wait[0], _number(arguments.wait[1]))
    elif ends := arguments.one_way or arguments.two_way:
        model = places.set_one_way(model, ends[0], ends[1], one_way=bool(arguments.one_way))
    if model is not before:
        model.save(arguments.model)
    marked = model.features.network.places if model.features.network else ()
    for name, (x, y, yaw), _, _, wait in marked:
        print(printable(f"{name}: at ({x:.2f}, {y:.2f}), facing {yaw:.2f} rad, with a wait of {wait:.3g} s"))
    if not marked:
        print("The model has no places. Mark one with `dmpl mark NAME` while you teach.")
    return 0


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise DmplError(f"{text!r} is not a number") from None
