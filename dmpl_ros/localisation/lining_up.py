"""Bringing demonstrations from different days into one frame, by their scans."""

from collections.abc import Sequence

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.geometry import Pose, as_pose, compose, relative
from dmpl_ros.localisation.correlation import Correlator
from dmpl_ros.localisation.keyframes import FEWEST_POINTS, Keyframes
from dmpl_ros.localisation.lesson import Lesson
from dmpl_ros.localisation.search import NEAR_PATH, Candidate, conclude, same_place, search
from dmpl_ros.localisation.site import Site, Walk

# Unless this share of the keyframes saw something, the scans are of no use for finding the robot.
_LEAST_SEEING_SHARE = 0.3
_PROBE_EVERY = 4
_FEWEST_PROBES = 8
_PLACES_PER_PROBE = 4
# One placing must have this many more matched keyframes than any other.
_CLEAR_LEAD = 4

_NO_SHARED_GROUND = (
    "its scans match no place that the other lessons pass. Begin or end each lesson on a stretch that "
    "another one drives, or fit them separately"
)
_SEVERAL_PLACES = (
    "its scans fit the other lessons in more than one place. Teach it again, and let it share a longer or "
    "more distinctive stretch with them"
)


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
        RecordingError: If the scans show that a drive shares no ground with the others.
    """
    lessons = {i: each for i, each in enumerate(map(Lesson.of, drives)) if each and _sees(each)}
    if not lessons:
        return list(drives), existing
    site = Site(existing)
    rows: dict[int, slice] = {}
    if keep_poses:
        for lesson in lessons.values():
            site.add(Walk(lesson, lesson.recorded))
        return list(drives), site.keyframes()

    waiting = {i: lesson.straightened() for i, lesson in lessons.items()}
    while waiting:
        # A lesson may touch the site only through another that has not been placed yet.
        refusals: dict[int, Walk | str] = {}
        for i, lesson in waiting.items():
            guesses = [as_pose(lesson.recorded[0])]
            if i - 1 in rows:
                # If odometry ran on from the drive before, this one begins where that one's drift left it.
                gap = relative(lessons[i - 1].recorded[-1], lesson.recorded[0])
                guesses.insert(0, as_pose(compose(site.poses[rows[i - 1]][-1], gap)))
            refusals[i] = walk = _place(site, lesson, guesses)
            if isinstance(walk, Walk) and (walk.shared or not len(site.poses)):
                break
        else:
            i, walk = next(iter(refusals.items()))
        if isinstance(walk, str):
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


def _place(site: Site, lesson: Lesson, guesses: list[Pose]) -> Walk | str:
    """Find where a lesson lies on the site, given `guesses` of its first pose; or say why it has no place."""
    recorded = max((site.walk(lesson, 0, each) for each in guesses), key=lambda each: each.support)
    if not len(site.poses) or recorded.support >= max(0.8 * len(recorded.poses), 5 * _CLEAR_LEAD):
        return recorded
    keyframes = site.keyframes()
    correlator, walks, recognised = Correlator(keyframes), [recorded], []
    for count, probe in enumerate(_probes(len(recorded.poses)), 1):
        found: list[Candidate] = []
        list(search(keyframes, correlator, lesson.sight(probe), found))
        sure = conclude(found)
        likely = sorted((each for each in found if each.aside < NEAR_PATH), key=lambda each: -each.merit)
        for place in likely[:_PLACES_PER_PROBE]:
            if place.merit < max(0.3, likely[0].merit - 0.15):
                break
            pose = place.match.pose
            walk = next((each for each in walks if same_place(as_pose(each.poses[probe]), pose)), None)
            if walk is None:
                walks.append(walk := site.walk(lesson, probe, pose))
            if place is sure:
                recognised.append(walk)
        best = max(walks, key=lambda each: each.support)
        rivals = [each for each in walks if each.support > best.support - _CLEAR_LEAD and _differ(each, best)]
        trusted = best.support > 0 and any(not _differ(each, best) for each in recognised)
        if count >= _FEWEST_PROBES and trusted and not rivals:
            break
    if (trusted or best.support >= 5 * _CLEAR_LEAD) and not rivals:
        return best
    # The scans do not settle it, so the recorded poses stand unless the scans speak against them.
    if recorded.support > best.support - _CLEAR_LEAD and recorded.support >= 0:
        return recorded
    return _SEVERAL_PLACES if rivals and best.support >= _CLEAR_LEAD else _NO_SHARED_GROUND


def _probes(count: int) -> list[int]:
    """List keyframes to search for: both ends first, where lessons most often join, then ever closer."""
    inner = sorted(range(_PROBE_EVERY, count - 1, _PROBE_EVERY), key=lambda index: -(index & -index))
    return list(dict.fromkeys([0, count - 1, *inner]))


def _differ(one: Walk, other: Walk) -> bool:
    return not any(same_place(as_pose(a), as_pose(b)) for a, b in zip(one.poses, other.poses, strict=True))
