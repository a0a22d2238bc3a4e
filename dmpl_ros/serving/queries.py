"""Answering a table of reward queries."""

import numpy as np

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array
from dmpl_ros.model.model import Model
from dmpl_ros.model.views import reward_at

MOST_QUERIES = 1_000_000


def log_rewards(model: Model, values: Array, of_poses: bool, width: int | None) -> Array:
    """Give the log reward of each row of the flat `values`. `width` is the stated row length."""
    columns = ("x", "y", "yaw", "v", "w") if of_poses else model.columns
    if len(values) % len(columns) or width not in (None, len(columns)):
        raise DmplError(f"each row must hold {', '.join(columns)}")
    if len(values) > MOST_QUERIES * len(columns) or not np.isfinite(values).all():
        raise DmplError(f"a query must be finite, and at most {MOST_QUERIES} rows")
    table = values.reshape(-1, len(columns))
    if not len(table):
        return values
    return reward_at(model, table[:, :3], table[:, 3:]) if of_poses else model.log_reward(table)
