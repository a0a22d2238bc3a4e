"""The simulated robot and world that stand in for those of a model's lessons."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.lidar import each_view
from dmpl_ros.model.model import Model
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.world import World

# Neighbouring returns this near are joined into a wall, and so are those further apart on one line.
_JOINED_M, _JOINED_ON_A_LINE_M = 0.15, 0.6
_WALL_CELL = 0.04
# Nothing can stand where the middle of the robot passed.
_DRIVEN_OVER_M = 0.1


def taught_robot(model: Model, given: Mapping[str, Any]) -> RobotSettings:
    """Give the base that the lessons show, and their lidar if scans were kept, unless `given` differs."""
    (speed_gain, _, turn_gain), lag, wheelbase = model.response
    limits = model.limits
    shown: dict[str, Any] = {"wheels": model.motion.name, "speed_gain": speed_gain, "turn_gain": turn_gain}
    if lag is not None:
        shown["wheel_lag"] = min(lag, 5.0)
    if limits.max_steering_angle:
        shown |= {
            "axle_distance": model.motion(limits, wheelbase).wheelbase,
            "steering_lock": min(max(1.2 * limits.max_steering_angle, 0.05), 1.5),
            "steering_speed": min(max(limits.max_steering_rate, RobotSettings().steering_speed), 100.0),
        }
    if model.keyframes:
        reach = float(np.hypot(*model.keyframes.surfaces[:, :2].T).max())
        shown |= {"max_range": reach + 0.1, "scan_rate": 10.0, "range_noise": 0.01}
        views = each_view(model.lidar.view if model.lidar else None)
        # Several lidars stand in as one that sees all round.
        if len(views) == 1:
            mount = (*views[0].origin, 0.0, 0.0, 0.0, views[0].centre)
            sweep = min(max(views[0].width, 0.1), math.tau)
            shown |= {"sweep": sweep, "range_min": min(views[0].nearest, 10.0), "scanner_mount": mount}
    return RobotSettings.pick(shown | dict(given))


def taught_world(model: Model) -> World | None:
    """Give walls through the returns of the model's keyframes, or None if it has none."""
    keyframes = model.keyframes
    if keyframes is None:
        return None
    pieces = []
    for index in range(len(keyframes)):
        points, scan = keyframes.points(index), keyframes.scan(index)
        steps = np.diff(scan[:, :2], axis=0)
        gaps, off_line = np.hypot(*steps.T), np.abs((steps * scan[:-1, 2:]).sum(axis=1))
        aligned = ((scan[:-1, 2:] * scan[1:, 2:]).sum(axis=1) > 0.95) & (off_line < 0.03)
        pieces.append(
            np.hstack([points[:-1], points[1:]])[gaps < np.where(aligned, _JOINED_ON_A_LINE_M, _JOINED_M)]
        )
    walls = np.vstack(pieces)
    # Short pieces are the most exact, so each spot keeps its shortest.
    walls = walls[np.argsort(np.hypot(*(walls[:, 2:] - walls[:, :2]).T))]
    middles = (walls[:, :2] + walls[:, 2:]) / 2
    kept = np.unique(np.floor(middles / _WALL_CELL) @ (1, 1j), return_index=True)[1]
    aside = distances_to_paths(middles[kept], [each.pose for each in model.demonstrations]) > _DRIVEN_OVER_M
    return World(walls[kept[aside]])
