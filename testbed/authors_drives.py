"""Reading the 30 speedy drives that the paper's authors recorded by keyboard."""

from pathlib import Path

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.geometry import Array

MILLIMETRE = 1e-3
_AT_REST = 0.5  # Each drive's first row is at rest. These seconds of it show how quickly the car sets off.


def read_rows(folder: Path) -> list[tuple[Array, Array]]:
    """Give each drive's table and its (V, 6) parked cars, from the folder of third-party data."""
    rows, cars = (
        np.genfromtxt(folder / "paper" / f"speedy_2016_{name}.csv", delimiter=",", names=True)
        for name in ("demos", "cars")
    )
    vehicles = np.column_stack(
        [poses_of(cars), *(cars[name] * MILLIMETRE for name in ("v_mm_s", "length_mm", "width_mm"))]
    )
    return [
        (
            rows[(rows["scenario"] == scene) & (rows["episode"] == episode)],
            vehicles[cars["scenario"] == scene],
        )
        for scene, episode in np.unique(rows[["scenario", "episode"]])
    ]


def poses_of(table: Array) -> Array:
    """Give a table's (N, 3) poses in metres and radians."""
    return np.column_stack(
        [table["x_mm"] * MILLIMETRE, table["y_mm"] * MILLIMETRE, np.radians(table["heading_deg"])]
    )


def read_drives(folder: Path) -> list[Demonstration]:
    """Give the drives evenly sampled. The rows have no times, so these come from distance and speed."""
    drives = []
    for table, cars in read_rows(folder):
        poses = poses_of(table)
        # A row holds the command that led to it.
        actions = np.column_stack([table["v_mm_s"] * MILLIMETRE, np.radians(table["w_deg_s"])])[1:]
        stamps = np.cumsum([0.0, *np.hypot(*np.diff(poses[:, :2], axis=0).T) / actions[:, 0]])
        time = np.arange(-_AT_REST, stamps[-1], SAMPLE_PERIOD)
        pose = np.column_stack([np.interp(time, stamps, column) for column in poses.T])
        action = actions[np.searchsorted(stamps, time, "right") - 1] * (time[:, None] >= 0)
        drives.append(Demonstration(time, pose, action, vehicles=np.tile(cars, (len(time), 1, 1))))
    return drives
