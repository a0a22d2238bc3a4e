"""Named places on a route, and how they are stored in a model."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmpl_ros.geometry import Array, Pose, as_pose


class Place(NamedTuple):
    """A pose that the teacher named.

    A name that was marked twice has two of these, and the first is its goal.

    Attributes:
        branch, station: Where on the network it lies.
        wait: The seconds to stand there when the whole route is driven. Infinite means until told to go on.
    """

    name: str
    pose: Pose
    branch: int
    station: int
    wait: float = 0.0


def packed(places: Sequence[Place]) -> Array:
    """Give the places as the bytes of a JSON list, since a model holds only numeric arrays."""
    entries = [each._asdict() | {"wait": each.wait if each.wait < math.inf else None} for each in places]
    return np.frombuffer(json.dumps(entries).encode(), np.uint8)


def unpacked(stored: Array) -> tuple[Place, ...]:
    """Undo `packed`."""
    return tuple(
        Place(
            str(each["name"]),
            as_pose(each["pose"]),
            int(each["branch"]),
            int(each["station"]),
            math.inf if each["wait"] is None else float(each["wait"]),
        )
        for each in json.loads(stored.tobytes())
    )
