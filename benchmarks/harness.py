"""What the benchmarks share: choosing parts, using every core, and printing a figure beside its target."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits


def show(label: str, figure: str, target: str = "", met: bool = True) -> bool:
    """Print one line, and give `met` back."""
    verdict = f"target {target}: {'met' if met else 'MISSED'}" if target else ""
    print(f"{label:<52} {figure:<48} {verdict}", flush=True)
    return met


def in_parallel(trial: Callable[[Any], Any], cases: Iterable[Any], together: int = 1) -> list[Any]:
    """Run `trial` on each case, one process a core. Cases that share a lesson can be kept `together`."""
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        return list(pool.map(trial, cases, chunksize=together))


def run_parts(*parts: Callable[[], bool]) -> None:
    """Run the parts named on the command line, or all. Exit with 1 if a target was missed."""
    by_name = {part.__name__: part for part in parts}
    parser = ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(by_name))
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such part: {', '.join(unknown)}")
    verdicts = [by_name[name]() for name in names]
    sys.exit(not all(verdicts))
