"""Progress bars for long work."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield `items`, with a bar on a terminal once the work has taken a second."""
    return tqdm(items, desc=label, total=total, delay=1.0, leave=False, disable=None)
