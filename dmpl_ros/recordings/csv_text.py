"""From the text of a CSV file, as people and programs save it, to columns of numbers."""

import csv
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array
from dmpl_ros.recordings.problems import (
    MAX_CSV_BYTES,
    MAX_MESSAGES,
    MAX_RECORDINGS,
    NothingToLearn,
    enforce,
)

_SYNONYMS = {"time": "t", "timestamp": "t", "theta": "yaw", "psi": "yaw", "omega": "w", "velocity": "speed"}
_SYNONYMS |= {"vx": "speed", "tx": "x", "ty": "y"}
_TEXTS = ("episode", "place")
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLES = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_SPEEDS = {f"{unit}/s": scale for unit, scale in _LENGTHS.items()} | {"mps": 1.0}
_SPEEDS |= dict.fromkeys(("km/h", "kmh", "kmph", "kph"), 1 / 3.6) | {"mph": 0.44704}
_UNITS: dict[str, dict[str, float]] = {
    "t": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "x": _LENGTHS,
    "y": _LENGTHS,
    "yaw": _ANGLES,
    **dict.fromkeys(("v", "vy", "speed"), _SPEEDS),
    "w": {f"{unit}/s": scale for unit, scale in _ANGLES.items()},
    "steering": _ANGLES | {"angle": 1.0},
    **{name: {} for name in ("qx", "qy", "qz", "qw")},
}
_HEADING = re.compile(r"[#%\s]*([a-z]+)(?:\s*[(\[_ ]\s*([^)\]]*?)\s*[)\]]?)?\s*")
_NUMBERS = re.compile(r"[\s,]*[-+]?[\d.][-+\d.eE,\s]*")
_MISSING = ("", "na", "n/a", "#n/a", "null", "none")
_HEADER_LINES = 100
_LONGEST_LINE = 2**16

_TUM = ["t", "x", "y", "z", "qx", "qy", "qz", "qw"]
_AUTOWARE_FLAG = "change_flag"
# Autoware's two older formats have no header, and no speed in their first line.
_OLD_AUTOWARE = {4: ["x", "y", "z", "velocity"], 5: ["x", "y", "z", "yaw", "velocity"]}


class Column(NamedTuple):
    """Where a column is, and the factor that makes it SI if its header names a unit."""

    place: int
    scale: float | None = None


Columns = dict[str, Column]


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
        line, delimiter, header = _find_header(start)
        rest = chain(start[line:], lines)
        rows = map(str.split, rest) if delimiter == " " else _cells(rest, delimiter)
        sheets = _read_rows(rows, line, header)
    if not sheets:
        raise NothingToLearn("has a header but no rows")
    return sheets


def _cells(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(_LONGEST_LINE + 1):
        if len(line) > _LONGEST_LINE:
            raise NothingToLearn(f"has a line over the limit of {_LONGEST_LINE:,} characters")
        yield line.replace("\0", "\ufffd")


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Give the number of the header's line, the delimiter and the header's cells."""
    nearest: Columns = {}
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            cells = next(_cells([line], delimiter), [])
            columns = _columns(cells)
            if not _missing(columns):
                return number, delimiter, cells
            nearest = max(nearest, columns, key=len)
    if len(nearest) > 1:
        raise NothingToLearn(
            f"has no column {', '.join(_missing(nearest))}; it needs t, x, y and yaw in s, m and rad,"
            " or waypoints of x, y and speed"
        )
    numeric = [(number, line) for number, line in enumerate(lines) if _NUMBERS.fullmatch(line)]
    if numeric and "," not in numeric[0][1] and len(numeric[0][1].split()) == len(_TUM):
        return numeric[0][0], " ", _TUM
    widths = [line.count(",") + 1 for _, line in numeric[:2]]
    if len(widths) == 2 and widths[0] + 1 == widths[1] in _OLD_AUTOWARE:
        return numeric[0][0], ",", [*_OLD_AUTOWARE[widths[1]], _AUTOWARE_FLAG]
    raise NothingToLearn(
        "is neither a bag nor UTF-8 text with a header such as t,x,y,yaw, nor a TUM trajectory"
    )


def _missing(columns: Columns) -> list[str]:
    waypoints = "t" not in columns and {"v", "speed"} & columns.keys()
    heading = () if columns.keys() >= set(_TUM[4:]) else ("yaw",)
    return [name for name in (("x", "y") if waypoints else ("t", "x", "y", *heading)) if name not in columns]


def _columns(cells: list[str]) -> Columns:
    """Find the known columns."""
    exact: Columns = {}
    alike: Columns = {}
    for place, cell in enumerate(cells):
        if match := _HEADING.fullmatch(cell.lower()):
            name, unit = _SYNONYMS.get(match[1], match[1]), match[2]
            scale = _UNITS.get(name, {}).get(unit) if unit else None
            if (scale or not unit) and (name in _UNITS or name in _TEXTS):
                if name in exact and name == match[1]:
                    raise RecordingError(f"has two columns named {name}")
                (exact if name == match[1] else alike).setdefault(name, Column(place, scale))
            elif name == "t" and unit in ("min", "h"):
                raise RecordingError(f"has its time in {unit}; t must be in seconds")
    return alike | exact


def _read_rows(reader: Iterator[list[str]], header_line: int, header: list[str]) -> list[Sheet]:
    columns = _columns(header)
    # Beside a time, a speed is a measurement that the poses already hold.
    names = [name for name in _UNITS if name in columns and (name != "speed" or "t" not in columns)]
    places = [columns[name].place for name in names]
    label_place, name_place = (columns.get(name, Column(len(header))).place for name in _TEXTS)
    episodes: dict[str, array[float]] = {}
    named: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
    label, line, width = "", header_line, len(header)
    try:
        for line, cells in enumerate(reader, header_line + 1):
            if cells and cells[0].lstrip().startswith("#") and 0 not in (label_place, name_place):
                continue
            if len(cells) > width and "".join(cells[width:]).strip():
                raise RecordingError(f"line {line} has more cells than the header; quote decimal commas")
            cells += [""] * (width + 1 - len(cells))
            try:
                numbers = [float(cells[place]) for place in places]
            except ValueError:
                if _is_no_row(cells, places, header):
                    continue
                if not episodes and (with_units := _with_units(header, cells)).keys() == columns.keys():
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
    from_autoware = _AUTOWARE_FLAG in (re.sub(r"\W+", "_", cell.strip().lower()) for cell in header)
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


def _with_units(header: list[str], units: list[str]) -> Columns:
    """Read a row of units as part of the header above it."""
    units = [unit.strip(" -()[]") for unit in units]
    return _columns([f"{name} {unit}" for name, unit in zip(header, units, strict=False)])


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
