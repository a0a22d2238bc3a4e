"""One drive by a teacher, cleaned and evenly sampled: the input to every fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array, Velocity, as_pose
from dmpl_ros.lidar import Lidar
from dmpl_ros.observation import Observation

SAMPLE_PERIOD = 0.1
IDLE_SPEED = 0.01
IDLE_TURN_RATE = 0.03
_COLUMNS = ("time", "pose", "action", "points", "vehicles", "vy", "steering")


class Scan(NamedTuple):
    """One whole scan: (M, 2) returns in the base frame at `time`, less those from the robot itself."""

    time: float
    points: Array


class Mark(NamedTuple):
    """A place that the teacher named at the demonstration's `time`, and the seconds that they stood there."""

    name: str
    time: float
    wait: float = 0.0


class Response(NamedTuple):
    """How a base follows its commands.

    Attributes:
        gains: The share of a commanded vx, vy and w that it reaches.
        lag: The seconds by which its motion trails the commands; None if unknown.
        wheelbase: For a base that is told a steering angle, the metres between its axles; otherwise None.
    """

    gains: Velocity = (1.0, 1.0, 1.0)
    lag: float | None = None
    wheelbase: float | None = None


@dataclass(frozen=True, eq=False)
class Demonstration:
    """N rows, `SAMPLE_PERIOD` apart. Where the recording has a dropout, rows are missing.

    Attributes:
        time: (N,) seconds, increasing.
        pose: (N, 3) x, y and yaw, all in one frame and with no jump.
        action: (N, 2) the (v, w) that the robot executed.
        points: (N, K, 2) lidar returns in the base frame, padded with NaN: see `features.thinning`.
        vehicles: (N, V, 6) other cars as in `Observation.vehicles`, padded with NaN.
        source: Where it came from, for people to read.
        frame: The name of the poses' frame; empty if unknown.
        lidar: Set if a scan was recorded, even when `points` was not asked for.
        takeover: Whether a person took over from the controller to drive this.
        vy: (N,) the leftward speed, only if the base moves sideways on purpose.
        steering: (N,) the steering angle, if it was recorded.
        response: How the base followed its commands, if they were recorded.
        scans: Whole scans from every 0.25 m or 0.2 rad of the drive and from its end, for localising.
        marks: The places that the teacher named.
        noise: How noisy the positions and the headings were, if they have since been smoothed.
    """

    time: Array
    pose: Array
    action: Array
    points: Array | None = None
    vehicles: Array | None = None
    source: str = "demonstration"
    frame: str = ""
    lidar: Lidar | None = None
    takeover: bool = False
    vy: Array | None = None
    steering: Array | None = None
    response: Response | None = None
    scans: tuple[Scan, ...] = ()
    marks: tuple[Mark, ...] = ()
    noise: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        rows = len(self.time)
        if rows < 2 or self.pose.shape != (rows, 3) or self.action.shape != (rows, 2):
            raise RecordingError(f"{self.source}: needs two or more rows of time, (x, y, yaw) and (v, w)")
        if not all(np.isfinite(values).all() for values in (self.time, self.pose, self.action)):
            raise RecordingError(f"{self.source}: times, poses and actions must be finite")
        if (np.diff(self.time) <= 0).any():
            raise RecordingError(f"{self.source}: time must increase from row to row")

    @property
    def duration(self) -> float:
        """Seconds from the first row to the last."""
        return float(self.time[-1] - self.time[0])

    @property
    def path_length(self) -> float:
        """Metres travelled."""
        return float(np.hypot(*np.diff(self.pose[:, :2], axis=0).T).sum())

    @property
    def velocity(self) -> Array:
        """(N, 3) the vx, vy and w that the robot executed."""
        return np.insert(self.action, 1, 0.0 if self.vy is None else self.vy, axis=1)

    @property
    def moving(self) -> Array:
        """(N,) which rows are not idle."""
        vx, vy, w = self.velocity.T
        return (np.hypot(vx, vy) > IDLE_SPEED) | (np.abs(w) > IDLE_TURN_RATE)

    def rows(self, chosen: Array) -> "Demonstration":
        """Give the rows that a mask or a list of indices chooses."""
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return replace(self, **{name: each[chosen] for name, each in columns.items() if each is not None})

    def observation(self, row: int) -> Observation:
        """Give what a controller would have been told at `row`."""
        v, w = self.action[max(row - 1, 0)].tolist()
        return Observation(
            time=float(self.time[row]),
            pose=as_pose(self.pose[row]),
            twist=(v, w),
            points=_without_padding(self.points, row),
            view=self.lidar.view if self.lidar else None,
            vehicles=_without_padding(self.vehicles, row),
        )


def _without_padding(padded: Array | None, row: int) -> Array | None:
    if padded is None:
        return None
    values = padded[row].astype(float)
    return values[~np.isnan(values[:, 0])]
