"""Progress bars for long work."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, with a bar on a terminal once the work has taken a second."""
    return tqdm(items, desc=label, total=total, delay=1.0, leave=False, disable=None)


class Tally:
    """A count of pieces of work whose number is not known. A terminal shows it while one is under way."""

    def __init__(self, label: str, unit: str) -> None:
        self._format, self._count, self._busy = f"{label}: {{n}} {unit} so far", 0, False

    @contextmanager
    def one_more(self) -> Iterator[None]:
        """Count the work that is done inside this block. A block within another is part of that one."""
        if self._busy:
            yield
            return
        self._count, self._busy = self._count + 1, True
        try:
            with tqdm(initial=self._count, bar_format=self._format, leave=False, disable=None):
                yield
        finally:
            self._busy = False
