"""The other cars at each row."""

import numpy as np

from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Array
from dmpl_ros.observation import VEHICLE_COLUMNS
from dmpl_ros.recordings import messages
from dmpl_ros.recordings.bag import Bag
from dmpl_ros.recordings.matching import decoded, nearest, require
from dmpl_ros.recordings.problems import MAX_VEHICLES, Note, enforce
from dmpl_ros.recordings.rows import Rows
from dmpl_ros.recordings.streams import Stream
from dmpl_ros.recordings.track import Track


def read_vehicles(bag: Bag, markers: Stream, frame: str, rows: Rows, track: Track, note: Note) -> Array:
    """Give each row the other cars at its time. Rows with no fresh list of them are ruled out."""
    times = track.time_of(markers)
    chosen = nearest(times, rows, track)
    tracker, cars = messages.VehicleTracker(), {}
    # The array before each chosen one gives the speeds.
    for array, served in decoded(bag, markers, np.concatenate([chosen, chosen - 1])):
        frames = {messages.frame_name(marker.header.frame_id) for marker in array.markers} - {frame, ""}
        if frames and frame:
            raise RecordingError(
                f"{markers.topic} is in the frame {frames.pop()}, but the poses are in {frame}"
            )
        row = served[0] % len(chosen)
        time = times[chosen[row] - (served[0] >= len(chosen))]
        found = tracker.update(array, time)
        enforce(len(found), MAX_VEHICLES, "other cars")
        cars.update({row: found for row in served if row < len(chosen)})
    shape = len(chosen), max(map(len, cars.values()), default=0), len(VEHICLE_COLUMNS)
    vehicles, seen = np.full(shape, np.nan), np.zeros(len(chosen), bool)
    for row, found in cars.items():
        vehicles[row, : len(found)], seen[row] = found, True
    yaw, driven = vehicles[..., 2], vehicles[..., 3] * (rows.time - times[chosen])[:, None]
    vehicles[..., :2] += driven[..., None] * np.stack([np.cos(yaw), np.sin(yaw)], axis=-1)
    require(rows, seen, f"fresh list of cars on {markers.topic}", note)
    return vehicles
