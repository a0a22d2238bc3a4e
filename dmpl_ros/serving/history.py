"""The served model's file, the models that came before it, and the corrections that wait for a refit."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from dmpl_ros.errors import ModelError
from dmpl_ros.files import write_atomically
from dmpl_ros.geometry import Pose, as_pose
from dmpl_ros.model.model import Model, load_model


class Takeover(NamedTuple):
    """A recording that may hold a correction, and where the model's frame lay in `frame` at the time."""

    path: str
    origin: Pose
    frame: str


class ModelHistory:
    """Keeps all that it knows on disk, so that a restart changes nothing.

    `path` always holds the model in use. Whatever is replaced is first copied to `NAME.kept-N.npz`, and
    `NAME.history.json` lists those copies and the pending takeovers. A failure leaves everything as it was.

    Attributes:
        content: The model in use, as its file holds it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._journal, self._lock = path, path.with_suffix(".history.json"), RLock()
        self.model, self.content = load_model(path), path.read_bytes()
        self._earlier: list[str] = []
        self.pending: list[Takeover] = []
        if self._journal.exists():
            self._read_journal()

    def add_takeover(self, takeover: Takeover) -> None:
        """Keep a takeover for the next refit. It stays pending even if the disk cannot be written."""
        with self._lock:
            if all(each.path != takeover.path for each in self.pending):
                self.pending = [*self.pending, takeover]
                self._write_journal(self._earlier)

    def settle(self, takeovers: list[Takeover]) -> None:
        """Let these takeovers be pending no longer."""
        with self._lock:
            self.pending = [each for each in self.pending if each not in takeovers]
            self._write_journal(self._earlier)

    def reload(self) -> None:
        """Take the model that is in the file now."""
        model, content = load_model(self.path), self.path.read_bytes()
        if content != self.content:
            self._write_journal([*self._earlier, self._keep(self.content).name])
        self.model, self.content = model, content

    def replace(self, model: Model) -> Path:
        """Use and store `model`, and give the file that keeps the one before."""
        kept = self._keep(self.content)
        self._write_journal([*self._earlier, kept.name])
        self._store(model, model.to_bytes())
        return kept

    def revert(self) -> Path:
        """Go back one model, and give the file that keeps the one given up."""
        earlier = [self.path.with_name(name) for name in self._earlier]
        # A refit that could not be stored has listed the model that is still in use.
        while earlier and earlier[-1].read_bytes() == self.content:
            earlier.pop()
        if not earlier:
            raise ModelError("There is no earlier model to go back to.")
        kept = self._keep(self.content)
        self._store(load_model(earlier[-1]), earlier[-1].read_bytes())
        with suppress(OSError):  # The next revert passes over the entry that is left.
            self._write_journal([each.name for each in earlier[:-1]])
        return kept

    def _store(self, model: Model, content: bytes) -> None:
        if self.path.exists():  # It may hold a newer fit that was never loaded.
            self._keep(self.path.read_bytes())
        write_atomically(self.path, content)
        self.model, self.content = model, content

    def _keep(self, content: bytes) -> Path:
        names = (self.path.with_suffix(f".kept-{number}.npz") for number in count(1))
        kept = next(name for name in names if not name.exists() or name.read_bytes() == content)
        if not kept.exists():
            write_atomically(kept, content)
        return kept

    def _write_journal(self, earlier: list[str]) -> None:
        with self._lock:
            content = {"earlier": earlier, "pending": [each._asdict() for each in self.pending]}
            write_atomically(self._journal, json.dumps(content, indent=1).encode())
            self._earlier = earlier

    def _read_journal(self) -> None:
        try:
            content = json.loads(self._journal.read_bytes())
            self._earlier = [Path(name).name for name in content["earlier"]]
            self.pending = [
                Takeover(str(each["path"]), as_pose(each["origin"]), str(each["frame"]))
                for each in content["pending"]
            ]
        except (ValueError, LookupError, TypeError) as error:
            raise ModelError(
                f"{self._journal} is damaged ({error}). Move it away to start with no history."
            ) from error
