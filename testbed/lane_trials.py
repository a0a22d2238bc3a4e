"""Driving lanes with a model of the paper authors' drives."""

from pathlib import Path

import dmpl_ros
from dmpl_ros.paper.learners import DEFAULT, Learner
from dmpl_ros.paper.trials import Trial, try_out
from testbed.authors_drives import read_drives

FIRST_SEED = 600_000


def authors_trial(folder: Path, runs: int) -> Trial:
    """Fit the authors' speedy drives, and drive new scenes with the collision check off."""
    learner = Learner(DEFAULT, "speedy", dmpl_ros.fit(read_drives(folder), "lane", road="parked"))
    return try_out(learner, "parked", range(FIRST_SEED, FIRST_SEED + runs), check_obstacles=False)
