"""Trying a model without a robot, and the verdict."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import RecordingError
from dmpl_ros.evaluation.drift import drift_distance
from dmpl_ros.evaluation.metrics import Estimate, mean_estimate, share_estimate
from dmpl_ros.evaluation.replay import Replay, replay
from dmpl_ros.evaluation.stand_in import taught_robot
from dmpl_ros.evaluation.trial import COLLISION, SUCCESS, Trial
from dmpl_ros.evaluation.trials import run_trials
from dmpl_ros.geometry import Array
from dmpl_ros.model.fitting import Input, gather
from dmpl_ros.model.model import Model
from dmpl_ros.model.placing import placed
from dmpl_ros.recordings.frames import START_FRAME, drifts, require_one_frame
from dmpl_ros.settings.control import ControllerSettings
from dmpl_ros.settings.evaluating import EvaluateSettings
from dmpl_ros.settings.nodes import NODE_SETTINGS, FileSettings
from dmpl_ros.settings.parameter_file import read_parameters
from dmpl_ros.settings.reading import ReadSettings
from dmpl_ros.settings.schema import declarations, reject_unknown
from dmpl_ros.settings.simulation import RobotSettings

_BLOCK_ROWS = 30
_LABELS = {
    "success": ("Runs that succeeded", "{:.0%}"),
    "collisions": ("Runs with a collision", "{:.0%}"),
    "mean_speed_m_s": ("Speed while moving (teacher: {:.2f} m/s)", "{:.2f} m/s"),
    "mean_error_m": ("Mean distance from the route or lane", "{:.3f} m"),
    "agreement": ("Replay: commands like the person's", "{:.0%}"),
    "unfamiliar": ("Replay: unfamiliar states", "{:.0%}"),
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's simulated runs and replays.

    Attributes:
        notes: What was wrong with the recordings, and which were left out.
        drift: For a route on wheel odometry alone, the metres that drift may take the robot from it.
    """

    model: Model
    settings: EvaluateSettings
    trials: list[Trial]
    replays: list[Replay]
    notes: list[str]
    drift: float | None = None

    @property
    def figures(self) -> dict[str, Estimate]:
        """Every figure that applies to this model, with its 95% interval."""
        figures = {
            "success": share_estimate([each.outcome == SUCCESS for each in self.trials]),
            "collisions": share_estimate([each.outcome == COLLISION for each in self.trials]),
            "mean_speed_m_s": _positive_mean([mean_speed([each.drive]) for each in self.trials]),
        }
        if errors := [each.error for each in self.trials if each.error is not None]:
            figures["mean_error_m"] = _positive_mean(errors)
        if self.replays:
            figures["agreement"] = _share_of_rows([each.agrees for each in self.replays])
            figures["unfamiliar"] = _share_of_rows([each.unfamiliar for each in self.replays])
        return figures

    @property
    def failures(self) -> list[str]:
        """Each requirement that the model misses, in words. None means that it passes."""
        settings, shares = self.settings, {name: each.value for name, each in self.figures.items()}
        limits = (
            ("success", settings.min_success, 1.0),
            ("collisions", 0.0, 0.0),
            ("agreement", settings.min_agreement, 1.0),
            ("unfamiliar", 0.0, settings.max_unfamiliar),
        )
        return [
            f"{name}: {shares[name]:.0%}, which must be "
            + (f"at least {low:.0%}" if shares[name] < low else f"at most {high:.0%}")
            for name, low, high in limits
            if name in shares and not low <= shares[name] <= high
        ]

    @property
    def verdict(self) -> str:
        """Whether it passes, in a sentence."""
        verdict = f"Not ready: {'; '.join(self.failures)}." if self.failures else "Passed."
        if self.drift is None:
            return verdict
        return (
            f"{verdict} These runs had exact odometry. The model has nothing else to go by, so ordinary drift"
            f" will take a real robot up to {self.drift:.2f} m from the route, even from the exact starting"
            " spot. A route that is taught with a lidar, and not anchored, is found again by its scans."
        )

    def figure_lines(self) -> list[tuple[str, str, str]]:
        """Give each figure's label, value and interval, for people to read."""
        taught, lines = mean_speed(self.model.demonstrations), []
        for name, estimate in self.figures.items():
            label, form = _LABELS[name]
            value, low, high = map(form.format, estimate)
            lines.append((label.format(taught), value, f"{low} to {high}"))
        return lines

    def describe(self) -> dict[str, Any]:
        """Give the result in plain JSON values."""
        return {
            "passed": not self.failures,
            "failures": self.failures,
            "features": self.model.features.name,
            "runs": len(self.trials),
            "replayed_episodes": len(self.replays),
            **{name: each._asdict() for name, each in self.figures.items()},
            "teacher_speed_m_s": mean_speed(self.model.demonstrations),
            "drift_m": self.drift,
            "outcomes": dict(Counter(each.outcome for each in self.trials)),
            "failed_runs": [
                {"place": each.place, "seed": each.seed, "outcome": each.outcome}
                for each in self.trials
                if each.outcome != SUCCESS
            ],
            "notes": self.notes,
        }


