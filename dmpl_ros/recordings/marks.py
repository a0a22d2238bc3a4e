"""The places that the teacher named, each with the time that they waited there."""

from collections.abc import Iterable

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration, Mark
from dmpl_ros.recordings.motion import spans

NEAR_IN_TIME = 2.0
_SHORTEST_PAUSE = 0.35


def marks_on(drive: Demonstration, named: Iterable[tuple[float, str]]) -> tuple[Mark, ...]:
    """Place (time, name) pairs on a drive. One made just before or after a pause is moved into it."""
    moving = drive.moving
    edges = np.append(drive.time, drive.time[-1] + SAMPLE_PERIOD)
    pauses = [
        (float(edges[each.start]), float(edges[each.stop - 1]), float(edges[each.stop] - edges[each.start]))
        for each in spans(moving)
        if not moving[each.start] and edges[each.stop] - edges[each.start] > _SHORTEST_PAUSE
    ]
    marks: dict[object, Mark] = {}
    for time, name in named:
        near = [(max(first - time, time - last, 0.0), first, last, wait) for first, last, wait in pauses]
        away, first, last, wait = min(near, default=(np.inf, 0.0, 0.0, 0.0))
        if away > NEAR_IN_TIME:
            first = last = float(drive.time[np.abs(drive.time - time).argmin()])
            wait = 0.0
        # A button that is pressed twice in one pause marks one place.
        marks.setdefault((name, first), Mark(name, min(max(time, first), last), round(wait, 1)))
    return tuple(marks.values())
