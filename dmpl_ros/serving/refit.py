"""Applying the pending takeovers to the served model, each on its own merits."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import DmplError, RecordingError
from dmpl_ros.geometry import relative
from dmpl_ros.model.correction import correct
from dmpl_ros.model.fitting import gather
from dmpl_ros.model.model import Model
from dmpl_ros.serving.history import ModelHistory, Takeover
from dmpl_ros.settings.reading import UNUSED, ReadSettings


def refit(history: ModelHistory) -> str:
    """Apply every usable correction, and say what was done. If storing fails, all of them stay pending."""
    takeovers, model, applied, refusals = history.pending, history.model, 0, list[RecordingError]()
    known = {Path(each["source"]) for each in model.provenance["episodes"]}
    for takeover in takeovers:
        # The person may have discarded it, or the server may have ended just after applying it.
        if not Path(takeover.path).exists() or Path(takeover.path) in known:
            continue
        try:
            drives = _corrections_in(takeover, model)
        except RecordingError as error:
            drives, refusals = [], [*refusals, error]
        for drive in drives:
            try:
                model, applied = correct(model, [drive]), applied + 1
            except RecordingError as error:
                refusals.append(error)
    kept = history.replace(model) if applied else None
    if takeovers:
        with suppress(OSError):  # The model itself records what went into it.
            history.settle(takeovers)
    passed_over = "".join(f" Passed over {error}." for error in refusals)
    if not kept:
        raise DmplError(
            "There is no new correction. Take over while the robot drives, with recorder_node running."
            + passed_over
        )
    return f"Corrections applied: {applied}.{passed_over} The earlier model is kept as {kept}."


def _corrections_in(takeover: Takeover, model: Model) -> list[Demonstration]:
    """Give the corrections in one episode, in the model's frame."""
    kind = type(model.features)
    drives = gather(takeover.path, kind, ReadSettings())[0]
    if takeover.frame and drives[0].frame != takeover.frame:  # The controller did not use that localiser.
        drives = gather(takeover.path, kind, ReadSettings(localiser_topic=UNUSED))[0]
    drives = [each for each in drives if each.takeover]
    return [replace(each, pose=relative(takeover.origin, each.pose), frame=model.frame) for each in drives]