def evaluate(model: Model, recordings: Iterable[Input] = (), **values: Any) -> Evaluation:
    """Drive `model` in the simulator, and replay those of `recordings` that it was not fitted on.

    Args:
        values: Any of `EvaluateSettings`, `RobotSettings` and `ReadSettings`.
    """
    reject_unknown(values, EvaluateSettings, RobotSettings, ReadSettings)
    settings = EvaluateSettings.pick(values)
    control = _controller_values(settings.params_file)
    unseen, notes = _unseen(model, list(recordings), values)
    robot, network, drift = taught_robot(model, values), model.features.network, None
    trials = list(run_trials(model, settings, robot, control))
    anchored = START_FRAME in (model.frame, control.get("anchor"))
    if network and robot.random_drift and (anchored or (drifts(model.frame) and not model.keyframes)):
        drift = drift_distance(network.branches[0].spine.poses, robot)
    return Evaluation(
        model, settings, trials, [replay(model, each, control) for each in unseen], notes, drift
    )


def mean_speed(drives: Sequence[Demonstration]) -> float:
    """Give the mean speed, in any direction, of the rows in motion."""
    speeds = np.concatenate([np.hypot(*each.velocity[each.moving, :2].T) for each in drives])
    return float(speeds.mean()) if len(speeds) else 0.0


def _controller_values(params_file: str) -> dict[str, Any]:
    """Take the controller's own settings from a file that may also hold those of the nodes."""
    values = read_parameters(params_file, "controller_node") if params_file else {}
    reject_unknown(values.keys() - {"use_sim_time"}, FileSettings, *chain(*NODE_SETTINGS.values()))
    return {each.name: values[each.name] for each in declarations(ControllerSettings) if each.name in values}


def _unseen(
    model: Model, recordings: list[Input], values: dict[str, Any]
) -> tuple[list[Demonstration], list[str]]:
    if not recordings:
        return [], []
    reading = ReadSettings.pick(({"anchor": "start"} if model.frame == START_FRAME else {}) | values)
    drives, notes = gather(recordings, type(model.features), reading)
    # Files are moved and renamed, so an episode is known by its measurements.
    fitted = np.array([(each["duration_s"], each["path_length_m"]) for each in model.provenance["episodes"]])
    unseen = []
    for each in drives:
        if (np.abs(fitted - (each.duration, each.path_length)) < 1e-6).all(axis=1).any():
            notes.append(f"{each.source}: the model was fitted on it; not replayed")
        elif each.moving.sum() > 1:
            unseen.append(each)
    if not unseen:
        names = ", ".join(each.source for each in drives[:5])
        raise RecordingError(f"{names}: a replay needs a drive that the model was not fitted on")
    unseen = placed(unseen, type(model.features), model)[0]
    if model.features.uses_frame:
        require_one_frame([*model.demonstrations, *unseen])
    return unseen, notes


def _positive_mean(values: Sequence[float]) -> Estimate:
    estimate = mean_estimate(values)
    return estimate._replace(low=max(estimate.low, 0.0))


def _share_of_rows(marks: Sequence[Array]) -> Estimate:
    """Count three seconds as one observation, since neighbouring rows are anything but independent."""
    rows = np.concatenate(marks)
    share, blocks = float(rows.mean()), max(len(rows) // _BLOCK_ROWS, 1)
    low, high = (
        share_estimate(list(np.arange(blocks) < whole(share * blocks))) for whole in (np.floor, np.ceil)
    )
    return Estimate(share, low.low, high.high)
