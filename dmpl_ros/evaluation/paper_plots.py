"""The pictures of `dmpl paper`, drawn from its JSON results."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmpl_ros.evaluation.drawing import png


def study_pictures(results: Mapping[str, Any]) -> dict[str, bytes]:
    """Give each picture's file name and content."""
    figures = {
        "methods": _methods(results),
        "rollouts": _rollouts(results["rollouts"]),
        "convergence": _convergence(results["fits"]),
        "value_gap": _value_gap(results["theorems"]["value_gap"]),
    }
    return {f"{name}.png": png(figure) for name, figure in figures.items()}


def _estimates(points: Sequence[Mapping[str, Any]], name: str) -> tuple[Any, ...]:
    return tuple(np.array([each[name][key] for each in points]) for key in ("value", "low", "high"))


def _curve(axes: Axes, points: Sequence[Mapping[str, Any]], across: str, name: str, label: str) -> None:
    xs, (values, low, high) = [each[across] for each in points], _estimates(points, name)
    axes.plot(xs, values, marker="o", markersize=4, label=label)
    axes.fill_between(xs, low, high, alpha=0.1)
    axes.set(xlabel=across.capitalize(), xscale="log")


def _legend_above(figure: Figure, axes: Axes) -> None:
    # An empty title makes the room, since Ubuntu 24.04's matplotlib cannot lay out a figure's legend.
    figure.suptitle(" ", fontsize=20)
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper center", ncols=len(labels))


def _methods(results: Mapping[str, Any]) -> Figure:
    figure = Figure((11, 7), layout="constrained")
    labels = {
        "finished": "Share finished",
        "lane_deviation_m": "Lane deviation (m)",
        "variational_distance": "Variational distance",
    }
    for row, test in zip(figure.subplots(2, 3, sharey=True), ("parked", "transfer"), strict=True):
        for axes, (name, label) in zip(row, labels.items(), strict=True):
            for place, (style, methods) in enumerate(results[test].items()):
                values, low, high = _estimates(list(methods.values()), name)
                heights = np.arange(len(methods)) + 0.25 * (place - 1)
                axes.errorbar(
                    values,
                    heights,
                    xerr=np.abs([values - low, high - values]),
                    fmt="o",
                    markersize=4,
                    label=style,
                )
            axes.set(
                xlabel=f"{label}, {test}",
                yticks=range(len(methods)),
                yticklabels=methods,
                ylim=(len(methods) - 0.5, -0.5),
            )
            axes.grid(axis="x", alpha=0.3)
    _legend_above(figure, axes)
    return figure


def _rollouts(curves: Mapping[str, Any]) -> Figure:
    figure = Figure((10, 4), layout="constrained")
    labels = {"collisions": "Collision rate", "lane_deviation_m": "Mean lane deviation (m)"}
    for axes, (name, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for method, points in curves.items():
            _curve(axes, points, "rollouts", name, method)
        counts = [each["rollouts"] for each in points]
        axes.set(ylabel=label, xticks=counts, xticklabels=counts)
        axes.minorticks_off()
    _legend_above(figure, axes)
    return figure


def _convergence(fits: Mapping[str, Any]) -> Figure:
    figure = Figure((12, 3.2), layout="constrained")
    optimised = [method for method, each in next(iter(fits.values())).items() if each["convergence"]]
    for axes, method in zip(figure.subplots(1, len(optimised)), optimised, strict=True):
        for style, methods in fits.items():
            axes.plot(methods[method]["convergence"][0]["history"], label=style)
        axes.set(title=method, xlabel="Iteration", ylabel="Objective")
    axes.legend()
    return figure


def _value_gap(points: Sequence[Mapping[str, Any]]) -> Figure:
    figure = Figure((5.5, 4), layout="constrained")
    axes = figure.subplots()
    _curve(axes, points, "samples", "bound", "Theorem 2's bound")
    _curve(axes, points, "samples", "gap", "Measured")
    axes.set(ylabel="Value gap", yscale="log")
    axes.legend()
    return figure
