"""Which columns a table has, and in which units."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.problems import (
    NothingToLearn,
)

_SYNONYMS = {"time": "t", "timestamp": "t", "theta": "yaw", "psi": "yaw", "omega": "w", "velocity": "speed"}
_SYNONYMS |= {"vx": "speed", "tx": "x", "ty": "y"}
TEXTS = ("episode", "place")
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_ANGLES = {"rad": 1.0, "deg": math.pi / 180, "°": math.pi / 180}
_SPEEDS = {f"{unit}/s": scale for unit, scale in _LENGTHS.items()} | {"mps": 1.0}
_SPEEDS |= dict.fromkeys(("km/h", "kmh", "kmph", "kph"), 1 / 3.6) | {"mph": 0.44704}
UNITS: dict[str, dict[str, float]] = {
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
_TUM = ["t", "x", "y", "z", "qx", "qy", "qz", "qw"]
AUTOWARE_FLAG = "change_flag"
# Autoware's two older formats have no header, and no speed in their first line.
_OLD_AUTOWARE = {4: ["x", "y", "z", "velocity"], 5: ["x", "y", "z", "yaw", "velocity"]}


class Column(NamedTuple):
    """Where a column is, and the factor that makes it SI if its header names a unit."""

    place: int
    scale: float | None = None


Columns = dict[str, Column]


def split_cells(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Give each line's cells."""
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Give the number of the header's line, the delimiter and the header's cells."""
    nearest: Columns = {}
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            cells = next(split_cells([line], delimiter), [])
            columns = known_columns(cells)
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
        return numeric[0][0], ",", [*_OLD_AUTOWARE[widths[1]], AUTOWARE_FLAG]
    raise NothingToLearn(
        "is neither a bag nor UTF-8 text with a header such as t,x,y,yaw, nor a TUM trajectory"
    )


def _missing(columns: Columns) -> list[str]:
    waypoints = "t" not in columns and {"v", "speed"} & columns.keys()
    heading = () if columns.keys() >= set(_TUM[4:]) else ("yaw",)
    return [name for name in (("x", "y") if waypoints else ("t", "x", "y", *heading)) if name not in columns]


def known_columns(cells: list[str]) -> Columns:
    """Find the known columns."""
    exact: Columns = {}
    alike: Columns = {}
    for place, cell in enumerate(cells):
        if match := _HEADING.fullmatch(cell.lower()):
            name, unit = _SYNONYMS.get(match[1], match[1]), match[2]
            scale = UNITS.get(name, {}).get(unit) if unit else None
            if (scale or not unit) and (name in UNITS or name in TEXTS):
                if name in exact and name == match[1]:
                    raise RecordingError(f"has two columns named {name}")
                (exact if name == match[1] else alike).setdefault(name, Column(place, scale))
            elif name == "t" and unit in ("min", "h"):
                raise RecordingError(f"has its time in {unit}; t must be in seconds")
    return alike | exact


def with_unit_row(header: list[str], units: list[str]) -> Columns:
    """Read a row of units as part of the header above it."""
    units = [unit.strip(" -()[]") for unit in units]
    return known_columns([f"{name} {unit}" for name, unit in zip(header, units, strict=False)])
