"""Showing the controller a person's recorded drive, and comparing what it would have commanded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.geometry import IDENTITY, Array
from dmpl_ros.model.model import Model
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.settings.control import ControllerSettings

AGREEMENT = 0.25
_SMOOTHING_ROWS = 5
_STOPPING_ROWS = 30
_PATH_ROWS = 10


@dataclass(frozen=True, eq=False)
class Replay:
    """The N rows of a drive in which the robot moved.

    Attributes:
        commands: (N, 2) what the controller would have sent.
        agrees: (N,) whether both v and w are within `AGREEMENT` of their limits from the person's.
        unfamiliar: (N,) whether the model has no experience of the state.
    """

    drive: Demonstration
    commands: Array
    agrees: Array
    unfamiliar: Array


def replay(model: Model, recorded: Demonstration, control: Mapping[str, Any]) -> Replay:
    """Replay one drive. The controller ramps from its own last command, so it cannot copy the person's."""
    drive = recorded.rows(recorded.moving)
    # The recorded robot does not respond to these commands, so no delay or steering bias can be measured.
    controller = Controller(
        model, **{**control, "latency": 0.0, "steering_bias": 0.0, "check_obstacles": False}
    )
    count, least = len(drive.time), ControllerSettings().min_familiarity
    commands, unfamiliar = np.zeros((count, 2)), np.zeros(count, bool)
    for row in with_progress(range(count), "replaying"):
        if row and drive.time[row] - drive.time[row - 1] > 1.5 * SAMPLE_PERIOD:
            controller.pause()
        # A goal model is told where the person went next.
        if model.features.mission == "goal" and row % _PATH_ROWS == 0:
            controller.follow(drive.pose[row:, :2])
        # The drive is in the model's frame already.
        decision = controller.step(replace(drive.observation(row), correction=IDENTITY))
        lost = decision.status in (Status.FAR_FROM_ROUTE, Status.STRAYED, Status.UNSUITABLE_SENSOR)
        commands[row] = decision.command
        unfamiliar[row] = lost or (decision.familiarity is not None and decision.familiarity < least)
        if decision.status.holds and (decision.status is not Status.FINISHED or row < count - _STOPPING_ROWS):
            controller.start()
    # A keyboard's taps and a smooth command can mean the same.
    difference = uniform_filter1d(commands - drive.action, _SMOOTHING_ROWS, axis=0)
    allowed = AGREEMENT * np.array([model.limits.top_speed, model.limits.max_turn_rate])
    return Replay(drive, commands, (np.abs(difference) <= allowed).all(axis=1), unfamiliar)
