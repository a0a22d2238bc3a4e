"""Matching a topic's messages to rows, so that a second pass over the bag decodes only those needed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.recordings.bag import UNDECODABLE, Bag, decoder
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.track import Track

_FRESH = 0.3


def nearest(times: Array, rows: Rows, track: Track) -> Array:
    """Give each row the index of the nearest of `times` in its own run; -1 if none is fresh."""
    order = times.argsort(kind="stable")
    ordered = times[order]
    chosen = order[np.searchsorted((ordered[:-1] + ordered[1:]) / 2, rows.time)]
    # Between the last pose of one run and the first of the next, the robot's place is unknown.
    breaks = np.append(track.breaks, False)
    edges = np.column_stack([track.time[breaks], track.time[np.roll(breaks, 1)]]).ravel()
    same_run = np.searchsorted(edges, times[chosen]) == 2 * rows.run
    return np.where(same_run & (np.abs(times[chosen] - rows.time) <= _FRESH) & rows.learnable, chosen, -1)


def decoded(bag: Bag, stream: Stream, chosen: Array) -> Iterator[tuple[Any, list[int]]]:
    """Give each message whose index is in `chosen`, with the places where it is."""
    order = chosen.argsort(kind="stable")
    starts = np.searchsorted(chosen[order], np.arange(len(stream.received) + 1))
    decode, count = decoder(stream.channel), len(stream.received)
    raw = with_progress(bag.messages(lambda channel: channel == stream.channel), stream.topic, count)
    # A bag that is still being written may have grown since the first pass.
    for index, (_, _, data) in zip(range(count), raw, strict=False):
        if starts[index] < starts[index + 1]:
            message = None
            with suppress(*UNDECODABLE):
                message = decode(data)
            if message is not None:
                yield message, order[starts[index] : starts[index + 1]].tolist()


def require(rows: Rows, seen: Array, what: str, note: Note) -> None:
    """Rule out the rows for which `what` was not `seen`."""
    if rows.learnable.any() and not seen.any():
        raise RecordingError(f"there is never a {what}")
    if lost := (rows.learnable & ~seen).sum():
        note(f"no {what} for {lost * SAMPLE_PERIOD:.1f} s", "not learned from")
    rows.learnable &= seen
