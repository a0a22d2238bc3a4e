"""The drives in a table: timed poses with or without commands, a TUM trajectory, or waypoints."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Array
from dmpl_ros.recordings.containers.base import Channel
from dmpl_ros.recordings.csv_text import Sheet, read_sheets
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.streams import Kind, Stream
from dmpl_ros.recordings.waypoints import agrees_with_path, timed

_COMMANDS = ("v", "vy", "w", "steering")


class Table(NamedTuple):
    """One episode of a table, as the streams that a bag would give.

    Attributes:
        units_assumed: Whether nothing but the default says that positions are in metres.
    """

    poses: Stream
    commands: list[Stream]
    places: list[Stream]
    units_assumed: bool


def read_table(path: Path, note: Note, omni: bool = False) -> list[Table]:
    """Give each episode. Only on an `omni` base may the headings of waypoints leave their path."""
    sheets = read_sheets(path)
    return [_drive(each, note) if "t" in each.values else _waypoints(each, note, omni) for each in sheets]


def _drive(sheet: Sheet, note: Note) -> Table:
    values = sheet.values
    if "qw" in values and "yaw" not in values:
        x, y, z, w = (values[name] for name in ("qx", "qy", "qz", "qw"))
        values["yaw"] = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    rows = _complete(sheet, ("t",), "time", note)
    steps = np.diff(values["t"][rows])
    if (steps < 0).sum() > 0.9 * len(steps):
        rows, steps = rows[::-1], -steps[::-1]
    stamps, poses = values["t"][rows], np.column_stack([values[name][rows] for name in ("x", "y", "yaw")])
    if _in_degrees(poses[(np.abs(poses) < 1e9).all(axis=1)]):
        note("yaw is in degrees", "converted it to radians")
        poses[:, 2] *= math.pi / 180
    received = np.concatenate([[0.0], np.maximum(steps, 1e-6).cumsum()])[: len(rows)]
    commands = []
    if named := [name for name in _COMMANDS if name in values]:
        table = np.column_stack([values.get(name, np.full(len(values["t"]), np.nan)) for name in _COMMANDS])
        commands = [Stream(Channel(",".join(named), "CSV"), Kind.COMMAND, received, stamps, table[rows])]
    stream = Stream(Channel("t,x,y,yaw", "CSV"), Kind.POSE, received, stamps, poses)
    return Table(stream, commands, _places(sheet, rows, received), "x" not in sheet.with_units)


def _waypoints(sheet: Sheet, note: Note, omni: bool) -> Table:
    values, speed = sheet.values, "v" if "v" in sheet.values else "speed"
    rows = _complete(sheet, ("x", "y", speed), "position or speed", note)
    positions, speeds = np.column_stack([values["x"], values["y"]])[rows], values[speed][rows]
    yaw = values["yaw"][rows] if "yaw" in values else None
    if degrees := yaw is not None and _in_degrees(np.column_stack([positions, yaw])):
        yaw = np.radians(values["yaw"][rows])
    # Autoware writes radians and km/h. Autoware Mini has the same header, with degrees and m/s.
    if sheet.from_autoware and not degrees and speed not in sheet.with_units:
        note(
            "Autoware's waypoints give speeds in km/h",
            "converted them; a header of `velocity (m/s)` does not",
        )
        speeds = speeds / 3.6
    if yaw is not None and not (agrees_with_path(positions, yaw) or (omni and np.isfinite(yaw).all())):
        note(
            "the waypoints' yaw does not lie along their path", "faced along the path; --motion omni does not"
        )
        yaw = None
    time, poses, passed = timed(positions, yaw, speeds, note)
    stream = Stream(Channel("waypoints", "CSV"), Kind.POSE, time, time, poses)
    return Table(stream, [], _places(sheet, rows, passed), "x" not in sheet.with_units)


def _complete(sheet: Sheet, names: tuple[str, ...], what: str, note: Note) -> Array:
    """Give the numbers of the rows that have all of these columns."""
    usable = np.all([np.abs(sheet.values[name]) < 1e20 for name in names], axis=0)
    if not usable.all():
        note(f"{(~usable).sum():,} of {len(usable):,} rows have no {what}", "left out")
    return usable.nonzero()[0]


def _places(sheet: Sheet, rows: Array, times: Array) -> list[Stream]:
    """Give the names in the column `place`. One that fills several rows is marked in the middle of them."""
    if not sheet.places or not len(rows):
        return []
    order = rows.argsort()
    middles = [(first + last) / 2 for first, last, _ in sheet.places]
    received, names = np.interp(middles, rows[order], times[order]), [name for *_, name in sheet.places]
    order, unstamped = received.argsort(kind="stable"), np.full(len(names), np.nan)
    texts = [names[each] for each in order]
    return [Stream(Channel("place", "CSV"), Kind.PLACE, received[order], unstamped, unstamped, texts=texts)]


def _in_degrees(poses: Array) -> bool:
    if not len(poses) or not np.abs(poses[:, 2]).max() > 2 * math.pi + 0.1:
        return False
    # A base that moves sideways says nothing by its path, but no base turns by radians from row to row.
    turns = np.abs(np.diff(poses[:, 2]))
    if len(turns) and np.percentile(turns, 90) > 1.0 and np.abs(poses[:, 2]).max() > 4 * math.pi:
        return True
    return _astray(poses * (1, 1, math.pi / 180)) < _astray(poses) / 2


def _astray(pose: Array) -> float:
    """Give the metres that the poses move sideways to their own heading, over steps longer than noise."""
    pose = pose[:: max(min(len(pose) // 50, 10), 1)]
    step = np.diff(pose[:, :2], axis=0)
    return float(np.abs(step[:, 1] * np.cos(pose[1:, 2]) - step[:, 0] * np.sin(pose[1:, 2])).sum())
