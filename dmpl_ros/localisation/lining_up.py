"""Bringing demonstrations from different days into one frame, by their scans."""

from collections.abc import Sequence

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import as_pose, compose, relative
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.lesson import Lesson
from dmpl_ros.localisation.mounting import require_true_mount
from dmpl_ros.localisation.placing import SURE, Placing, place
from dmpl_ros.localisation.site import Site, Walk

# Unless this share of the keyframes saw something, the scans are of no use for finding the robot.
_LEAST_SEEING_SHARE = 0.3


def line_up(
    drives: Sequence[Demonstration],
    existing: Keyframes | None = None,
    frame: str | None = None,
    keep_poses: bool = False,
) -> tuple[list[Demonstration], Keyframes | None]:
    """Give the drives in one frame, with drift taken out and loops closed, and the keyframes of them all.

    The frame is that of `existing`, or else the one in which the first drive with scans begins. Drives
    without scans come back as they are. Row for row, only poses change.

    Args:
        existing: A model's keyframes. They stay where they are, and the new ones are added to them.
        frame: The name of that model's frame.
        keep_poses: Whether something else has placed the drives already, such as an outside localiser.

    Raises:
        RecordingError: If the scans show that a drive shares no ground with the others, or that its
            lidar's mount is wrong.
    """
    lessons = {i: each for i, each in enumerate(map(Lesson.of, drives)) if each and _sees(each)}
    if not lessons:
        return list(drives), existing
    for lesson in lessons.values():
        require_true_mount(lesson)
    site = Site(existing)
    rows: dict[int, slice] = {}
    if keep_poses:
        for lesson in lessons.values():
            site.add(Walk(lesson, lesson.recorded))
        return list(drives), site.keyframes()

    waiting = {i: lesson.straightened() for i, lesson in lessons.items()}
    while waiting:
        # A lesson may touch the site only through another that is still waiting, and meanwhile resemble
        # some other part of it. So the one whose place is surest goes first.
        placings: dict[int, Placing] = {}
        for i, lesson in waiting.items():
            guesses = [as_pose(lesson.recorded[0])]
            if i - 1 in rows:
                # If odometry ran on from the drive before, this one begins where that one's drift left it.
                gap = relative(lessons[i - 1].recorded[-1], lesson.recorded[0])
                guesses.insert(0, as_pose(compose(site.poses[rows[i - 1]][-1], gap)))
            placings[i] = place(site, lesson, guesses)
            if placings[i].sureness >= SURE:
                break
        i = max(placings, key=lambda each: placings[each].sureness)
        if isinstance(walk := placings[i].walk, str):
            raise RecordingError(f"{drives[i].source}: {walk}.")
        rows[i] = site.add(walk)
        del waiting[i]
    frame = drives[min(lessons)].frame if frame is None else frame
    placed = [
        lessons[i].moved(site.poses[rows[i]], frame) if i in rows else each for i, each in enumerate(drives)
    ]
    return placed, site.keyframes()


def _sees(lesson: Lesson) -> bool:
    return bool(np.mean(np.diff(lesson.keyframes.starts) >= FEWEST_POINTS) >= _LEAST_SEEING_SHARE)
