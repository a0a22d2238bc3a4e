"""Generated buildings in which to teach routes: furnished rooms, and warehouses."""

from dataclasses import replace

import numpy as np

from dmpl_ros.geometry import Array, transform_points
from dmpl_ros.sim.world import World

_DOOR = 1.3
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5)])


def box(x: float, y: float, length: float, width: float, yaw: float = 0.0) -> Array:
    """Give the four walls of a box with its middle at (x, y)."""
    corners = transform_points((x, y, yaw), _SQUARE * (length, width))
    return np.hstack([corners[:-1], corners[1:]])


def room_round(path: Array, margin: float = 1.5) -> World:
    """Wall in a path, with a cupboard in each of three corners so that no two views of the room are alike."""
    (left, bottom), (right, top) = path[:, :2].min(axis=0) - margin, path[:, :2].max(axis=0) + margin
    walls = box((left + right) / 2, (bottom + top) / 2, right - left, top - bottom)
    cupboards = box(left, bottom, 4.0, 1.2), box(right, bottom, 1.2, 5.0), box(left, top, 1.4, 1.4)
    return World(np.vstack([walls, *cupboards]))


def furnished_building(seed: int = 0, columns: int = 3, rows: int = 2) -> World:
    """Generate rooms of 4 to 6 m with a door in every inner wall, and furniture along their walls."""
    rng = np.random.default_rng(seed)
    xs, ys = (np.r_[0.0, np.cumsum(rng.uniform(4.0, 6.0, count))] for count in (columns, rows))
    walls, doors, posts = [box(xs[-1] / 2, ys[-1] / 2, xs[-1], ys[-1])], [], []
    for across, along, order in ((xs, ys, [0, 1]), (ys, xs, [1, 0])):
        for at in across[1:-1]:
            middles = rng.uniform(along[:-1] + 1.3, along[1:] - 1.3)
            doors += [np.array([at, each])[order] for each in middles]
            for low, high in zip(
                np.r_[0, middles + _DOOR / 2], np.r_[middles - _DOOR / 2, along[-1]], strict=True
            ):
                walls.append(
                    box(*np.array([at, (low + high) / 2])[order], *np.array([0.12, high - low])[order])
                )
    for column, row in np.ndindex(columns, rows):
        low, high = np.array([xs[column], ys[row]]), np.array([xs[column + 1], ys[row + 1]])
        placed: list[tuple[Array, Array]] = []
        for _ in range(14):
            size, axis = rng.uniform(0.3, 1.3, 2), rng.integers(2)
            size[axis] = rng.uniform(0.3, 0.7)
            middle = rng.uniform(low + size / 2, high - size / 2)
            middle[axis] = rng.choice([low[axis] + size[axis] / 2 + 0.1, high[axis] - size[axis] / 2 - 0.1])
            apart = all((np.abs(middle - other) > (size + its_size) / 2).any() for other, its_size in placed)
            if apart and all(np.hypot(*(middle - door)) > 1.1 + size.max() / 2 for door in doors):
                placed.append((middle, size))
                if rng.random() < 0.75:
                    walls.append(box(*middle, *size))
                else:
                    posts.append((*middle, size.min() / 2))
    return World(np.vstack(walls), np.reshape(posts, (-1, 3)), start=(xs[1] / 2, ys[1] / 2, 0.0))


def warehouse(seed: int = 0, aisles: int = 6, goods: bool = True) -> World:
    """Generate a hall with identical racks. Only the `goods` that stand about tell its aisles apart."""
    rng = np.random.default_rng(seed)
    depth, aisle, length, apron = rng.uniform((0.9, 2.0, 12.0, 3.0), (1.3, 2.8, 22.0, 4.5))
    pitch = depth + aisle
    size = np.array([length + 2 * apron, (aisles - 1) * pitch + aisle])
    middles = aisle + depth / 2 + pitch * np.arange(aisles - 1)
    walls = [box(*size / 2, *size), *(box(size[0] / 2, y, length, depth) for y in middles)]
    # The racks' uprights stand a little proud of their shelves.
    uprights = np.linspace(apron, apron + length, round(length / 2.7) + 1)
    walls += [box(x, y, 0.1, depth + 0.16) for x in uprights for y in middles]
    for _ in range(round(size.prod() / 9) * goods):
        if rng.random() < 0.7:
            y = np.clip(rng.integers(aisles) * pitch + rng.choice([0.0, aisle]), 0, size[1])
            walls.append(
                box(apron + rng.uniform(0.6, length - 0.6), y, rng.uniform(0.4, 1.2), rng.uniform(0.3, 0.8))
            )
        else:
            x, y = rng.choice([0, size[0]]), rng.uniform(0, size[1])
            walls.append(box(x, y, rng.uniform(0.5, 1.8), rng.uniform(0.5, 1.2)))
    return World(np.vstack(walls), start=(apron / 2 + 0.4, aisle / 2, 0.0))


def with_boxes(world: World, path: Array, count: int, rng: np.random.Generator, clear: float = 0.5) -> World:
    """Put down up to `count` boxes beside a path of (N, 3) poses, none nearer to it than `clear`."""
    boxes: list[Array] = []
    for _ in range(20 * count):
        size = rng.uniform(0.25, 0.6, 2)
        spot = transform_points(rng.choice(path), (0.0, rng.choice([-1, 1]) * rng.uniform(0.7, 2.0)))
        if len(boxes) < count and np.hypot(*(path[:, :2] - spot).T).min() > clear + np.hypot(*size) / 2:
            boxes += [box(spot[0], spot[1], size[0], size[1], rng.uniform(0, np.pi))] * (
                world.clearance(*spot) > 0.15
            )
    return replace(world, walls=np.vstack([world.walls, *boxes]))
