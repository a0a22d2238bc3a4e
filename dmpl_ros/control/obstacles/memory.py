"""The one rule for obstacles: what has been seen stays until a lidar has seen through that place."""

import math
from functools import reduce

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.obstacles.movers import Movers
from dmpl_ros.control.obstacles.sight import TAKEN, THINNEST, UNSEEN, Sight, look
from dmpl_ros.geometry import IDENTITY, Array, Pose, compose, relative, transform_points
from dmpl_ros.lidar import FieldOfView

# A row of the memory: the place in the odometry frame, the least width of what is there, how sure that is,
# and how far the robot had driven when it was last seen.
_X, _Y, _WIDTH, _GRADE, _ODOMETER = range(5)
# Several beams or several scans make a return sure. A lone one may be sunlight or dust, but it may also be
# a thin leg that the next scans will miss, so from the scan after its own it is kept as doubtful.
SURE, DOUBTFUL, LONE = 0, 1, 2
_CELL = 0.025
_CELLS = 2**14
# After this many metres of driving, odometry no longer knows where a place is.
_LONGEST_DRIVE = 50.0
# A scan that comes again unchanged is the same scan, unless it has done so for this many seconds.
_LONGEST_SCAN = 0.25
_RESOLUTION_SCANS = 20
NO_POINTS = np.empty((0, 3), np.float32)


class Memory:
    """The places that have been seen taken, within `radius` metres of the robot.

    Args:
        deciding: The range from a lidar at which the robot has to know whether a lone return was real.
        longest_drive: A place is forgotten when the robot has driven this far since it last saw it.

    Attributes:
        pose: Where the robot was at the latest observation.
        movers: Those of the things seen that move.
    """

    def __init__(self, radius: float, deciding: float, longest_drive: float = _LONGEST_DRIVE) -> None:
        self._longest_drive = longest_drive
        self.radius, self.deciding, self.pose = radius, deciding, IDENTITY
        self._views: list[FieldOfView] = []
        self._sights: list[Sight] = []
        self._scans, self._reach, self._odometer = 0, 0.0, 0.0
        self.clear()

    def clear(self) -> None:
        """Forget everything."""
        self._rows, self.movers = np.empty((0, 5)), Movers()
        self._scan, self._scan_pose, self._scan_time = np.empty((0, 2)), IDENTITY, -math.inf

    def carry_to(self, pose: Pose) -> None:
        """Take the memory along to where odometry has jumped, since the robot itself has not."""
        jump = compose(pose, relative(self.pose, IDENTITY))
        self._rows[:, :2], self.pose = transform_points(jump, self._rows[:, :2]), pose
        self.movers.clear()

    def update(self, time: float, pose: Pose, scan: Array | None, views: list[FieldOfView]) -> bool:
        """Take in (N, 2) returns in the base frame at `pose`. Tell whether they are a new scan."""
        self._odometer, self.pose = self._odometer + math.dist(pose[:2], self.pose[:2]), pose
        recent = 0 <= time - self._scan_time < _LONGEST_SCAN
        if scan is None or (recent and _is_same(scan, pose, self._scan, self._scan_pose)):
            return False
        self._scan, self._scan_pose, self._scan_time = scan, pose, time
        places, widths, self._reach = _recalled(self._rows, pose, scan, self._reach)
        if self._scans % _RESOLUTION_SCANS == 0 or views != self._views:
            known = self._sights if len(views) == len(self._views) else [None] * len(views)
            self._sights = [Sight.of(view, scan, old) for view, old in zip(views, known, strict=True)]
            self._views = views
        verdicts = np.zeros(len(places), np.uint8)
        looks = [look(scan, places, widths, sight, self._reach, verdicts) for sight in self._sights]
        scan_widths, seen_before = (reduce(np.maximum, each) for each in zip(*looks, strict=True))
        resolution = max(sight.resolution for sight in self._sights)
        self.movers.update(time, pose, scan, self._sights, self._reach)
        self._scans += 1
        least = max(THINNEST, self.deciding * resolution)
        self._rows = _merged(
            self._rows,
            verdicts,
            scan,
            scan_widths,
            seen_before,
            pose,
            least,
            resolution,
            self.radius,
            self._odometer,
            self._longest_drive,
        )
        return True

    def within(self, reach: float) -> tuple[Array, int, int]:
        """Give (N, 3) places in the base frame, surest first, and how many are sure, and sure or doubtful.

        The third column is zero, for an allowance.
        """
        return _within(self._rows, self.pose, reach) if len(self._rows) else (NO_POINTS, 0, 0)


