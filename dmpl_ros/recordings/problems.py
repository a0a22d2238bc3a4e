"""What can be wrong with a recording, and the limits on its size."""

from collections.abc import Callable
from dataclasses import dataclass

from dmpl_ros.errors import RecordingError

MAX_HOURS = 24
MAX_RECORDINGS = 10_000
MAX_MESSAGES = 20_000_000
MAX_TOPICS = 1_000
MAX_MESSAGE_BYTES = 64 * 2**20
MAX_CHUNK_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**30
MAX_CSV_BYTES = 512 * 2**20
MAX_VEHICLES = 256

Note = Callable[[str, str], None]
"""Takes what was found, and what was done about it."""


@dataclass(frozen=True)
class Problem:
    """Something that was wrong with a recording but did not stop it from being read."""

    source: str
    found: str
    done: str

    def __str__(self) -> str:
        return f"{self.source}: {self.found}; {self.done}"


class NothingToLearn(RecordingError):
    """A recording with no drive in it. Among the others of a folder, it is passed over."""


def enforce(amount: float, limit: float, what: str) -> None:
    """Refuse an `amount` over its `limit`."""
    if amount > limit:
        raise RecordingError(f"over the limit of {limit:,} {what}")


def counted(count: int, noun: str) -> str:
    """Give '1 pose' or '2 poses'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
