"""One HTML file that shows what a model learned. It loads nothing from anywhere else."""

from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dmpl_ros.evaluation import figures
from dmpl_ros.evaluation.advice import advice, disagreements
from dmpl_ros.evaluation.drawing import png
from dmpl_ros.evaluation.evaluation import Evaluation, evaluate, mean_speed
from dmpl_ros.files import write_atomically
from dmpl_ros.model.fitting import Input
from dmpl_ros.model.model import Model
from dmpl_ros.model.summary import positioning_facts


def write_report(
    model: Model, path: str | Path, name: str = "the model", recordings: Iterable[Input] = (), **values: Any
) -> Evaluation:
    """Evaluate `model` as `evaluate` does, and write the page. `name` is what the page calls the model."""
    evaluation = evaluate(model, recordings, **values)
    disagreeing = disagreements(model)
    pictures = {
        "demonstrations": figures.demonstrations(model, disagreeing),
        "maps": figures.reward_maps(evaluation),
        "slices": figures.reward_slices(evaluation),
        "runs": figures.runs(evaluation),
        "distributions": figures.distributions(evaluation),
    }
    if (network := model.features.network) and (model.keyframes or model.places or len(network.branches) > 1):
        pictures["site"] = figures.site(model, network)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(
        name=name,
        model=model.describe(),
        result=evaluation.describe(),
        positioning=positioning_facts(model) if network else [],
        verdict=evaluation.verdict,
        figures=evaluation.figure_lines(),
        advice=advice(evaluation),
        episodes=[(each, mean_speed([each])) for each in model.demonstrations],
        disagreeing=disagreeing,
        pictures={key: b64encode(png(figure)).decode() for key, figure in pictures.items()},
    )
    write_atomically(Path(path), page.encode(errors="replace"))
    return evaluation
