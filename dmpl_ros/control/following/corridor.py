"""Whether the reference path ahead is open, and the detour that gets past an obstacle on it.

The corridor is the room that the demonstrations took, widened by `leeway`. It is cut into stations along
the path and offsets across it, so a search sees further than a rollout, and never leaves allowed ground.
"""

import math

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.following.reference import Stretch
from dmpl_ros.control.situation import Setup
from dmpl_ros.features.spine import SPACING
from dmpl_ros.geometry import Array, Pose, as_pose, relative_pose

_STRIDE = 2
_ACROSS, _MOST_OFFSETS = 0.04, 64
_STANDOFF = 0.1
_STEEPEST = 1.3
# The line comes back to the leg over this many metres for each metre aside.
_RETURN = 3.0
# A detour keeps this much more than the margin where it can, in metres.
_COMFORT = 0.12
# For each metre of detour: at a slope of one, at one metre aside, when brushing the margin, and one
# metre from the last detour.
_SWERVE_COST, _OFFSET_COST, _SQUEEZE_COST, _CHANGE_COST = 3.0, 1.0, 30.0, 1.0
_SEARCH_PERIOD = 0.25


class Corridor:
    """The ground beside one leg.

    Attributes:
        line: (N, 3) the poses to follow: the leg's own, or a detour's.
        offsets: (N,) how far to the left of the leg each of them lies.
        blockage: The point of the line that was last found to be taken.
    """

    def __init__(self, leg: Stretch, setup: Setup, offsets: Array | None = None) -> None:
        self._leg, self._setup, self._searched = leg, setup, -math.inf
        self.line, self.offsets = leg.poses.copy(), np.zeros(len(leg.poses))
        self._detour_end, self.blockage = 0, leg.poses[0, :2]
        if offsets is not None and offsets.any():
            self._lay(0, offsets)

    def has_detour(self, along: float) -> bool:
        """Tell whether the line leaves the leg anywhere beyond progress `along`."""
        return self._detour_end * SPACING > along

    def holds(self, poses: Array, along: float) -> Array:
        """Give (K,) which of (3, T, K) `poses`, that set out from progress `along`, keep to the corridor."""
        return _holds(
            self._leg.poses, self._leg.room, self._setup.settings.leeway, int(along / SPACING), poses
        )

    def lead_back(self, pose: Pose, along: float) -> float:
        """Lay the line from a robot that has stepped aside near progress `along`, and give its progress."""
        poses, first = self._leg.poses, max(round(along / SPACING) - _STRIDE, 0)
        near = poses[first : first + 2 * _STRIDE + 1]
        # Of the stations of a turn on the spot, which all lie at one place, the robot stays at its own.
        apart = np.hypot(*(near[:, :2] - pose[:2]).T) + 1e-3 * np.abs(
            first + np.arange(len(near)) - along / SPACING
        )
        here = min(first + int(apart.argmin()), len(poses) - 2)
        left = relative_pose(as_pose(poses[here]), pose)[1]
        back = min(here + math.ceil(_RETURN * abs(left) / SPACING) + 1, len(poses) - 1)
        self._lay(
            here, np.interp(np.arange(here, max(back, self._detour_end) + 1), [here, back], [left, 0.0])
        )
        self._searched = -math.inf
        return here * SPACING

    def open_until(self, along: float, time: float) -> float:
        """Lay a detour if one is needed and there is room.

        Give the progress at which to wait, or infinity.
        """
        obstacles, leeway = self._setup.obstacles, self._setup.settings.leeway
        detouring = self.has_detour(along)
        if not (len(obstacles) or detouring):
            return math.inf
        here, last = int(along / SPACING), len(self.line) - 1
        reach = min(here + int((obstacles.reach - obstacles.footprint.radius) / SPACING), last)
        stations = np.minimum(np.arange(here, reach + _STRIDE, _STRIDE), last)
        first_taken = self._first_taken(stations)
        if (
            (first_taken or detouring)
            and not 0 <= time - self._searched < _SEARCH_PERIOD
            and len(stations) > 2
        ):
            self._searched = time
            self._search(stations)
            first_taken = self._first_taken(stations)
        self.blockage = self.line[min(first_taken + _STRIDE, last), :2] if first_taken else self.blockage
        # Further back, it can see the obstacle go, and has room to swerve if a way opens.
        standoff = _STANDOFF + obstacles.blind_gap + min(leeway, 0.6) / 2
        return (first_taken - _STRIDE) * SPACING - standoff if first_taken else math.inf

    def _first_taken(self, stations: Array) -> int:
        """Give the first of `stations` at which the line is not clear, or 0. The robot is at the first."""
        taken = self._setup.obstacles.gaps(self.line[stations[1:]].T.copy(), 0.01) < 0
        return int(stations[1 + taken.argmax()]) if taken.any() else 0

    def _search(self, stations: Array) -> None:
        leg, (_, settings, motion, obstacles) = self._leg, self._setup
        bounds = _bounds(leg.poses, leg.room, stations, settings.leeway)
        across = max(_ACROSS, np.abs(bounds).max() / _MOST_OFFSETS)
        offsets = across * np.arange(math.ceil(bounds.min() / across), math.floor(bounds.max() / across) + 1)
        cells = _moved_aside(leg.poses, stations, np.tile(offsets, (len(stations), 1)))
        gaps = obstacles.gaps(cells, _COMFORT)
        gaps[(offsets < bounds[:, :1] - 1e-9) | (offsets > bounds[:, 1:] + 1e-9)] = -1.0
        speed = min(float(leg.pace[stations].max()), motion.limits.top_speed)
        steepest = min(_STEEPEST, math.sqrt(motion.sharpest))
        chosen = _cheapest(
            gaps, offsets, self.offsets[stations], steepest, 1 + 2 * speed + 4 / motion.sharpest
        )
        back = min(stations[-1] + math.ceil(_RETURN * abs(chosen[-1]) / SPACING) + 1, len(self.line) - 1)
        every = np.arange(stations[0], max(back, self._detour_end) + 1)
        self._lay(stations[0], np.interp(every, [*stations, back + 1e-3], [*chosen, 0.0]))

    def _lay(self, first: int, offsets: Array) -> None:
        leg, stations = self._leg, np.arange(first, first + len(offsets))
        self.offsets[stations] = offsets
        self._detour_end = int(stations[offsets != 0].max(initial=0))
        moved = _moved_aside(leg.poses, stations, offsets[:, None].copy())[:, :, 0].T
        if len(offsets) > 2 and not self._setup.motion.limits.max_sideways_speed:
            before, after = (
                np.gradient(each[:, 0] + 1j * each[:, 1]) for each in (leg.poses[stations], moved)
            )
            moved[:, 2] += np.angle(after * before.conj()) * (np.abs(before) > SPACING / 4)
        self.line[stations] = moved


