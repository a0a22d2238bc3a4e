"""Leading a spare controller through every branch of a step, so that nothing compiles under way."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import Array, as_pose, transform_points
from dmpl_ros.lidar import FieldOfView
from dmpl_ros.localisation.localiser import Localiser
from dmpl_ros.model.model import Model
from dmpl_ros.observation import Observation

_ANYWHERE = {"min_familiarity": 0.0, "anchor": "none", "leeway": 0.5}
_GAPS = (50.0, 50.0, 0.6, 0.6, 0.3, 0.1, 0.0)
_SHIFTED = (1e-3, 0.0, 0.0)


def warm_up(make: Callable[..., Any], model: Model, settings: dict[str, Any]) -> None:
    """Show a controller that `make` gives a person and an obstacle that come nearer, on each mission."""
    if model.keyframes:
        Localiser(model).warm_up()
    twin, taught = make(model, **settings | _ANYWHERE), model.demonstrations[0].pose
    view, ahead = FieldOfView(0.0, 4.0), np.array([[1.0, 0.0], [1.0, 0.02], [1.0, 0.3], [-1.0, 0.0]])
    # A goal model plans along a path ahead of it, and searches and turns for a goal behind it.
    before, behind = transform_points(taught[0], [(8.0, 0.0), (-2.0, 0.0)])
    requests = (
        lambda: None,
        lambda: twin.go_to(model.places[0] if model.places else taught[-1]),
        lambda: twin.follow([taught[0, :2], before]),
        lambda: twin.go_to(behind),
    )
    for sent, request in enumerate(requests):
        try:
            request()
        except DmplError:
            continue
        scans = [*_someone_coming(), *((twin.footprint.radius + gap) * ahead for gap in _GAPS)]
        for step, points in enumerate(scans):
            time = 0.2 * (step + sent * len(scans))
            twin.step(
                Observation(
                    time, as_pose(taught[0]), (0.0, 0.0), points, view, np.empty((0, 6)), 0.0, _SHIFTED
                )
            )
        twin.clear_obstacles()


def _someone_coming() -> list[Array]:
    person = np.column_stack([np.zeros(9), np.linspace(-0.2, 0.2, 9)])
    return [np.vstack([person + np.array([ahead, 0.0]), [9.0, 9.0]]) for ahead in np.arange(4.0, 2.0, -0.3)]
