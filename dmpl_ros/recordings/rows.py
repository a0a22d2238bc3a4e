"""From a cleaned track to evenly spaced rows."""

from dataclasses import dataclass

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.geometry import Array, compose, relative
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.motion import held_commands, spans
from dmpl_ros.recordings.noise import pose_noise
from dmpl_ros.recordings.problems import MAX_HOURS, Note, counted, enforce
from dmpl_ros.recordings.smoothing import needs_smoothing, sampled_rows, smoothed_rows
from dmpl_ros.recordings.streams import DRIVING, TAKEOVER, Stream
from dmpl_ros.recordings.track import Track

_COASTING = 1.0
_LATCHED_DELAY = 5.0


@dataclass(eq=False)
class Rows:
    """A whole recording at `SAMPLE_PERIOD`, on its track's clock. Each array has one entry a row.

    Attributes:
        run: Numbers the stretches that have no dropout or jump in them.
        piece: Numbers the stretches that have no jump or long dropout in them.
        pose: In the track's frame, with its noise smoothed away.
        velocity: The vx, vy and w that the base executed from each row to the next.
        driver: `DRIVING` where the controller drove, `TAKEOVER` where a person had taken over, else 0.
        learnable: False where the controller drove, or something that the fit needs is missing.
        smoothed: Whether any of the track's poses were noisy or sparse.
        noise: As in `Demonstration`.
    """

    time: Array
    run: Array
    piece: Array
    pose: Array
    velocity: Array
    driver: Array
    learnable: Array
    smoothed: bool = False
    noise: tuple[float, float] = (0.0, 0.0)

    @property
    def episode(self) -> Array:
        """Numbers the stretches between breaks and changes of driver."""
        return (np.diff(self.piece, prepend=0) + np.diff(self.driver, prepend=0).astype(bool)).cumsum()

    def offsets(self, times: Array) -> Array:
        """Give the robot's pose at each of the N `times`, as seen from the row of the same number."""
        first, last = np.searchsorted(self.run, self.run), np.searchsorted(self.run, self.run, "right") - 1
        within = times.clip(self.time[first], self.time[last])
        beyond = self.velocity * (times - within)[:, None]
        return relative(self.pose, compose(poses_at(within, self.time, self.pose), beyond))


def resample(track: Track, note: Note) -> Rows:
    """Sample each unbroken run of the track, and work out the motion."""
    broken = track.clock_jump | track.pose_jump | track.long_dropout
    run, piece = (np.concatenate([[0], marks.cumsum()]) for marks in (track.breaks, broken))
    enforce(np.diff(track.time)[np.diff(run) == 0].sum() / 3600, MAX_HOURS, "hours of recording")
    _note_breaks(track, broken, note)
    parts = []
    for span in spans(run):
        known = track.time[span]
        origin = track.time[np.searchsorted(piece, piece[span.start])]
        first, last = (known[[0, -1]] - origin) / SAMPLE_PERIOD + (-1e-4, 1e-4)
        ticks = np.arange(np.ceil(first), np.floor(last) + 1) if len(known) > 1 else np.empty(0)
        parts.append(
            (
                origin + ticks * SAMPLE_PERIOD,
                *(np.full(len(ticks), each[span.start]) for each in (run, piece)),
            )
        )
    time, run, piece = (np.concatenate(column) for column in zip(*parts, strict=True))
    pose, velocity = np.zeros((2, len(time), 3))
    rows = Rows(time, run, piece, pose, velocity, np.zeros(len(time)), np.diff(time, prepend=-1) > 0)
    follow_track(rows, track)
    return rows


def follow_track(rows: Rows, track: Track, commands: Array | None = None) -> None:
    """Set the rows' poses and velocities. (N, 3) `commands` help to tell slow motion from noise."""
    runs = spans(np.append(0, track.breaks.cumsum()))
    for span in spans(rows.run):
        known = runs[rows.run[span.start]]
        measured = track.measured[known] | (track.measured[known].sum() < 2)
        time, pose = track.time[known][measured], track.pose[known][measured]
        asked = None if commands is None else commands[span]
        if len(rows.time[span]) >= 3 and needs_smoothing(time, pose):
            rows.pose[span], rows.velocity[span] = smoothed_rows(rows.time[span], time, pose, asked)
            rows.smoothed, rows.noise = True, max(rows.noise, pose_noise(time, pose))
        else:
            rows.pose[span], rows.velocity[span] = sampled_rows(rows.time[span], time, pose)


def _note_breaks(track: Track, broken: Array, note: Note) -> None:
    if len(lost := np.diff(track.time)[track.dropout & ~broken]):
        note(f"{counted(len(lost), 'dropout')} in the poses, {lost.sum():.1f} s in all", "no rows made there")
    kinds = {"clock jump": track.clock_jump, "pose jump": track.pose_jump, "long dropout": track.long_dropout}
    for kind, marks in kinds.items():
        if len(times := track.time[:-1][marks]):
            note(f"{counted(len(times), kind)}, first after {times[0]:.1f} s", "began a new episode there")


def apply_status(rows: Rows, track: Track, status: Stream, note: Note) -> None:
    """Rule out what the controller drove, and mark what a person drove on taking over from it."""
    times = track.time_of(status)
    if times[0] < _LATCHED_DELAY:
        times[0] = -np.inf
    # A status that could not be decoded may have been `driving`.
    now = held_commands(rows.time, times, np.nan_to_num(status.values, nan=DRIVING))[:, 0]
    last_driven = np.maximum.accumulate(np.where(now == DRIVING, rows.time, -np.inf))
    own = (rows.time - last_driven <= _COASTING) & (now != TAKEOVER)
    rows.driver[now == TAKEOVER] = TAKEOVER
    rows.driver[own] = DRIVING
    rows.learnable &= ~own
    if own.any():
        note(f"the controller drove for {own.sum() * SAMPLE_PERIOD:.1f} s", "not learned from")
