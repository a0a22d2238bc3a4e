"""From a cleaned track to evenly spaced rows, divided into episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dmpl_ros.demonstration import IDLE_SPEED, IDLE_TURN_RATE, SAMPLE_PERIOD
from dmpl_ros.errors import RecordingError
from dmpl_ros.features.spine import travel
from dmpl_ros.geometry import Array, compose, relative, transform_points, wrap
from dmpl_ros.recordings import motion
from dmpl_ros.recordings.localiser import odometry_origin, poses_at
from dmpl_ros.recordings.problems import MAX_HOURS, Note, counted, enforce
from dmpl_ros.recordings.streams import DRIVING, TAKEOVER, Stream
from dmpl_ros.recordings.track import Track, valid_poses, without_glitches

_COASTING = 1.0
_LATCHED_DELAY = 5.0
_SLIPPING, _SIDEWAYS = 0.12, 0.6
_RELOCALISED = 0.75
_LOCALISER_SMOOTHING = 0.5


@dataclass(eq=False)
class Rows:
    """A whole recording at `SAMPLE_PERIOD`, on its track's clock. Each array has one entry a row.

    Attributes:
        run: Numbers the stretches that have no dropout or jump in them.
        piece: Numbers the stretches that have no jump or long dropout in them.
        pose: As the track has it, for placing what the sensors saw.
        driver: `DRIVING` where the controller drove, `TAKEOVER` where a person had taken over, else 0.
        learnable: False where the controller drove, or something that the fit needs is missing.
    """

    time: Array
    run: Array
    piece: Array
    pose: Array
    action: Array
    driver: Array
    learnable: Array

    @property
    def velocity(self) -> Array:
        return np.insert(self.action, 1, 0.0, axis=1)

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


def spans(labels: Array) -> list[slice]:
    """Give the stretches over which `labels` stay the same."""
    edges = [0, *(np.diff(labels).nonzero()[0] + 1).tolist(), len(labels)]
    return [slice(start, end) for start, end in pairwise(edges) if end > start]


def resample(track: Track, note: Note) -> Rows:
    """Sample each unbroken run of the track, with the motion as the action."""
    broken = track.clock_jump | track.pose_jump | track.long_dropout
    run, piece = (np.concatenate([[0], marks.cumsum()]) for marks in (broken | track.dropout, broken))
    enforce(np.diff(track.time)[np.diff(run) == 0].sum() / 3600, MAX_HOURS, "hours of recording")
    _note_breaks(track, broken, note)
    pose, period, parts = _checked_headings(track.pose, note), track.period, []
    for span in spans(run):
        known = track.time[span]
        origin = track.time[np.searchsorted(piece, piece[span.start])]
        first, last = (known[[0, -1]] - origin) / SAMPLE_PERIOD + (-1e-4, 1e-4)
        ticks = np.arange(np.ceil(first), np.floor(last) + 1) if len(known) > 1 else np.empty(0)
        time = origin + ticks * SAMPLE_PERIOD
        labels = (np.full(len(time), label[span.start]) for label in (run, piece))
        action = motion.measured_motion(time, known, pose[span], period)
        parts.append((time, *labels, poses_at(time, known, pose[span]), action))
    time, run, piece, pose, action = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Rows(time, run, piece, pose, action, np.zeros(len(time)), np.diff(time, prepend=-1) > 0)


def _note_breaks(track: Track, broken: Array, note: Note) -> None:
    if len(lost := np.diff(track.time)[track.dropout & ~broken]):
        note(f"{counted(len(lost), 'dropout')} in the poses, {lost.sum():.1f} s in all", "no rows made there")
    kinds = {"clock jump": track.clock_jump, "pose jump": track.pose_jump, "long dropout": track.long_dropout}
    for kind, marks in kinds.items():
        if len(times := track.time[:-1][marks]):
            note(f"{counted(len(times), kind)}, first after {times[0]:.1f} s", "began a new episode there")


def _checked_headings(pose: Array, note: Note) -> Array:
    slip = motion.usual_slip(pose)
    found = f"the heading is usually {np.degrees(slip):.0f} degrees off the line of travel"
    if slip > _SIDEWAYS:
        raise RecordingError(
            f"{found}: the yaw is wrong, or the robot moves sideways, which cannot be learned"
        )
    if slip > _SLIPPING:
        note(found, "turned it onto that line")
        return motion.along_travel(pose)
    return pose


def apply_commands(rows: Rows, track: Track, candidates: Sequence[Stream], note: Note) -> Stream | None:
    """Put commands in place of the motion where it bears them out. Give the topic that did so best."""
    moving = (np.abs(rows.action) > (2 * IDLE_SPEED, 2 * IDLE_TURN_RATE)).any(axis=1) & rows.learnable

    def compare(commands: Array, scale: Array | float = 0.0) -> tuple[Array, float]:
        executed = np.concatenate(
            [motion.borne_out(commands[each], rows.action[each], scale) for each in spans(rows.run)]
        )
        return executed, (executed | np.isnan(commands[:, 1:]) & (False, True))[moving].all(axis=1).mean()

    best = None
    for stream in candidates if moving.any() else ():
        commands = motion.held_commands(rows.time, track.time_of(stream, by_stamp=False), stream.values)
        executed, share = compare(commands)
        # Measured velocities are Twists too, and match the motion even better than the commands do.
        score = share + 0.5 * any(word in stream.topic for word in ("cmd", "command", "teleop")) * (
            share > 0.1
        )
        if best is None or score > best[0]:
            best = score, stream, commands, executed
    if best is None:
        return None
    _, stream, commands, executed = best
    # Every base smooths a stick's jitter away. Only what is large beside the whole drive is worth a word.
    share = compare(commands, np.abs(rows.action[moving]).max(axis=0))[1]
    if share < 0.9:
        note(
            f"the motion does not match {stream.topic} for {1 - share:.0%} of the drive",
            "learned the motion there",
        )
    rows.action = np.where(executed, commands, rows.action)
    return stream


def apply_status(rows: Rows, track: Track, status: Stream, note: Note) -> None:
    """Rule out what the controller drove, and mark what a person drove on taking over from it."""
    times = track.time_of(status)
    if times[0] < _LATCHED_DELAY:
        times[0] = -np.inf
    # A status that could not be decoded may have been `driving`.
    now = motion.held_commands(rows.time, times, np.nan_to_num(status.values, nan=DRIVING))[:, 0]
    last_driven = np.maximum.accumulate(np.where(now == DRIVING, rows.time, -np.inf))
    own = (rows.time - last_driven <= _COASTING) & (now != TAKEOVER)
    rows.driver[now == TAKEOVER] = TAKEOVER
    rows.driver[own] = DRIVING
    rows.learnable &= ~own
    if own.any():
        note(f"the controller drove for {own.sum() * SAMPLE_PERIOD:.1f} s", "not learned from")


def localised(rows: Rows, track: Track, localiser: Stream, note: Note) -> Array:
    """Give the rows' poses in the localiser's frame. Pieces that it says nothing about are ruled out."""
    valid = valid_poses(localiser)
    times, fixes = track.time_of(localiser)[valid], localiser.values[valid]
    pose, before = rows.pose.copy(), rows.learnable.sum()
    # A localiser that speaks only on motion leaves its last pose for whoever subscribes later.
    at = times.clip(0)
    for span in spans(rows.piece):
        known = rows.time[span]
        nearest = known[np.searchsorted(known, at).clip(max=len(known) - 1)]
        usable = (np.abs(nearest - at) <= 2 * SAMPLE_PERIOD).nonzero()[0]
        if len(usable):
            usable = usable[at[usable].argsort(kind="stable")]
            pose[span] = _corrected(known, rows.pose[span], at[usable], fixes[usable], note)
        else:
            rows.learnable[span] = False
    if lost := before - rows.learnable.sum():
        note(f"{localiser.topic} is silent in episodes of {lost * SAMPLE_PERIOD:.1f} s", "left them out")
    return pose


def _corrected(time: Array, odometry: Array, fix_times: Array, fixes: Array, note: Note) -> Array:
    """Keep the odometry's smooth shape and take the localiser's placing, averaged along the path."""
    at_fixes = poses_at(fix_times, time, odometry)
    origins = odometry_origin(fixes, at_fixes)

    def leaps(i: Array) -> Array:
        miss = compose(origins[i[:-1]], at_fixes[i[1:]]) - fixes[i[1:]]
        allowed = _RELOCALISED + 0.2 * np.hypot(*np.diff(at_fixes[i, :2], axis=0).T)
        return np.hypot(miss[:, 0], miss[:, 1]) + np.abs(wrap(miss[:, 2])) > allowed

    steady = without_glitches(len(fixes), leaps)
    steady = steady[max(spans(np.append(0, leaps(steady).cumsum())), key=lambda span: span.stop - span.start)]
    if dropped := len(fixes) - len(steady):
        note(f"the localiser contradicts the odometry in {counted(dropped, 'pose')}", "used odometry there")
    # A point's image is linear in the origin's position, cosine and sine, so those can be averaged.
    x, y, yaw = origins[steady].T
    distance = travel(odometry)
    grid = np.linspace(0, distance[-1], min(int(distance[-1] / 0.05), 4 * len(time)) + 2)
    width = _LOCALISER_SMOOTHING / max(grid[1], 0.05)
    at = np.interp(fix_times[steady], time, distance)
    x, y, cos, sin = (
        np.interp(distance, grid, gaussian_filter1d(np.interp(grid, at, column), width, mode="nearest"))
        for column in (x, y, np.cos(yaw), np.sin(yaw))
    )
    frames = np.column_stack([x, y, np.unwrap(np.arctan2(sin, cos))])
    positions = transform_points(frames, odometry[:, :2] * np.hypot(cos, sin)[:, None])
    return np.column_stack([positions, odometry[:, 2] + frames[:, 2]])
