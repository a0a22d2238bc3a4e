"""In plain words: which episodes disagree with the rest, and what to demonstrate next."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.evaluation.evaluation import Evaluation, mean_speed
from dmpl_ros.evaluation.metrics import distances_to_paths, variational_distance
from dmpl_ros.evaluation.route_trials import ROUTE
from dmpl_ros.evaluation.trial import COLLISION, SUCCESS, Trial
from dmpl_ros.geometry import Array
from dmpl_ros.localisation.coverage import weak_keyframes
from dmpl_ros.model.model import Model
from dmpl_ros.recordings.rows import spans

_COMPARED_WITH = 8
_APART = 0.3
_OTHER_PACE = 1.35
_OTHER_HABITS = 0.6
_MOST_PLACES = 5
_OUTCOMES = {
    COLLISION: "hit something",
    "blocked": "waited in front of an obstacle",
    "lost": "lost its position",
    "no_way": "found no way there",
    "not_localised": "could not tell where it was",
    "wrong_end": "stopped in the wrong pose",
    "wrong_pace": "did not keep the taught pace",
    "no_progress": "stopped getting anywhere",
    "off_road": "left the road",
    "off_route": "kept too far from the route",
    "out_of_time": "ran out of time",
    "stalled": "came to a halt",
    "strayed": "strayed from the route",
    "unfamiliar": "met something unlike any demonstration",
}
_TOO_TIGHT = (
    "The taught scans show something within the robot's outline there. Give your robot's true footprint with"
    " --params-file, or teach that part with more room."
)
_MORE_LANDMARKS = "Put something with corners within the lidar's range there, and teach the route again."
_CHECK_THE_BASE = (
    "Check that the simulated base and the controller's limits allow what was taught. If they do, teach that"
    " part again more gently."
)
_REMEDIES = {
    COLLISION: _TOO_TIGHT,
    "blocked": _TOO_TIGHT,
    "lost": _MORE_LANDMARKS,
    "no_way": "Teach a lesson that leads there in the direction of travel.",
    "not_localised": "The place looks like others, or has too few landmarks. Begin the route somewhere more"
    " distinctive, or give the pose at each start: --give-pose tries that.",
    "out_of_time": "Check the controller's speed limits.",
    "wrong_end": "Teach the end again: come in straight and slowly, and end the recording at rest.",
    "wrong_pace": "Check the controller's limits, and teach that part with gentler changes of speed.",
}


def disagreements(model: Model) -> dict[int, str]:
    """Say how episodes differ from the others, by their index in `model.demonstrations`."""
    drives = {index: each for index, each in enumerate(model.demonstrations) if not each.takeover}
    # The lessons of a network differ on purpose.
    if (network := model.features.network) and len(network.branches) > 1:
        return {}
    found = {}
    for index, drive in drives.items():
        nearest = sorted(drives.keys() - {index}, key=lambda other: abs(other - index))[:_COMPARED_WITH]
        if nearest and (ways := list(_differences(model, drive, [drives[other] for other in nearest]))):
            found[index] = "It " + ", and ".join(ways) + "."
    return found


def _differences(model: Model, drive: Demonstration, others: list[Demonstration]) -> Iterator[str]:
    speed, usual = mean_speed([drive]), [mean_speed([each]) for each in others]
    alike = sum(max(speed, each) <= _OTHER_PACE * min(speed, each) for each in usual)
    if alike < len(others) / 3:
        yield f"moves at {speed:.2f} m/s where the others move at {np.median(usual):.2f}"
    if model.features.network:
        away = distances_to_paths(drive.pose, [each.pose for each in others])
        # Beginning earlier or ending later than the others is no disagreement.
        if len(near := np.flatnonzero(away < _APART)):
            row = near[0] + away[near[0] : near[-1] + 1].argmax()
            if away[row] > _APART:
                yield f"leaves the others' path by {away[row]:.2f} m at {_place(drive.pose[row])}"
    elif len(others) > 1:
        apart = np.median([variational_distance(drive.action, each.action, bins=10) for each in others])
        if apart > _OTHER_HABITS:
            yield f"shares only {1 - apart:.0%} of its mix of speeds and turns with the others"


def advice(evaluation: Evaluation) -> list[str]:
    """List where more demonstrations are needed, the most pressing first."""
    model = evaluation.model
    general = _on_route(model) if model.features.network else _on_style(model)
    return [*_on_failures(evaluation), *_on_replays(evaluation), *general]


def _place(pose: Array) -> str:
    return f"({pose[0]:.1f}, {pose[1]:.1f})"


def _on_failures(evaluation: Evaluation) -> Iterator[str]:
    totals = Counter(each.place for each in evaluation.trials)
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in evaluation.trials:
        if trial.outcome != SUCCESS:
            groups.setdefault((trial.place, trial.outcome), []).append(trial)
    for (place, outcome), trials in sorted(groups.items(), key=lambda group: -len(group[1])):
        did = _OUTCOMES.get(outcome, f"stopped as {outcome}")
        what = f"In {len(trials)} of {totals[place]} runs the robot {did}"
        if (where := trials[0].where) is not None:
            what += "" if place == ROUTE else f" on {place}"
            detail = trials[0].detail and f": {trials[0].detail}"
            yield f"{what}, near {_place(where)}{detail}. {_remedy(evaluation.model, outcome, where)}"
        else:
            yield f"{what}, in “{place}”. Demonstrate a few drives in such places."


def _remedy(model: Model, outcome: str, where: Array) -> str:
    keyframes = model.keyframes
    if (
        keyframes
        and outcome in ("off_route", "wrong_end", "strayed")
        and weak_keyframes(keyframes)[keyframes.nearest(where.tolist())[0]]
    ):
        return f"The scans do not fix its position there. {_MORE_LANDMARKS}"
    return _REMEDIES.get(outcome, _CHECK_THE_BASE)


def _on_replays(evaluation: Evaluation) -> Iterator[str]:
    stretches = [
        (span.stop - span.start, each.drive, span.start)
        for each in evaluation.replays
        for span in spans(each.unfamiliar)
        if each.unfamiliar[span.start] and span.stop - span.start >= 1 / SAMPLE_PERIOD
    ]
    for rows, drive, first in sorted(stretches, key=lambda stretch: -stretch[0])[:_MOST_PLACES]:
        yield (
            f"The model has seen nothing like {drive.source} for {rows * SAMPLE_PERIOD:.0f} s from"
            f" {drive.time[first]:.0f} s, at {_place(drive.pose[first])}. If the robot should drive there,"
            " add that recording to the fit."
        )


def _on_route(model: Model) -> Iterator[str]:
    holes: list[tuple[float, str]] = []
    for drive in model.demonstrations:
        steps = np.hypot(*np.diff(drive.pose[:, :2], axis=0).T)
        rows = np.flatnonzero(steps > max(0.5, 4 * np.percentile(steps, 90)))
        middles = (drive.pose[rows] + drive.pose[rows + 1]) / 2
        others = [each.pose for each in model.demonstrations if each is not drive]
        bare = (
            distances_to_paths(middles, others) > _APART if others and len(rows) else np.ones(len(rows), bool)
        )
        holes += zip(steps[rows[bare]].tolist(), map(_place, middles[bare]), strict=True)
    for length, place in sorted(holes, reverse=True)[:_MOST_PLACES]:
        yield f"Nothing was recorded for {length:.1f} m near {place}, so the robot guesses. Drive it again."
    if len(model.demonstrations) == 1:
        yield (
            "There is one demonstration, so the robot knows one line. Drive the route again further left and"
            " right wherever it may go round an obstacle."
        )


def _on_style(model: Model) -> Iterator[str]:
    turns = np.concatenate([each.action[:, 1] for each in model.demonstrations])
    sharp = 0.3 * model.limits.max_turn_rate
    shares = {"left": (turns > sharp).mean(), "right": (turns < -sharp).mean()}
    for way, share in shares.items():
        if "w" in model.features.actions and share <= 0.1 * max(shares.values()):
            yield f"The demonstrations hardly ever turn {way}. Add drives with bends to the {way}."
    if (moving := sum(each["moving_s"] for each in model.provenance["episodes"])) < 120:
        yield f"The demonstrations hold only {moving:.0f} s of driving. A style takes a few minutes to show."