@compiled
def _is_same(scan: Array, pose: Pose, earlier: Array, earlier_pose: Pose) -> bool:
    """Tell whether a scan repeats an earlier one, either as it was or moved along by odometry."""
    if len(scan) != len(earlier):
        return False
    cos, sin = cos_sin(pose[2])
    then_cos, then_sin = cos_sin(earlier_pose[2])
    unmoved = moved = 0.0
    for i in range(0, len(scan), 1 + len(scan) // 32):
        x, y, then_x, then_y = scan[i, 0], scan[i, 1], earlier[i, 0], earlier[i, 1]
        dx = pose[0] + cos * x - sin * y - (earlier_pose[0] + then_cos * then_x - then_sin * then_y)
        dy = pose[1] + sin * x + cos * y - (earlier_pose[1] + then_sin * then_x + then_cos * then_y)
        unmoved, moved = max(unmoved, abs(x - then_x), abs(y - then_y)), max(moved, abs(dx), abs(dy))
    return min(unmoved, moved) < 1e-4 and len(scan) > 0


@compiled
def _recalled(rows: Array, pose: Pose, scan: Array, reach: float) -> tuple[Array, Array, float]:
    """Give the remembered places in the base frame, their widths, and the longest range yet measured."""
    places, (cos, sin) = np.empty((len(rows), 2)), cos_sin(pose[2])
    for j in range(len(rows)):
        dx, dy = rows[j, _X] - pose[0], rows[j, _Y] - pose[1]
        places[j, 0], places[j, 1] = cos * dx + sin * dy, cos * dy - sin * dx
    furthest = 0.0
    for i in range(len(scan)):
        furthest = max(furthest, scan[i, 0] ** 2 + scan[i, 1] ** 2)
    return places, rows[:, _WIDTH].copy(), max(reach, math.sqrt(furthest) + 0.1)


@compiled
def _merged(
    rows: Array,
    verdicts: Array,
    scan: Array,
    widths: Array,
    seen_before: Array,
    pose: Pose,
    least_width: float,
    resolution: float,
    radius: float,
    odometer: float,
    longest_drive: float,
) -> Array:
    """Give the scan's returns, and the old places that it neither replaces nor sees through."""
    merged, count = np.empty((len(scan) + len(rows), 5)), 0
    occupants, (cos, sin) = np.full(_CELLS, -1, np.int32), cos_sin(pose[2])
    last_x = last_y = math.inf
    for i in range(len(merged)):
        j = i - len(scan)
        if j < 0:
            x, y = (
                pose[0] + cos * scan[i, 0] - sin * scan[i, 1],
                pose[1] + sin * scan[i, 0] + cos * scan[i, 1],
            )
            width, grade = max(widths[i], least_width), SURE if widths[i] > 0 or seen_before[i] else LONE
            if (x - last_x) ** 2 + (y - last_y) ** 2 < (_CELL / 2) ** 2:
                continue
            last_x, last_y, seen_at = x, y, odometer
        else:
            x, y, width, seen_at = rows[j, _X], rows[j, _Y], rows[j, _WIDTH], rows[j, _ODOMETER]
            grade = min(int(rows[j, _GRADE]), DOUBTFUL)
            # Where beams are too near together to miss anything, a real thing shows in every scan,
            # unless it has come too near to measure.
            speck = rows[j, _GRADE] == LONE and math.hypot(x - pose[0], y - pose[1]) * resolution <= width
            if (
                verdicts[j] >= TAKEN
                or (speck and verdicts[j] == UNSEEN)
                or odometer - seen_at > longest_drive
            ):
                continue
        if (x - pose[0]) ** 2 + (y - pose[1]) ** 2 > radius * radius:
            continue
        cell = (math.floor(x / _CELL) * 73856093 ^ math.floor(y / _CELL) * 19349663) & (_CELLS - 1)
        other = occupants[cell]
        if j >= 0 and other >= 0 and abs(merged[other, _X] - x) + abs(merged[other, _Y] - y) < 2 * _CELL:
            merged[other, _GRADE] = min(merged[other, _GRADE], grade)
            continue
        occupants[cell] = count
        merged[count, _X], merged[count, _Y], merged[count, _WIDTH] = x, y, width
        merged[count, _GRADE], merged[count, _ODOMETER] = grade, seen_at
        count += 1
    return merged[:count]


@compiled
def _within(rows: Array, pose: Pose, reach: float) -> tuple[Array, int, int]:
    near, later = np.zeros((len(rows), 3), np.float32), np.empty(len(rows), np.int64)
    (cos, sin), ends, count, waiting = cos_sin(pose[2]), np.empty(3, np.int64), 0, 0
    for j in range(len(rows)):
        later[waiting] = j
        waiting += (rows[j, _X] - pose[0]) ** 2 + (rows[j, _Y] - pose[1]) ** 2 < reach * reach
    for grade in (SURE, DOUBTFUL, LONE):
        candidates, waiting = waiting, 0
        for j in later[:candidates]:
            if rows[j, _GRADE] == grade:
                dx, dy = rows[j, _X] - pose[0], rows[j, _Y] - pose[1]
                near[count, 0], near[count, 1] = cos * dx + sin * dy, cos * dy - sin * dx
                count += 1
            else:
                later[waiting], waiting = j, waiting + 1
        ends[grade] = count
    return near[:count], ends[SURE], ends[DOUBTFUL]
