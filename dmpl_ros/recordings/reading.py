"""The way in: from paths to demonstrations, with an account of what was found."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.progress_bar import with_progress
from dmpl_ros.recordings.bases import base_kind, on_one_base
from dmpl_ros.recordings.episodes import Recording
from dmpl_ros.recordings.problems import MAX_HOURS, MAX_RECORDINGS, NothingToLearn, Problem, enforce
from dmpl_ros.recordings.sources import Source, find_sources
from dmpl_ros.settings.reading import ReadSettings


@dataclass
class Reading:
    """What some recordings hold.

    Attributes:
        topics: For each recording, the topics chosen: see `Recording.topics`.
        problems: What was wrong, with what was done about it.
        motion: The kind of base that was asked for.
    """

    demonstrations: list[Demonstration] = field(default_factory=list)
    topics: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    motion: str = "auto"

    def describe(self) -> dict[str, Any]:
        """Give a summary that can be written as JSON."""
        episodes = [
            {
                "source": each.source,
                "duration_s": round(each.duration, 2),
                "moving_s": round(float(each.moving.sum()) * SAMPLE_PERIOD, 2),
                "path_length_m": round(each.path_length, 3),
                "frame": each.frame,
                "correction": each.takeover,
                "places": [{"name": mark.name, "wait_s": mark.wait} for mark in each.marks],
            }
            for each in self.demonstrations
        ]
        return {
            "episodes": len(episodes),
            "duration_s": round(sum(each.duration for each in self.demonstrations), 2),
            "path_length_m": round(sum(each.path_length for each in self.demonstrations), 3),
            "motion": base_kind(self.demonstrations, self.motion),
            "episode_list": episodes,
            "topics": self.topics,
            "problems": [asdict(problem) for problem in self.problems],
        }


def read_recordings(
    paths: Iterable[str | Path],
    settings: ReadSettings | None = None,
    *,
    with_points: bool = False,
    with_vehicles: bool = False,
) -> Reading:
    """Read bags, CSV files and folders of them. None of them is changed.

    Each of `paths` must give a demonstration, or `RecordingError` says why not. Within a folder, a
    recording with no drive in it is only reported.
    """
    settings = settings or ReadSettings()
    reading = Reading(motion=settings.motion)
    seen: set[Path] = set()
    for path in paths:
        sources = [each for each in find_sources(Path(path)) if each.files[0].resolve() not in seen]
        refusals = []
        for source in with_progress(sources, str(path)):
            if source.files[0].resolve() in seen:
                continue
            seen.update(file.resolve() for file in source.files)
            enforce(len(reading.topics) + 1, MAX_RECORDINGS, f"recordings, at {source.name}")
            try:
                _add(reading, source, settings, with_points, with_vehicles)
            except NothingToLearn as error:
                refusals.append(Problem(source.name, str(error), "left out"))
            except (RecordingError, OSError) as error:
                raise RecordingError(f"{source.name}: {error}") from error
        if sources and len(refusals) == len(sources):
            raise NothingToLearn("\n".join(f"{each.source}: {each.found}" for each in refusals[:10]))
        reading.problems += refusals
    reading.demonstrations = on_one_base(_without(reading.demonstrations, settings.skip_episodes))
    return reading


def _add(
    reading: Reading, source: Source, settings: ReadSettings, with_points: bool, with_vehicles: bool
) -> None:
    problems: list[Problem] = []

    def note(found: str, done: str) -> None:
        problems.append(Problem(source.name, found, done))

    recording = Recording(source, settings, note, with_points, with_vehicles)
    # Damaged messages hold any number at all. The checks that follow the arithmetic deal with them.
    with np.errstate(all="ignore"):
        found = recording.demonstrations()
    if len(found) > 1:
        found = [
            replace(each, source=f"{source.name} (part {n}{each.source[len(source.name) :]})")
            for n, each in enumerate(found, 1)
        ]
    else:
        found = [replace(found[0], source=source.name)]
    reading.demonstrations += found
    reading.topics[source.name] = recording.topics
    reading.problems += dict.fromkeys(problems)
    rows = sum(len(each.time) for each in reading.demonstrations)
    enforce(rows * SAMPLE_PERIOD / 3600, MAX_HOURS, "hours of recording")


def _without(demonstrations: list[Demonstration], skipped: tuple[float, ...]) -> list[Demonstration]:
    if unknown := set(skipped) - set(range(1, len(demonstrations) + 1)):
        raise RecordingError(
            f"there is no episode {unknown.pop():g} to skip: there are {len(demonstrations)}"
        )
    if skipped and len(set(skipped)) == len(demonstrations):
        raise RecordingError("skip_episodes leaves no episode")
    return [each for number, each in enumerate(demonstrations, 1) if number not in skipped]
