"""The pictures of a report."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dmpl_ros.evaluation import drawing
from dmpl_ros.evaluation.drawing import FAILURE, LEARNER, OBSTACLE, TEACHER, draw_drives, from_above
from dmpl_ros.evaluation.evaluation import Evaluation
from dmpl_ros.evaluation.metrics import variational_distance
from dmpl_ros.evaluation.trial import SUCCESS
from dmpl_ros.features.network import Network
from dmpl_ros.features.thinning import BEARING_BINS, thin_points
from dmpl_ros.geometry import relative, transform_points
from dmpl_ros.localisation.coverage import weak_keyframes
from dmpl_ros.model.model import Model
from dmpl_ros.model.samples import action_columns
from dmpl_ros.model.views import RewardMap, reward_map
from dmpl_ros.observation import Observation

_WIDTH = 10.0
_SPOTS = "ABCD"
_BRANCH = "#1c7ed6"
_ACTIONS = ("speed (m/s)", "turn rate (rad/s)")
_MOST_NUMBERED = 12


def _figure(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def demonstrations(model: Model, disagreeing: Collection[int]) -> Figure:
    """Draw the taught paths beside their speeds. Those with no common frame begin at the origin."""
    figure, (above, speeds) = _figure(1, 2, 4.2)
    from_above(above, "Paths (m)")
    for index, drive in enumerate(model.demonstrations):
        if not model.features.uses_frame:
            drive = replace(drive, pose=relative(drive.pose[0], drive.pose))
        colour = FAILURE if index in disagreeing else _BRANCH if drive.takeover else TEACHER
        draw_drives(above, [drive], colour)
        along = np.hypot(*np.diff(drive.pose[:, :2], axis=0, prepend=drive.pose[:1, :2]).T).cumsum()
        speeds.plot(along, drive.action[:, 0], color=colour, linewidth=0.8)
        if index in disagreeing or len(model.demonstrations) <= _MOST_NUMBERED:
            spot = drive.pose[len(along) * (index + 1) // (len(model.demonstrations) + 1), :2]
            _label(above, str(index + 1), spot, colour)
    speeds.set(xlabel="distance driven (m)", ylabel=_ACTIONS[0])
    return figure


def site(model: Model, network: Network) -> Figure:
    """Draw the route with its branches and places, among the taught walls, and where localisation is weak."""
    figure, (axes,) = _figure(1, 1, 6.0)
    drawing.draw_taught_walls(from_above(axes), model)
    for number, branch in enumerate(network.branches):
        colour, label = (_BRANCH, "branches" * (number == 1)) if number else (TEACHER, "route")
        axes.plot(*branch.spine.poses[:, :2].T, "o-", markevery=[0], ms=4, color=colour, label=label)
    if model.keyframes and (weak := weak_keyframes(model.keyframes)).any():
        axes.plot(
            *model.keyframes.poses[weak, :2].T, "o", color=FAILURE, ms=5, alpha=0.6, label="weak localisation"
        )
    for name, (x, y, yaw) in model.features.place_poses.items():
        axes.quiver(x, y, np.cos(yaw), np.sin(yaw), color=LEARNER, scale=30, width=0.005, zorder=3)
        axes.annotate(name, (x, y), (5, 5), textcoords="offset points", parse_math=False)
    axes.legend()
    return figure


def _label(axes: Axes, text: str, spot: Collection[float], colour: str = TEACHER) -> None:
    x, y = spot
    box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": colour}
    axes.text(x, y, text, color=colour, fontsize="small", ha="center", va="center", bbox=box)


def _spots(evaluation: Evaluation) -> list[Observation]:
    """Give situations spread over the longest simulated run."""
    drive = max((each.drive for each in evaluation.trials), key=lambda each: each.path_length)
    rows = np.flatnonzero(drive.moving) if drive.moving.any() else np.zeros(1, int)
    return [
        drive.observation(int(part[len(part) // 2]))
        for part in np.array_split(np.resize(rows, max(len(rows), 4)), 4)
    ]


def reward_maps(evaluation: Evaluation) -> Figure:
    """Draw the reward over the whole route, or around the robot in a few situations."""
    model, spots = evaluation.model, _spots(evaluation)
    if model.features.positional:
        figure, (axes,) = _figure(1, 1, 5.0)
        drawing.draw_reward(from_above(axes), reward_map(model, resolution=0.02))
        for name, seen in zip(_SPOTS, spots, strict=True):
            _label(axes, name, seen.pose[:2])
        return figure
    figure, panels = _figure(1, len(spots), 2.9)
    for axes, name, seen in zip(panels, _SPOTS, spots, strict=True):
        drawing.draw_reward(from_above(axes, name), _in_sight(reward_map(model, 0.06, seen), seen))
        axes.set_adjustable("box")
        axes.autoscale(False)
        if seen.points is not None:
            axes.plot(*transform_points(seen.pose, seen.points).T, ".", color=TEACHER, markersize=2)
        if seen.vehicles is not None:
            axes.plot(*seen.vehicles[:, :2].T, "s", color=OBSTACLE)
        x, y, yaw = seen.pose
        axes.quiver(x, y, np.cos(yaw), np.sin(yaw), color=LEARNER, scale=7, width=0.02)
    return figure


def _in_sight(reward: RewardMap, seen: Observation) -> RewardMap:
    """Blank what lies behind the lidar's returns, where the robot cannot be."""
    if seen.points is None:
        return reward
    y, x = (np.indices(reward.values.shape) + 0.5) * reward.resolution
    cells = relative(seen.pose, np.stack([x + reward.origin[0], y + reward.origin[1], 0 * x], axis=-1))
    bins = ((np.arctan2(cells[..., 1], cells[..., 0]) / (2 * np.pi) + 0.5) * BEARING_BINS).astype(int)
    hidden = (
        np.hypot(cells[..., 0], cells[..., 1]) > np.hypot(*thin_points(seen.points).T)[bins % BEARING_BINS]
    )
    return reward._replace(values=np.where(hidden, 0.0, reward.values))


