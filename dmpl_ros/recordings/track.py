"""Cleaning one pose topic: which clock to trust, and where the drive is broken."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from dmpl_ros.geometry import Array, wrap
from dmpl_ros.recordings.freezes import at_origin, frozen
from dmpl_ros.recordings.localiser import poses_at
from dmpl_ros.recordings.problems import Note, counted
from dmpl_ros.recordings.steps import without_steps
from dmpl_ros.recordings.streams import Stream

_CLOCK_STEP = 0.5
_DROPOUT = 0.5
_LONG_DROPOUT = 10.0
_JUMP_METRES = 0.25
_JUMP_RADIANS = 0.6
_GLITCH_SAMPLES = 3
_LONGEST_REPEAT = 2.0


@dataclass(frozen=True, eq=False)
class Track:
    """N poses on a clock that never jumps. The last four arrays describe the N - 1 steps between them.

    Attributes:
        time: Seconds from the first pose, running with the robot's motion.
        received: The recorder's clock.
        stamps: The headers' clock; None if it was not used.
        pose: With yaw unwrapped.
        measured: False where the topic only repeated itself, and the pose is filled in.
    """

    time: Array
    received: Array
    stamps: Array | None
    pose: Array
    measured: Array
    dropout: Array
    long_dropout: Array
    clock_jump: Array
    pose_jump: Array

    @property
    def breaks(self) -> Array:
        """(N - 1,) the steps across which the robot's way is unknown."""
        return self.dropout | self.clock_jump | self.pose_jump

    def time_of(self, stream: Stream, by_stamp: bool = True) -> Array:
        """Place another topic's messages on this clock: by their stamps if those agree, else by receipt."""
        received = np.maximum.accumulate(stream.received)
        time = np.interp(received, self.received, self.time)
        time += np.minimum(received - self.received[0], 0) + np.maximum(received - self.received[-1], 0)
        if self.stamps is None or not by_stamp:
            return time
        before = (np.searchsorted(self.received, received, side="right") - 1).clip(0)
        stamped = stream.stamps + (self.time - self.stamps)[before]
        agrees = np.abs(stamped - time) < 1.0
        # A recorder that was held up empties a short queue before a long one, so those messages look early.
        next_agreeing = np.minimum.accumulate(np.where(agrees, stamped, np.inf)[::-1])[::-1]
        overtook = (time < stamped) & (stamped < next_agreeing) & np.isfinite(next_agreeing)
        return np.where(agrees | overtook, stamped, time) if agrees.mean() > 0.5 else time


def valid_poses(stream: Stream) -> Array:
    """Tell which of a stream's poses are numbers that a robot on Earth could have."""
    return np.abs(stream.values).max(axis=1) < 1e9


def clean_track(stream: Stream, note: Note, join: bool = False) -> Track | None:
    """Drop what is wrong in a pose stream and mark its breaks. None if no clock advances.

    Args:
        join: Whether the path after a step in position may be moved, to carry on from where it was.
    """
    keep = valid_poses(stream).nonzero()[0]
    if invalid := len(stream.values) - len(keep):
        note(f"{stream.topic} has {counted(invalid, 'pose')} that cannot be used", "left out")
    received = np.maximum.accumulate(stream.received[keep])
    stamps = _usable_stamps(stream.stamps[keep], received, stream.values[keep])
    if stamps is None:
        note(f"the stamps of {stream.topic} do not advance", "used the times of receipt")
        clock = _without_jitter(received)
    else:
        clock = stamps
    timed = np.isfinite(clock).nonzero()[0]
    if len(timed) <= _GLITCH_SAMPLES or not np.ptp(clock[timed]):
        return None

    ordered = timed[without_glitches(len(timed), lambda i: _clock_jumps(clock[timed[i]], received[timed[i]]))]
    ordered = ordered[_in_order(clock[ordered], _clock_jumps(clock[ordered], received[ordered]))]
    if len(ordered) <= _GLITCH_SAMPLES:
        return None
    if disordered := len(timed) - len(ordered):
        note(f"{stream.topic} has {counted(disordered, 'pose')} out of order in time", "left out")
    clock, received, pose = clock[ordered], received[ordered], stream.values[keep[ordered]]
    clock_jump = _clock_jumps(clock, received)
    steps = np.where(clock_jump, np.maximum(np.diff(received), 1e-3), np.diff(clock))
    time = np.concatenate([[0.0], steps.cumsum()])
    given = pose[:, :2].copy()
    if _fill_held_positions(time, pose):
        note(f"{stream.topic} repeats each position until the next fix", "interpolated between fixes")
    between_fixes = (given != pose[:, :2]).any(axis=1)
    if not (measured := ~frozen(time, pose)).all():
        lost = np.diff(time, prepend=0)[~measured].sum()
        note(f"{stream.topic} freezes and catches up, for {lost:.1f} s in all", "filled in the path there")
        pose = poses_at(time, time[measured], pose[measured])

    steady = without_glitches(len(time), lambda i: _pose_jumps(time[i], pose[i]))
    if len(steady) <= _GLITCH_SAMPLES:
        return None
    if spikes := len(time) - len(steady):
        note(f"{stream.topic} has {counted(spikes, 'pose')} far from those around", "left out")
    time, pose, steps = time[steady], pose[steady], np.diff(time[steady])
    pose[:, 2] = np.unwrap(pose[:, 2])
    dropout = steps > min(max(_DROPOUT, 2.5 * float(np.median(steps))), _LONG_DROPOUT)
    clock_jump = np.diff(np.concatenate([[0], clock_jump.cumsum()])[steady]) > 0
    measured = (measured & ~between_fixes)[steady]
    pose = without_steps(time, pose, ~dropout & ~clock_jump & measured[1:] & measured[:-1], join, note)
    return Track(
        time=time,
        received=received[steady],
        stamps=None if stamps is None else clock[steady],
        pose=pose,
        measured=measured,
        dropout=dropout,
        long_dropout=steps > _LONG_DROPOUT,
        clock_jump=clock_jump,
        pose_jump=_pose_jumps(time, pose),
    )


