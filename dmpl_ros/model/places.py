"""Adding, renaming and removing a model's places after teaching, and making a stretch one-way."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dmpl_ros.errors import DmplError, unknown_name
from dmpl_ros.features.network import Network
from dmpl_ros.features.places import Place
from dmpl_ros.features.route import RouteFeatures
from dmpl_ros.features.spine import SPACING
from dmpl_ros.geometry import as_pose
from dmpl_ros.model.model import Model

# How far from taught ground a place may be asked for, in metres.
_NEAR = 0.5


def add_place(model: Model, name: str, pose: Sequence[float], wait: float = 0.0) -> Model:
    """Name the taught pose that is nearest to (x, y) or (x, y, yaw), in the model's frame."""
    network = _network(model)
    _require_new(network, name)
    if len(pose) not in (2, 3) or not np.isfinite(pose).all():
        raise DmplError(f"a place needs x and y, and may have a yaw; got {list(pose)}")
    apart, index = network.positions.query(pose[:2])
    if apart > _NEAR:
        raise DmplError(
            f"({pose[0]:g}, {pose[1]:g}) is {apart:.2f} m from taught ground. Teach a drive there first."
        )
    x, y, yaw, branch, station = network.stations[index]
    place = Place(name, as_pose([x, y, pose[2] if len(pose) == 3 else yaw]), int(branch), int(station))
    return set_wait(_with_places(model, [*network.places, place]), name, wait)


def rename_place(model: Model, name: str, new_name: str) -> Model:
    """Give a place another name."""
    places = _known(model, name).places
    _require_new(_network(model), new_name)
    return _with_places(
        model, [each._replace(name=new_name) if each.name == name else each for each in places]
    )


def remove_place(model: Model, name: str) -> Model:
    """Take a place's name away. The ground stays."""
    return _with_places(model, [each for each in _known(model, name).places if each.name != name])


def set_wait(model: Model, name: str, seconds: float) -> Model:
    """Set how long the whole route waits at a place. With `math.inf` it waits until it is told to go on."""
    if math.isnan(seconds) or seconds < 0:
        raise DmplError(f"a wait must be 0 seconds or more, not {seconds}")
    places = _known(model, name).places
    return _with_places(
        model, [each._replace(wait=seconds) if each.name == name else each for each in places]
    )


def set_one_way(model: Model, first: str, last: str, one_way: bool = True) -> Model:
    """Allow only the taught direction between two places that one lesson passed in this order."""
    network = _known(model, first) and _known(model, last)
    stretches = [
        (b.station - a.station, a, b)
        for a in network.places
        for b in network.places
        if (a.name, b.name) == (first, last) and a.branch == b.branch and a.station < b.station
    ]
    if not stretches:
        raise DmplError(
            f"no lesson passes {first!r} and then {last!r}. Name the ends of the stretch in the taught"
            " direction."
        )
    _, start, end = min(stretches)
    # Other lessons that run the same way along that ground are the same stretch.
    along = network.branches[start.branch].spine.poses[start.station : end.station + 1]
    marks, index = np.concatenate([each.one_way for each in network.branches]), network.positions
    for pose, near in zip(along, index.query_ball_point(along[:, :2], _NEAR / 2 + SPACING), strict=True):
        marks[np.array(near)[np.cos(network.stations[near, 2] - pose[2]) > 0.7]] = one_way
    parts = np.split(marks, np.cumsum([len(each.room) for each in network.branches])[:-1])
    branches = tuple(replace(each, one_way=part) for each, part in zip(network.branches, parts, strict=True))
    return replace(model, features=RouteFeatures(replace(network, branches=branches)))


def _network(model: Model) -> Network:
    if (network := model.features.network) is None:
        raise DmplError(f"a {model.features.name} model has no route to put places on")
    return network


def _known(model: Model, name: str) -> Network:
    network = _network(model)
    if name not in model.places:
        raise DmplError(
            unknown_name("place", name, model.places) if model.places else "the model has no places"
        )
    return network


def _require_new(network: Network, name: str) -> None:
    if not name.strip() or any(each.name == name for each in network.places):
        raise DmplError(f"a place needs a name of its own, and {name!r} is empty or taken")


def _with_places(model: Model, places: list[Place]) -> Model:
    return replace(model, features=RouteFeatures(replace(_network(model), places=tuple(places))))
