"""The fast marching method: the cost from every cell to a finish line, and the direction that leads there."""

import math

import numpy as np

from dmpl_ros.compiled import compiled
from dmpl_ros.features.goal.grid import CELL, DOUBT, cell_of, cost_per_metre, pop, push
from dmpl_ros.geometry import Array

# The layers of a field: the cost to go, and the x and y of the direction to go in.
COST, EAST, NORTH = range(3)
# A cell this near to a return is in a wall.
_WALL = 0.09
# A direction is that of the cheapest way, averaged over about this many metres of it.
_FORESIGHT = 0.4
# Crossing the finish line a metre beside the path costs this much. More would leave the lessons no say
# in which side to drive on, and less would let the robot wander from the path in the open.
_ASIDE_COST = 0.15
# Beyond the allowed distance from the path, each further metre adds this to the cost of a metre.
_STRAYING_COST = 20.0


@compiled
def finish_line(clearances: Array, x: float, y: float, dx: float, dy: float, half_width: float) -> Array:
    """Give the rows of `march`'s seeds for a line across the direction (dx, dy), which ends at any wall."""
    count, flat = int(2 * half_width / CELL), clearances.ravel()
    seeds, size = np.empty((2 * count + 2, 5)), 0
    for side in (-0.5 * CELL, 0.5 * CELL):
        before = 0.0
        for i in range(count + 1):
            at_x, at_y = x - i * side * dy, y + i * side * dx
            clearance = flat[cell_of(at_x, at_y, clearances)]
            if clearance < min(_WALL, before):
                break
            seeds[size, 0], seeds[size, 1], seeds[size, 2] = at_x, at_y, _ASIDE_COST * (i * side) ** 2
            seeds[size, 3], seeds[size, 4] = dx, dy
            before, size = clearance, size + 1
    return seeds[:size]


@compiled
def march(clearances: Array, strayed: Array, limit: float, radius: float, seeds: Array) -> Array:
    """Give the (3, rows, columns) field that leads to the seeds. Its cost is infinite where nothing does.

    Args:
        clearances: (rows, columns) the distance from obstacles.
        strayed: The same shape: how far each cell is beyond the allowed distance from the path.
        limit: Cells that have strayed this far are left out.
        seeds: (N, 5) x and y from the first cell's centre, the cost there, and the direction there.
    """
    rows, columns = clearances.shape
    clearance, stray, total = clearances.ravel(), strayed.ravel(), rows * columns
    field, trial = np.zeros((3, total), np.float32), np.full(total, np.inf, np.float32)
    cost, is_seed = field[COST], np.zeros(total, np.bool_)
    for cell in range(total):
        cost[cell] = np.inf
    keys, cells, size = (
        np.empty(4 * total + len(seeds), np.float32),
        np.empty(4 * total + len(seeds), np.int32),
        0,
    )
    for i in range(len(seeds)):
        cell = cell_of(seeds[i, 0], seeds[i, 1], clearances)
        if clearance[cell] >= radius - DOUBT and stray[cell] < limit:
            trial[cell], field[EAST, cell], field[NORTH, cell] = seeds[i, 2], seeds[i, 3], seeds[i, 4]
            is_seed[cell], size = True, push(keys, cells, size, seeds[i, 2], cell)
    while size:
        key, cell = keys[0], int(cells[0])
        size = pop(keys, cells, size)
        if cost[cell] < np.inf:
            continue
        cost[cell] = key
        if not is_seed[cell]:
            east = 1 if cost[cell + 1] < cost[cell - 1] else -1
            north = 1 if cost[cell + columns] < cost[cell - columns] else -1
            beside, above = cell + east, cell + north * columns
            fall_x, fall_y = max(key - cost[beside], 0.0), max(key - cost[above], 0.0)
            slope, falls = math.sqrt(fall_x * fall_x + fall_y * fall_y) + 1e-9, fall_x + fall_y + 1e-9
            own = CELL * slope / falls / _FORESIGHT
            for layer, fall in ((EAST, east * fall_x), (NORTH, north * fall_y)):
                onward = (fall_x * field[layer, beside] + fall_y * field[layer, above]) / falls
                field[layer, cell] = own * fall / slope + (1 - own) * onward
        for near in (cell - 1, cell + 1, cell - columns, cell + columns):
            if cost[near] < np.inf or stray[near] >= limit or clearance[near] < _WALL:
                continue
            # A place that is too tight gets a way out, but no way leads through it.
            if clearance[cell] < radius - DOUBT and clearance[near] >= clearance[cell]:
                continue
            step = CELL * (cost_per_metre(clearance[near], radius) + _STRAYING_COST * max(stray[near], 0.0))
            along_x, along_y = (
                min(cost[near - 1], cost[near + 1]),
                min(cost[near - columns], cost[near + columns]),
            )
            value = min(along_x, along_y) + step
            if value > max(along_x, along_y):
                value = (along_x + along_y + math.sqrt(2 * step * step - (along_x - along_y) ** 2)) / 2
            if value < trial[near]:
                trial[near], size = value, push(keys, cells, size, value, near)
    return field.reshape(3, rows, columns)
