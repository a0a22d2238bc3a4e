"""Bringing the content of an older model file up to the present format."""

from itertools import pairwise
from typing import Any

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.features import places
from dmpl_ros.features.branch import pace_along
from dmpl_ros.features.spine import Spine
from dmpl_ros.geometry import Array
from dmpl_ros.motion.shown import demonstrated_limits


def migrate(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """Change a file's header and arrays in place. No reward changes."""
    if header["version"] == 1:
        _from_version_1(header, arrays)


def _from_version_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    # Its acceleration may have been assumed, so the braking is read from the stored drives instead.
    ends = np.cumsum([0, *(each["rows"] for each in header["demonstrations"])])
    tables = [arrays["demonstrations"][first:last] for first, last in pairwise(ends)]
    shown = demonstrated_limits([Demonstration(each[:, 0], each[:, 1:4], each[:, 4:]) for each in tables])
    limits, lidar = header["limits"], header["lidar"]
    limits["braking"] = min(shown.braking, limits["max_acceleration"])
    limits["turn_braking"] = min(shown.turn_braking, limits["max_turn_acceleration"])
    header |= {"motion": "differential", "response": {}}
    arrays["sideways"] = np.zeros(len(arrays["demonstrations"]))
    if lidar and lidar["view"]:
        lidar["view"] = [lidar["view"]]
    if header["features"] == "route":
        spine = Spine(arrays["features.spine"])
        progress, v, w = arrays["centres"][arrays["centres"][:, 4].argsort(), 4:].T
        arrays |= {
            "features.pace": pace_along(spine, [(np.column_stack([v, 0 * v, w]), progress)]),
            "features.one_way": np.zeros(len(spine.poses)),
            "features.branches": np.array([len(spine.poses)]),
            "features.places": places.packed([]),
        }