@compiled
def _holds(line: Array, room: Array, leeway: float, here: int, poses: Array) -> Array:
    inside = np.ones(poses.shape[2], np.bool_)
    for k in range(poses.shape[2]):
        i, allowed = here, 0.0
        for t in range(poses.shape[1]):
            x, y = poses[0, t, k], poses[1, t, k]
            nearest = (line[i, 0] - x) ** 2 + (line[i, 1] - y) ** 2
            for way in (1, -1):
                while 0 <= i + way < len(line):
                    squared = (line[i + way, 0] - x) ** 2 + (line[i + way, 1] - y) ** 2
                    if squared > nearest + 1e-4:
                        break
                    i, nearest = i + way, squared
            cos, sin = cos_sin(line[i, 2])
            ahead, left = (
                cos * (x - line[i, 0]) + sin * (y - line[i, 1]),
                cos * (y - line[i, 1]) - sin * (x - line[i, 0]),
            )
            beyond = math.hypot(
                max(abs(ahead) - SPACING, 0.0), max(left - room[i, 1], room[i, 0] - left, 0.0)
            )
            # A robot that is outside already may come back.
            allowed = allowed if t else max(leeway, beyond)
            inside[k] &= beyond <= allowed
    return inside


@compiled
def _bounds(poses: Array, room: Array, stations: Array, leeway: float) -> Array:
    """Give the (M, 2) least and most offset at each station."""
    bounds = np.zeros((len(stations), 2))
    for row, i in enumerate(stations):
        if i < len(poses) - 1:  # A leg ends where it was taught to.
            bounds[row, 0], bounds[row, 1] = room[i, 0] - leeway, room[i, 1] + leeway
            j, k = max(i - 2, 0), min(i + 2, len(poses) - 1)
            cos, sin = cos_sin(poses[i, 2])
            travel = cos * (poses[k, 0] - poses[j, 0]) + sin * (poses[k, 1] - poses[j, 1])
            # On the inside of a bend, the line would fold over itself at the bend's centre.
            turn = poses[k, 2] - poses[j, 2]
            if abs(turn) > 0.05:
                inside = 0.7 * travel / turn
                bounds[row, 0] = max(bounds[row, 0], inside) if inside <= 0 else bounds[row, 0]
                bounds[row, 1] = min(bounds[row, 1], inside) if inside >= 0 else bounds[row, 1]
    return bounds


