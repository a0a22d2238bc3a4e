"""The paper's features for driving among cars on a multi-lane road."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from dmpl_ros.compiled import compiled, wrapped
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError, SettingsError
from dmpl_ros.features.base import FeatureSet
from dmpl_ros.features.road import Layout, Road, lane_at, lane_middle, load_road, locate, on_road
from dmpl_ros.features.traffic import keeps_clear, lead, predict_vehicles, vehicle_lanes
from dmpl_ros.geometry import Array, relative
from dmpl_ros.observation import Observation
from dmpl_ros.settings.fitting import FitSettings

MAX_GAP = 40.0
CAR_LENGTH, CAR_WIDTH = 5.0, 3.2
_NOSE, _SIDE = CAR_LENGTH / 2, CAR_WIDTH / 2
_WIDEST = (0.12, 0.1, 5.0, 1.7, 5.0)
_WAITING_GAP, _LONGEST_WAIT = 15.0, 3.0

Features = TypeVar("Features", bound="RoadFeatures")


class RoadFeatures(FeatureSet):
    """What feature sets on a road share: the road is stored in the model, and the car keeps clear on it."""

    actions = ("v",)
    needs_vehicles = True
    brakes_as_it_accelerates = True

    def __init__(self, lanes: Array, lane_width: Array, segments: Array, start: Array) -> None:
        self.road = Road(lanes.item(), lane_width.item(), segments, start)

    @classmethod
    def on(cls: type[Features], road: Road) -> Features:
        """Make the features for a road."""
        return cls(**_road_arrays(road))

    @classmethod
    def learn(
        cls: type[Features], demonstrations: Sequence[Demonstration], settings: FitSettings
    ) -> tuple[Features, list[Array]]:
        if not settings.road:
            raise SettingsError(f"{cls.name} features need the road that was driven: give --road FILE")
        features = cls.on(load_road(settings.road))
        for each in demonstrations:
            if on_road(features.road.layout, _floats(each.pose.T[:, :, None]), 0.0).mean() < 0.5:
                raise RecordingError(
                    f"{each.source}: most of this drive lies off the road; "
                    f"check `start` and `segments` in {settings.road} against the odometry frame"
                )
        return features, [features.demonstrated_states(each) for each in demonstrations]

    @classmethod
    def waits(cls, demonstration: Demonstration) -> Array:
        """Say which rows are the first seconds of a wait close behind a car. The states explain those."""
        cars = relative(demonstration.pose[:, None], np.asarray(demonstration.vehicles)[:, :, :3])
        ahead = (cars[..., 0] > 0) & (cars[..., 0] < _WAITING_GAP) & (np.abs(cars[..., 1]) < _SIDE)
        last_moved = np.maximum.accumulate(np.where(demonstration.moving, demonstration.time, -np.inf))
        return ahead.any(axis=1) & (demonstration.time - last_moved <= _LONGEST_WAIT)

    def arrays(self) -> dict[str, Array]:
        return _road_arrays(self.road)

    def clear(self, poses: Array, times: Array, observation: Observation, footprint: Array) -> Array:
        """Say at which of (3, T, K) `poses` the box round `footprint` is on the road and clear of cars."""
        return keeps_clear(
            self.road.layout, _floats(poses), _floats(times), _floats(observation.vehicles), footprint
        )

    def clear_to_stop(self, poses: Array, times: Array, observation: Observation, footprint: Array) -> Array:
        """Count only the cars ahead, since stopping is no way to avoid one that comes from behind."""
        cars, (x, y, yaw) = _floats(observation.vehicles), observation.pose
        ahead = cars[(cars[:, 0] - x) * math.cos(yaw) + (cars[:, 1] - y) * math.sin(yaw) > 0]
        return keeps_clear(self.road.layout, _floats(poses), _floats(times), ahead, footprint)

    def arrived(self, observation: Observation) -> bool:
        return self.road.at_end(observation.pose)

    def objection(self, observation: Observation) -> str:
        vehicles = _floats(observation.vehicles)
        if vehicles.shape[1:] != (6,) or not np.isfinite(vehicles).all():
            return "Each other car needs a finite x, y, yaw, speed, length and width."
        return ""


class LaneFeatures(RoadFeatures):
    """The offset from the lane's middle, the heading error, and the gaps to the cars ahead in three lanes.

    The offset is right positive and the heading left positive, as in the paper. A gap runs from
    centre to centre along its lane, is `MAX_GAP` if no car is within that radius, and is 0 where
    there is no lane. The paper's sixth feature is the action v.
    """

    name = "lane"
    floors: ClassVar[Mapping[str, float]] = {
        "offset": 0.1,
        "heading": 0.02,
        "gap_left": 1.0,
        "gap_ahead": 1.0,
        "gap_right": 1.0,
    }
    controller_defaults: ClassVar[Mapping[str, Any]] = {
        "footprint": (_NOSE, _SIDE, -_NOSE, _SIDE, -_NOSE, -_SIDE, _NOSE, -_SIDE),
        "rollouts": 160,
        "horizon": 1.95,
        "discount": 0.85,
        "step": 0.15,
        "temperature": 0.02,
        "state_factor": 0.6,
        "idle_cost": 0.0,  # Waiting behind a car is part of what is taught.
        "min_familiarity": 1e-12,  # To stop in traffic is itself a risk.
    }

    def states(self, poses: Array, times: Array, observation: Observation) -> Array:
        vehicles = predict_vehicles(self.road.layout, _floats(observation.vehicles), _floats(times))
        return self.states_among(poses, vehicles)

    def states_among(self, poses: Array, vehicles: Array) -> Array:
        """Give the (5, T, K) states at (3, T, K) `poses` among (T, V, 6) cars."""
        return _lane_states(self.road.layout, _floats(poses), _floats(vehicles))

    def demonstrated_states(self, demonstration: Demonstration) -> Array:
        return self.states_among(demonstration.pose.T[:, :, None], np.asarray(demonstration.vehicles))[
            :, :, 0
        ].T

    def bandwidth(self, measured: Array) -> Array:
        """Cap the bandwidths: most gaps are 0 or `MAX_GAP`, and that spread says nothing of the detail."""
        return np.minimum(super().bandwidth(measured), _WIDEST)


def _floats(values: Any) -> Array:
    return np.ascontiguousarray(values, float)


def _road_arrays(road: Road) -> dict[str, Array]:
    return {name: np.array(getattr(road, name)) for name in ("lanes", "lane_width", "segments", "start")}


@compiled
def _lane_states(road: Layout, poses: Array, vehicles: Array) -> Array:
    steps, count = poses.shape[1:]
    states = np.full((5, steps, count), MAX_GAP)
    own_lanes, alongs, headings = np.empty(count, np.int64), np.empty(count), np.empty(count)
    for t in range(steps):
        for k in range(count):
            alongs[k], lateral, headings[k] = locate(road, poses[0, t, k], poses[1, t, k])
            own_lanes[k] = lane_at(road, lateral)
            states[0, t, k] = lane_middle(road, own_lanes[k]) - lateral
            states[1, t, k] = wrapped(poses[2, t, k] - headings[k])
            states[2, t, k] *= own_lanes[k] > 0
            states[4, t, k] *= own_lanes[k] < road.lanes - 1
        lanes, distances = vehicle_lanes(road, vehicles[t])
        for car in range(len(lanes)):
            lane, x, y = lanes[car], vehicles[t, car, 0], vehicles[t, car, 1]
            for k in range(count):
                if (x - poses[0, t, k]) ** 2 + (y - poses[1, t, k]) ** 2 <= MAX_GAP**2 and abs(
                    lane - own_lanes[k]
                ) <= 1:
                    gap, row = (
                        lead(road, lane, distances[car], alongs[k], headings[k]),
                        3 + lane - own_lanes[k],
                    )
                    if 0 <= gap < states[row, t, k]:
                        states[row, t, k] = gap
    return states
