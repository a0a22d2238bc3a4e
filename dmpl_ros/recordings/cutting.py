"""Cutting a recording's rows into demonstrations, at breaks and changes of driver."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from dmpl_ros.demonstration import Demonstration, Response, Scan
from dmpl_ros.geometry import Array, relative, wrap
from dmpl_ros.recordings.frames import START_FRAME
from dmpl_ros.recordings.marks import NEAR_IN_TIME, marks_on
from dmpl_ros.recordings.motion import spans
from dmpl_ros.recordings.problems import Note
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import TAKEOVER
from dmpl_ros.recordings.surroundings import Surroundings
from dmpl_ros.recordings.topics import has_moved
from dmpl_ros.recordings.track import Track

LEAST_ROWS = 5


class Base(NamedTuple):
    """What a recording shows of its base. `steering` has an angle for each row."""

    omni: bool
    steering: Array | None
    response: Response | None


@dataclass(frozen=True, eq=False)
class Cutting:
    """All that was read from one recording.

    Attributes:
        pose: (N, 3) the rows' poses in `frame`.
        drives: (N,) numbers the rows that share an anchor.
    """

    rows: Rows
    track: Track
    pose: Array
    drives: Array
    base: Base
    frame: str = ""
    seen: Surroundings = field(default_factory=Surroundings)
    vehicles: Array | None = None

    def episodes(
        self, source: str, anchor: bool, named: list[tuple[float, str]], note: Note
    ) -> list[Demonstration]:
        """Give the demonstrations, each with those of the (time, name) pairs that fall on it."""
        rows, parts = self.rows, []
        for span in spans(rows.episode):
            kept = span.start + rows.learnable[span].nonzero()[0]
            if len(kept) >= LEAST_ROWS and has_moved(self.pose[kept]):
                parts.append(kept)
        shares: list[list[tuple[float, str]]] = [[] for _ in parts]
        for time, name in named:
            away = [np.abs(rows.time[kept] - time).min() for kept in parts]
            if min(away, default=np.inf) <= NEAR_IN_TIME:
                nearest = int(np.argmin(away))
                shares[nearest].append((time - float(rows.time[parts[nearest][0]]), name))
            else:
                note(f"the place {name!r} was marked while no person's drive was recorded", "left it out")
        found = [self._episode(kept, source, anchor) for kept in parts]
        return [
            replace(each, marks=marks_on(each, share)) if share else each
            for each, share in zip(found, shares, strict=True)
        ]

    def _episode(self, numbers: Array, source: str, anchor: bool) -> Demonstration:
        rows, first, last = self.rows, numbers[0], numbers[-1]
        # A slice shares the points' memory, which a list of rows cannot.
        kept = slice(first, last + 1) if len(numbers) == last + 1 - first else numbers
        poses, cars = self.pose[kept], None if self.vehicles is None else self.vehicles[kept]
        takeover = bool(rows.driver[first] == TAKEOVER)
        if anchored := anchor and not takeover:
            start = self.pose[np.searchsorted(self.drives, self.drives[first])]
            poses = relative(start, poses)
            if cars is not None:
                cars = np.concatenate([relative(start, cars[..., :3]), cars[..., 3:]], axis=-1)
        time = rows.time - rows.time[first]
        return Demonstration(
            time=time[kept],
            pose=np.column_stack([poses[:, :2], wrap(poses[:, 2])]),
            action=np.ascontiguousarray(rows.velocity[kept, ::2]),
            points=None if self.seen.points is None else self.seen.points[kept],
            vehicles=cars,
            source=source + self._cause(first),
            frame=START_FRAME if anchored else self.frame,
            lidar=self.seen.lidar,
            takeover=takeover,
            vy=rows.velocity[kept, 1] if self.base.omni else None,
            steering=None if self.base.steering is None else self.base.steering[kept],
            response=self.base.response,
            noise=rows.noise,
            scans=tuple(
                Scan(float(time[row]), points)
                for row, points in self.seen.scans.items()
                if first <= row <= last and rows.learnable[row]
            ),
        )

    def _cause(self, first: int) -> str:
        """Name a jump just before this row, so that every message about its episode does too."""
        gap = float(np.hypot(*(self.pose[first] - self.pose[first - 1])[:2]))
        jumps = self.track.time[:-1][self.track.pose_jump]
        jumped = first and ((self.rows.time[first - 1] <= jumps) & (jumps < self.rows.time[first])).any()
        return f", after its pose jumps by {gap:.1f} m" if jumped and gap > 0.1 else ""
