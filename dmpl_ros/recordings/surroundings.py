"""What the lidars saw at each row, merged."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dmpl_ros.features.thinning import BEARING_BINS, thin_points
from dmpl_ros.geometry import Array
from dmpl_ros.lidar import Band, FieldOfView, Lidar, Mount
from dmpl_ros.recordings.bag import Bag
from dmpl_ros.recordings.body import find_body, moved_without_body
from dmpl_ros.recordings.matching import decoded, nearest, require
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.sweeps import SweepReader, is_dead
from dmpl_ros.recordings.track import Track

_SCAN_SPACING = 0.25
_SCAN_TURN = 0.2


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What a recording's lidars saw.

    Attributes:
        points: (N, K, 2) thinned returns for every row, if they were asked for.
        scans: Whole scans, by their row.
    """

    lidar: Lidar | None = None
    points: Array | None = None
    scans: dict[int, Array] = field(default_factory=dict)


class PlacedLidar:
    """One lidar whose mount is known, with what a sample of its scans shows.

    Attributes:
        view: What it sweeps; None if it never measured anything.
        body: (K, 2) where it sees the robot itself.
    """

    def __init__(self, stream: Stream, mount: Mount, band: Band, rows: Rows, track: Track) -> None:
        self.stream, self.mount, self._reader, self._rows = stream, mount, SweepReader(band), rows
        times = track.time_of(stream)
        self.chosen = nearest(times, rows, track)
        at = np.searchsorted(rows.time, times).clip(max=len(rows.time) - 1)
        self._velocities = rows.velocity[at]
        self._shifts = rows.offsets(times[self.chosen])
        alive = {index: scan for index, scan in stream.samples.items() if not is_dead(scan)}
        samples = [self._reader.read(scan, mount) for scan in alive.values()]
        views = sorted((view for _, view in samples), key=lambda view: (view.width, view.nearest))
        self.view: FieldOfView | None = views[len(views) // 2] if views else None
        self.body = find_body([points for points, _ in samples], self._velocities[list(alive)][:, ::2])

    def returns(self, bag: Bag, wanted: Array) -> Iterator[tuple[int, Array]]:
        """Give each `wanted` row that has a live scan, with the returns as seen from the row's own pose."""
        for scan, served in decoded(bag, self.stream, np.where(wanted, self.chosen, -1)):
            if not is_dead(scan):
                velocity = tuple(self._velocities[self.chosen[served[0]]].tolist())
                points, _ = self._reader.read(scan, self.mount, velocity)
                yield from ((row, moved_without_body(points, self._shifts[row], self.body)) for row in served)


def read_surroundings(
    bag: Bag, lidars: list[PlacedLidar], rows: Rows, with_points: bool, note: Note
) -> Surroundings:
    """Merge the lidars. With `with_points`, rows for which one of them has no scan are ruled out."""
    keyframes = _keyframes(rows, np.any([each.chosen >= 0 for each in lidars], axis=0))
    scans: dict[int, Array] = {}
    points = np.full((len(rows.time), BEARING_BINS, 2), np.nan, np.float16) if with_points else None
    for lidar in lidars:
        seen = np.zeros(len(rows.time), bool)
        for row, returns in lidar.returns(bag, keyframes | with_points):
            seen[row] = True
            if keyframes[row]:
                scans[row] = np.vstack([scans.get(row, returns[:0]), returns], dtype=np.float32)
            if points is not None:
                points[row] = thin_points(
                    returns if lidar is lidars[0] else np.vstack([points[row], returns])
                )
        if with_points:
            require(rows, seen, f"fresh, live scan on {lidar.stream.topic}", note)
    views = [each.view for each in lidars if each.view]
    view = views if len(views) > 1 else next(iter(views), None)
    merged = Lidar(lidars[0].stream.frame, lidars[0].mount, view, np.vstack([each.body for each in lidars]))
    return Surroundings(merged, points, dict(sorted(scans.items())))


def _keyframes(rows: Rows, usable: Array) -> Array:
    """Mark a row for every `_SCAN_SPACING` or `_SCAN_TURN`, and the first and last of every episode."""
    candidates = usable.nonzero()[0]
    change = np.diff(rows.pose[candidates], axis=0, prepend=rows.pose[candidates[:1]])
    progress = np.maximum(np.hypot(*change[:, :2].T) / _SCAN_SPACING, np.abs(change[:, 2]) / _SCAN_TURN)
    begins = np.diff(rows.episode[candidates], prepend=-1) != 0
    keyframes = np.zeros(len(usable), bool)
    keyframes[candidates] = (np.diff(progress.cumsum() // 1, prepend=0) > 0) | begins | np.roll(begins, -1)
    return keyframes
