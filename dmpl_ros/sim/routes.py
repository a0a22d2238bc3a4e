"""Routes for scripted drivers to teach: chains of straights, arcs, turns on the spot and reversals."""

from collections.abc import Sequence

import numpy as np

from dmpl_ros.compiled import along_arc
from dmpl_ros.features.spine import METRES_PER_RADIAN
from dmpl_ros.geometry import Array, Pose

# A signed distance and a turn.
Piece = tuple[float, float]
Route = Sequence[Piece]

SHAPES = ("winding", "loop", "eight", "twice", "corners", "reversing")
DEMO_ROUTE: Route = ((1.2, 0.0), (2.8, -4.0), (1.6, 0.0), (1.4, 2.3), (0.6, 0.0))
_SPACING = 0.02


def piece_poses(start: Pose, piece: Piece) -> Array:
    """Give (N, 3) closely spaced poses along one piece."""
    distance, turn = piece
    count = max(int(np.hypot(distance, METRES_PER_RADIAN * turn) / _SPACING), 1)
    poses = [start]
    for _ in range(count):
        poses.append(along_arc(*poses[-1], distance / count, 0.0, turn / count))
    return np.array(poses)


def route_poses(route: Route, start: Pose = (0.0, 0.0, 0.0)) -> list[Array]:
    """Give the poses of each piece in turn."""
    parts = []
    for piece in route:
        parts.append(piece_poses(start, piece))
        start = tuple(parts[-1][-1].tolist())
    return parts


def route_along(path: Array) -> Route:
    """Give the route that follows (N, 3) closely spaced poses forwards, from the first."""
    pieces: list[Piece] = []
    for dx, dy, turn in np.diff(path, axis=0).tolist():
        distance = float(np.hypot(dx, dy))
        # A turn on the spot is made in halves, so that a half turn has a clear direction.
        pieces += [(distance, turn)] if distance > 1e-6 else [(0.0, turn / 2)] * 2
    return pieces


def make_route(seed: int, shape: str | None = None) -> Route:
    """Generate a route of one of `SHAPES`; by default the seed picks it."""
    rng = np.random.default_rng(seed)
    shape = shape or SHAPES[seed % len(SHAPES)]
    side, radius = float(rng.choice([-1, 1])), rng.uniform(0.7, 1.4)

    def straight() -> Piece:
        return rng.uniform(1.0, 3.0), 0.0

    def arc(turn: float) -> Piece:
        return radius * abs(turn), turn

    def some_turn() -> float:
        return rng.choice([-1, 1]) * rng.uniform(0.6, 2.0)

    if shape in ("loop", "twice"):
        lap = [straight(), arc(side * np.pi)] * 2
        return lap if shape == "loop" else [*lap, lap[0], arc(-side * 1.2), straight()]
    if shape == "eight":
        lobe, reach = 1.5 * np.pi, (radius, 0.0)
        return [reach, arc(side * lobe), reach, reach, arc(-side * lobe), reach]
    if shape == "corners":
        return [*(piece for _ in range(3) for piece in (straight(), (0.0, some_turn()))), straight()]
    if shape == "reversing":
        back = (-rng.uniform(0.7, 1.5), float(rng.choice([0.0, rng.uniform(-0.8, 0.8)])))
        return [straight(), arc(some_turn()), straight(), back, arc(some_turn()), straight()]
    return [piece for _ in range(rng.integers(2, 5)) for piece in (arc(some_turn()), straight())]
