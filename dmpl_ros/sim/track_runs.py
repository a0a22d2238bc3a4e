"""One closed-loop run on the track, by a teacher or a learner."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dmpl_ros.compiled import along_arc
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.features.lane import LaneFeatures
from dmpl_ros.features.road import locate
from dmpl_ros.geometry import Array, Twist
from dmpl_ros.observation import Observation
from dmpl_ros.sim.track import Scene, make_scene
from dmpl_ros.sim.track_drivers import STANDING_GAP, STYLES, TrackDriver

Policy = Callable[[Observation], Twist]

DURATION = 60.0
_STANDING_ROWS = 30
_STANDING_SPEED = 0.3
_INSTANTS = SAMPLE_PERIOD * np.arange(1, 5) / 4  # Contact is looked for between control steps too.


@dataclass(frozen=True, eq=False)
class TrackRun:
    """What was driven, its (N, 5) lane states, and how it ended.

    Attributes:
        outcome: `finished`, `collision`, `off_road` or `stalled`.
    """

    drive: Demonstration
    states: Array
    outcome: str

    @property
    def lane_deviation(self) -> float:
        """The mean distance from the middle of the nearest lane, lane changes included."""
        return float(np.abs(self.states[:, 0]).mean())

    @property
    def mean_speed(self) -> float:
        """The mean speed up to the run's last metre, which leaves out standing behind a parked car."""
        speeds = self.drive.action[:, 0]
        travelled = SAMPLE_PERIOD * np.abs(speeds).cumsum()
        return float(speeds[: 1 + np.searchsorted(travelled, travelled[-1] - 1.0)].mean())


def drive_track(scene: Scene, policy: Policy, style: str, duration: float = DURATION) -> TrackRun:
    """Drive a unicycle from rest until it crashes, leaves the road, stands for 3 s or finishes.

    To finish is to reach the end of an open road or last `duration` on a loop. For a style that
    follows cars, so is coming to rest close behind a parked one.
    """
    road, pose, command = scene.road, scene.start, (0.0, 0.0)
    rows, standing, outcome = [], 0, "finished" if road.looped else "stalled"
    for time in (SAMPLE_PERIOD * np.arange(round(duration / SAMPLE_PERIOD))).tolist():
        vehicles = scene.vehicles(time)
        command = policy(Observation(time, pose, command, vehicles=vehicles))
        rows.append((time, pose, command, vehicles))
        passed = [along_arc(*pose, command[0] * span, 0.0, command[1] * span) for span in _INSTANTS]
        pose = passed[-1]
        standing = standing + 1 if abs(command[0]) < _STANDING_SPEED else 0
        if scene.collides_along(np.array(passed), time + _INSTANTS):
            outcome = "collision"
        elif abs(locate(road.layout, pose[0], pose[1])[1]) > road.half_width:
            outcome = "off_road"
        elif road.at_end(pose):
            outcome = "finished"
        elif standing >= _STANDING_ROWS:
            outcome = "stalled"
        else:
            continue
        break
    times, poses, actions, cars = (np.array(column) for column in zip(*rows, strict=True))
    drive = Demonstration(times, poses, actions, vehicles=cars, source=f"{style} on the track")
    states = LaneFeatures.on(road).states_among(poses.T[:, :, None], cars)[:, :, 0].T
    if (
        outcome == "stalled"
        and STYLES[style].follows
        and not road.looped
        and states[-1, 3] < 1.5 * STANDING_GAP
    ):
        outcome = "finished"
    return TrackRun(drive, states, outcome)


def teacher_run(scene_name: str, style: str, seed: int, duration: float = DURATION) -> TrackRun:
    """Let the scripted driver of a style drive a scene."""
    scene = make_scene(scene_name, seed)
    return drive_track(scene, TrackDriver(scene.road, style, seed).command, style, duration)