@compiled
def _moved_aside(poses: Array, stations: Array, offsets: Array) -> Array:
    """Give the (3, M, L) poses at (M, L) `offsets` to the left of M stations."""
    cells = np.empty((3, *offsets.shape))
    for row, i in enumerate(stations):
        cos, sin = cos_sin(poses[i, 2])
        j, k = max(i - 1, 0), min(i + 1, len(poses) - 1)
        dx, dy = poses[k, 0] - poses[j, 0], poses[k, 1] - poses[j, 1]
        if abs(cos * dy - sin * dx) > max(abs(cos * dx + sin * dy), SPACING):  # The base moves sideways here.
            cos, sin = -sin, cos
        for lane in range(offsets.shape[1]):
            cells[0, row, lane] = poses[i, 0] - sin * offsets[row, lane]
            cells[1, row, lane] = poses[i, 1] + cos * offsets[row, lane]
            cells[2, row, lane] = poses[i, 2]
    return cells


@compiled
def _cheapest(gaps: Array, offsets: Array, present: Array, steepest: float, stiffness: float) -> Array:
    """Give the (M,) offsets of the best way through (M, L) `gaps`, starting from the `present` detour.

    If nothing gets through, it is the way to the furthest station at which the path itself can be reached.
    """
    count, lanes = gaps.shape
    stride, centre = _STRIDE * SPACING, int(np.abs(offsets).argmin())
    costs, origins = np.full((count, lanes), np.inf), np.zeros((count, lanes), np.int64)
    costs[0, np.abs(offsets - present[0]).argmin()] = 0.0
    span = max(int(steepest * stride / (offsets[1] - offsets[0])), 1) if lanes > 1 else 0
    for row in range(1, count):
        for lane in range(lanes):
            for before in range(
                max(lane - span, 0), min(lane + span + 1, lanes) if gaps[row, lane] >= 0 else 0
            ):
                cost = (
                    costs[row - 1, before] + _SWERVE_COST * ((offsets[lane] - offsets[before]) / stride) ** 2
                )
                if cost < costs[row, lane]:
                    costs[row, lane], origins[row, lane] = cost, before
            costs[row, lane] += _SQUEEZE_COST * (1 - gaps[row, lane] / _COMFORT) ** 2 * (lane != centre)
            costs[row, lane] += _OFFSET_COST * abs(offsets[lane]) + _CHANGE_COST * abs(
                offsets[lane] - present[row]
            )
    last, lane = count - 1, int(costs[count - 1].argmin())
    while costs[last, lane] == np.inf:
        last, lane = (last - 1, centre) if last else (0, int(costs[0].argmin()))
    chosen, lowest, highest = (
        np.full(count, offsets[lane]),
        np.full(count, offsets[lane]),
        np.full(count, offsets[lane]),
    )
    for row in range(last, 0, -1):
        low = high = lane
        wanted = min(gaps[row, lane], 0.9 * _COMFORT)
        while low and gaps[row, low - 1] >= wanted:
            low -= 1
        while high < lanes - 1 and gaps[row, high + 1] >= wanted:
            high += 1
        chosen[row], lowest[row], highest[row], lane = (
            offsets[lane],
            offsets[low],
            offsets[high],
            origins[row, lane],
        )
    chosen[0] = present[0]
    # Pull the way taut within the clear ground beside it, and then round its corners.
    passes = int(20 * stiffness**2) if np.abs(chosen).max() > 1e-3 else 0
    for sweep in range(passes):
        for row in range(1, count - 1):
            chosen[row] = (chosen[row - 1] + chosen[row] + chosen[row + 1]) / 3
            if sweep < passes - 1 or gaps[row, np.abs(offsets - chosen[row]).argmin()] < 0:
                chosen[row] = min(max(chosen[row], lowest[row]), highest[row])
    return np.where(np.abs(chosen) < 2e-3, 0.0, chosen)
