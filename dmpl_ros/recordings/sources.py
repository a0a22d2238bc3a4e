"""Finding the recordings that a path stands for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.problems import MAX_RECORDINGS, enforce

DISCARDED = "discarded"
METADATA = "metadata.yaml"
EPISODE_NAME = re.compile(r"(?:episode|correction)_(\d+)")
_BAG_FILE = re.compile(r"(?P<stem>.+?)(_(?P<part>\d+))?\.(?P<format>db3|mcap|bag)(\.active|\.zstd?)?", re.I)


@dataclass(frozen=True)
class Source:
    """One recording: a CSV file, a bag file, or the files of a split bag in their order."""

    name: str
    files: tuple[Path, ...]

    @property
    def is_episode(self) -> bool:
        """Whether the recorder wrote it. Its file keeps that name when the folder is renamed."""
        return bool(EPISODE_NAME.match(self.files[0].name))


def is_named_as_bag(path: Path) -> bool:
    """Tell whether the file's name ends as a bag's does."""
    return bool(_BAG_FILE.fullmatch(path.name))


def find_sources(path: Path) -> list[Source]:
    """List the recordings at or under `path`, passing over hidden and discarded ones."""
    if path.name == METADATA:
        path = path.parent
    if path.is_file():
        return [Source(str(path), (path,))]
    if not path.is_dir():
        raise RecordingError(
            f"{path}: {'not a file or folder' if path.exists() else 'no such file or folder'}"
        )
    sources: list[Source] = []
    seen = set()
    for folder, folders, files in os.walk(path, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = _in_order([name for name in folders if name != DISCARDED])
        sources += _sources_in(
            Path(folder), [name for name in _in_order(files) if Path(folder, name).is_file()]
        )
        enforce(len(sources), MAX_RECORDINGS, f"recordings, in {path}")
    if not sources:
        raise RecordingError(f"{path}: holds no recording (.db3, .mcap, .bag, .csv or .tum)")
    return sources


def _in_order(names: list[str]) -> list[str]:
    """Sort the names that are not hidden, with 2 before 10."""
    visible = (name for name in names if not name.startswith("."))
    return sorted(visible, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def _sources_in(folder: Path, names: list[str]) -> Iterator[Source]:
    bags: dict[tuple[str, str], dict[int, Path]] = defaultdict(dict)
    for name in names:
        if match := _BAG_FILE.fullmatch(name):
            key = match["stem"], match["format"] + ("" if match["part"] else " unsplit")
            # If a recorder died while compressing, the plain file, which sorts first, is the whole one.
            bags[key].setdefault(int(match["part"] or 0), folder / name)
    for parts in bags.values():
        files = tuple(parts.values())
        if 0 in parts or METADATA in names:
            alone = len(bags) == 1 and (METADATA in names or len(files) > 1)
            yield Source(str(folder if alone else files[0]), files)
        else:
            yield from (Source(str(file), (file,)) for file in files)
    if METADATA not in names:
        tables = (folder / name for name in names if name.lower().endswith((".csv", ".tsv", ".tum")))
        yield from (Source(str(file), (file,)) for file in tables)