def reward_slices(evaluation: Evaluation) -> Figure:
    """Draw the reward over the actions, in the situations of `reward_maps`."""
    model, spots = evaluation.model, _spots(evaluation)
    limits, columns = model.limits, action_columns(model.features, model.motion)
    ranges = (
        np.linspace(
            limits.min_speed - 0.2 * limits.top_speed, limits.max_speed + 0.2 * limits.top_speed + 0.01, 60
        ),
        np.linspace(-1.2, 1.2, 60) * limits.max_turn_rate,
    )
    actions = np.stack(np.meshgrid(*ranges, indexing="ij")).reshape(2, -1)
    actions = (
        model.motion(limits, model.response.wheelbase).actions_for(np.insert(actions, 1, 0.0, 0))[columns].T
    )
    figure, panels = _figure(1, len(spots), 2.7)
    for axes, name, seen in zip(panels, _SPOTS, spots, strict=True):
        states = np.tile(model.features.state(seen), (len(actions), 1))
        logs = model.log_reward(np.hstack([states, actions])).reshape(60, 60)
        shown = np.maximum(logs - logs.max(), -8.0)
        axes.contourf(*ranges[::-1], shown, np.linspace(-7.99, 0, 17), cmap=drawing.REWARD_COLOURS)
        axes.plot(*seen.twist[::-1], "o", color=LEARNER, markeredgecolor="white")
        axes.set(xlabel=_ACTIONS[1], ylabel=_ACTIONS[0] if name == _SPOTS[0] else "")
        axes.set_title(name, fontsize="medium")
    return figure


def runs(evaluation: Evaluation) -> Figure:
    """Draw all runs of a route together, or up to six in their worlds, failures first."""
    trials = sorted(evaluation.trials, key=lambda each: each.outcome == SUCCESS)
    groups = [[each] for each in trials[:6]] if trials[0].world else [trials[:50]]
    rows = (len(groups) + 1) // 2
    figure, panels = _figure(rows, min(len(groups), 2), 2.6 * rows if trials[0].world else 5.0)
    for axes in panels[len(groups) :]:
        axes.set_visible(False)
    for axes, group in zip(panels, groups, strict=False):
        if world := group[0].world:
            title = f"{Path(group[0].place).name}, seed {group[0].seed}: {group[0].outcome.replace('_', ' ')}"
            drawing.draw_world(from_above(axes, title), world)
        draw_drives(axes, [each.drive for each in group], LEARNER, "simulated runs")
        if not world:
            drawing.draw_taught_walls(axes, evaluation.model)
            draw_drives(from_above(axes), evaluation.model.demonstrations, TEACHER, "demonstrations")
            axes.legend()
        for failed in (each for each in group if each.outcome != SUCCESS):
            axes.plot(*failed.drive.pose[-1, :2], "X", color=FAILURE, markersize=10)
    return figure


def distributions(evaluation: Evaluation) -> Figure:
    """Draw the teacher's and the learner's speeds and turn rates, in motion, together and one by one."""
    taught, learned = (
        np.concatenate([each.action[each.moving | ~each.moving.any()] for each in drives])
        for drives in (evaluation.model.demonstrations, [each.drive for each in evaluation.trials])
    )
    both = np.vstack([taught, learned])
    edges = [np.linspace(column.min() - 0.02, column.max() + 0.02, 31) for column in both.T]
    figure, panels = _figure(1, 4, 2.8)
    for axes, name, actions in zip(panels, ("teacher", "learner"), (taught, learned), strict=False):
        counts = np.histogram2d(actions[:, 0], actions[:, 1], edges)[0]
        axes.pcolormesh(
            *edges[::-1],
            np.ma.masked_equal(np.sqrt(counts), 0),
            vmin=0,
            cmap="Greys" if name == "teacher" else "Oranges",
        )
        axes.set(xlabel=_ACTIONS[1], ylabel=_ACTIONS[0])
        axes.set_title(name, fontsize="medium")
    for column, axes in enumerate(panels[2:]):
        for name, actions, colour in (("teacher", taught, TEACHER), ("learner", learned, LEARNER)):
            axes.hist(
                actions[:, column],
                list(edges[column]),
                density=True,
                histtype="step",
                color=colour,
                label=name,
            )
        distance = variational_distance(taught[:, [column]], learned[:, [column]])
        axes.set(xlabel=_ACTIONS[column], yticks=[])
        axes.set_title(f"{1 - distance:.0%} in common", fontsize="medium")
    panels[2].legend(fontsize="small")
    return figure
