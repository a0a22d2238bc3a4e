"""From the text of a CSV file, as people and programs save it, to columns of numbers."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.csv_header import (
    AUTOWARE_FLAG,
    TEXTS,
    UNITS,
    Column,
    find_header,
    known_columns,
    split_cells,
    with_unit_row,
)
from dmpl_ros.recordings.problems import (
    MAX_CSV_BYTES,
    MAX_MESSAGES,
    MAX_RECORDINGS,
    NothingToLearn,
    enforce,
)

_REMARK = re.compile(r"\s*#(?![A-Z/0]+[!?]?$)")  # Not a spreadsheet's error, such as #N/A.
_MISSING = ("", "na", "n/a", "#n/a", "null", "none")
_HEADER_LINES = 100
_LONGEST_LINE = 2**16


@dataclass
class Sheet:
    """One episode's rows.

    Attributes:
        values: Each known column, in SI units.
        with_units: The columns whose unit the file names.
        places: The first and last row of each name in the column `place`, and the name.
    """

    values: dict[str, Array]
    with_units: set[str]
    from_autoware: bool
    places: list[tuple[int, int, str]] = field(default_factory=list)


def read_sheets(path: Path) -> list[Sheet]:
    """Give each episode of a file."""
    enforce(path.stat().st_size, MAX_CSV_BYTES, "bytes in a CSV file")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as text:
        lines = _lines(text)
        start = list(islice(lines, _HEADER_LINES))
        if not start:
            raise NothingToLearn("is empty")
        line, delimiter, header = find_header(start)
        rest = chain(start[line:], lines)
        rows = map(str.split, rest) if delimiter == " " else split_cells(rest, delimiter)
        sheets = _read_rows(rows, line, header)
    if not sheets:
        raise NothingToLearn("has a header but no rows")
    return sheets


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE + 1):
        if len(line) > _LONGEST_LINE:
            raise NothingToLearn(f"has a line over the limit of {_LONGEST_LINE:,} characters")
        yield line.replace("\0", "\ufffd")


def _read_rows(reader: Iterator[list[str]], header_line: int, header: list[str]) -> list[Sheet]:
    columns = known_columns(header)
    # Beside a time, a speed is a measurement that the poses already hold.
    names = [name for name in UNITS if name in columns and (name != "speed" or "t" not in columns)]
    places = [columns[name].place for name in names]
    label_place, name_place = (columns.get(name, Column(len(header))).place for name in TEXTS)
    episodes: dict[str, array[float]] = {}
    named: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    label, line, width = "", header_line, len(header)
    try:
        for line, cells in enumerate(reader, header_line + 1):
            if cells and _REMARK.match(cells[0]) and 0 not in (label_place, name_place):
                continue
            if len(cells) > width and "".join(cells[width:]).strip():
                raise RecordingError(f"line {line} has more cells than the header; quote decimal commas")
            cells += [""] * (width + 1 - len(cells))
            try:
                numbers = [float(cells[place]) for place in places]
            except ValueError:
                if _is_no_row(cells, places, header):
                    continue
                if not episodes and (with_units := with_unit_row(header, cells)).keys() == columns.keys():
                    columns = with_units
                    continue
                if {".", ","} <= set("".join(cells[place] for place in places)):
                    raise RecordingError(
                        f"line {line} has points and commas in numbers; save it with no thousands separator"
                    ) from None
                numbers = [
                    _number(cells[place], name, line) for name, place in zip(names, places, strict=True)
                ]
            # A spreadsheet with merged cells names each episode only once.
            label = cells[label_place].strip().lower() or label
            if label not in episodes:
                enforce(len(episodes) + 1, MAX_RECORDINGS, "episodes")
                episodes[label] = array("d")
            if cells[name_place] and (name := cells[name_place].strip()):
                _add_place(named[label], len(episodes[label]) // len(names), name, line)
            episodes[label].extend(numbers)
            if line > MAX_MESSAGES:
                enforce(line, MAX_MESSAGES, "lines")
    except csv.Error as error:
        raise RecordingError(f"line {line + 1}: {error}") from error
    scales = [columns[name].scale or 1.0 for name in names]
    stated = {name for name in names if columns[name].scale}
    from_autoware = AUTOWARE_FLAG in (re.sub(r"\W+", "_", cell.strip().lower()) for cell in header)
    sheets = []
    for label, flat in episodes.items():
        table = np.frombuffer(flat).reshape(-1, len(names)) * scales
        sheets.append(Sheet(dict(zip(names, table.T, strict=True)), stated, from_autoware, named[label]))
    return sheets


def _add_place(places: list[tuple[int, int, str]], row: int, name: str, line: int) -> None:
    if "\ufffd" in name:
        raise RecordingError(f"line {line}: the name of the place is not UTF-8 text; save the file as UTF-8")
    first = places.pop()[0] if places and places[-1][1:] == (row - 1, name) else row
    places.append((first, row, name))


def _is_no_row(cells: list[str], places: list[int], header: list[str]) -> bool:
    """Tell an empty line, a title or the header again, as in files that were joined."""
    filled = sum(bool(cells[place].strip()) for place in places[:4])
    return filled < 2 or cells[places[1]] == header[places[1]]


def _number(cell: str, name: str, line: int) -> float:
    text = "".join(cell.split()).replace("\u2212", "-")
    if text.lower() in _MISSING:
        return math.nan
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise RecordingError(f"line {line}: {name} is {cell[:40]!r}, which is not a plain number") from None