def without_glitches(count: int, breaks: Callable[[Array], Array]) -> Array:
    """Give the indices left when short runs between breaks are dropped.

    A wild value breaks the series twice. Without it the two sides join up again, unlike those of a real jump.
    """
    indices = np.arange(count)
    run = np.concatenate([[0], breaks(indices).cumsum()])
    long = np.bincount(run)[run] > _GLITCH_SAMPLES
    return indices[long] if long.any() else indices


def _usable_stamps(stamps: Array, received: Array, poses: Array) -> Array | None:
    """Give stamps with repeats spread out and NaN for duplicate messages; None if they are no clock."""
    if not np.isfinite(stamps).all():
        return None
    steps = np.diff(stamps)
    fresh = np.concatenate([[True], (steps != 0) | np.diff(poses, axis=0).any(axis=1)]).nonzero()[0]
    ticks = np.concatenate([[True], np.diff(stamps[fresh]) != 0]).nonzero()[0]
    last_repeats = np.append(ticks[1:], len(fresh)) - 1
    frozen = (received[fresh[last_repeats]] - received[fresh[ticks]]).max() > _LONGEST_REPEAT
    resets = (steps < -_CLOCK_STEP).sum()
    if frozen or (steps > 0).sum() <= 2 * (steps < 0).sum() or resets > max(3, np.ptp(received) / 3):
        return None
    # A simulator's clock may tick more slowly than its odometry.
    spread = np.full(len(stamps), np.nan)
    spread[fresh] = np.interp(np.arange(len(fresh)), ticks, stamps[fresh[ticks]], right=np.nan)
    return spread


def _without_jitter(received: Array) -> Array:
    """Even out times of receipt, since messages are sent more regularly than they arrive."""
    runs = np.split(received - received[0], (np.diff(received) > _DROPOUT).nonzero()[0] + 1)
    padded = (np.pad(run, 4, mode="reflect", reflect_type="odd") for run in runs)
    return np.concatenate([np.convolve(run, np.full(9, 1 / 9), mode="valid") for run in padded])


def _clock_jumps(clock: Array, received: Array) -> Array:
    """Mark steps back, and steps forward that the recorder's clock did not make too."""
    steps, waits = np.diff(clock), np.diff(received)
    usual_wait = float(np.median(waits))
    if not usual_wait:
        return steps < -_CLOCK_STEP
    pace = max(float(np.median(steps)) / usual_wait, 1.0)
    return (steps < -_CLOCK_STEP) | (steps > 1.0 + 3 * pace * waits)


def _in_order(clock: Array, jumps: Array) -> Array:
    """Mark the times that are later than all before them since the last jump."""
    runs = np.split(clock, jumps.nonzero()[0] + 1)
    return np.concatenate([np.diff(np.maximum.accumulate(run), prepend=-np.inf) > 1e-6 for run in runs])


def _fill_held_positions(time: Array, pose: Array) -> bool:
    """Interpolate in place if positions come from a slower sensor, such as GPS. Tell whether they do."""
    fixes = np.flatnonzero(np.diff(pose[:, :2], axis=0).any(axis=1)) + 1
    if len(fixes) < 5 or (np.diff(fixes) == 1).mean() > 0.2:
        return False
    period = float(np.median(np.diff(time[fixes])))
    # If the heading is held as well, these are freezes of the whole pose.
    if period > _LONGEST_REPEAT or not np.delete(np.diff(pose[:, 2]), fixes - 1).any():
        return False
    # After a longer wait the robot stood, or fixes were missed: it is taken to set off one period before.
    waited = np.diff(time[fixes], prepend=-np.inf) > 2.5 * period
    times = np.concatenate([time[fixes], time[fixes[waited]] - period])
    positions = np.concatenate([pose[fixes, :2], pose[fixes[waited] - 1, :2]])
    order = times.argsort()
    for axis in (0, 1):
        pose[:, axis] = np.interp(time, times[order], positions[order, axis])
    return True


def _pose_jumps(time: Array, pose: Array) -> Array:
    """Mark steps that are far longer than the speed around them explains, whatever that speed is."""
    steps, change = np.diff(time), np.diff(pose, axis=0)
    after_dropout, period = steps > _DROPOUT, np.median(steps)
    jumps = np.zeros(len(steps), bool)
    moves = np.hypot(change[:, 0], change[:, 1]), np.abs(wrap(change[:, 2]))
    for moved, slack in zip(moves, (_JUMP_METRES, _JUMP_RADIANS), strict=True):
        if (suspects := moved > slack).any():
            rate = median_filter(moved / steps, 7, mode="mirror")
            # While nothing was heard, the robot may have gone as fast as it ever does.
            rate = np.where(after_dropout, rate.max(), maximum_filter1d(rate, 5))
            jumps |= suspects & (moved > slack + period**2 + 2 * rate * np.maximum(steps, period))
    return jumps | (after_dropout & at_origin(pose[1:]) & (moves[0] > _JUMP_METRES))
