"""Lidar models in worlds that they have not seen: `python -m benchmarks.lidar [PART...]`.

Each is taught by six scripted drives. Seeds start at 10,000; the defaults were tuned on seeds below 1,000.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.harness import in_parallel, run_parts, show
from dmpl_ros import Demonstration, Model, Status, correct, fit
from dmpl_ros.evaluation.metrics import variational_distance
from dmpl_ros.features.lidar import LidarFeatures
from dmpl_ros.geometry import as_pose
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import Run, demonstrate
from dmpl_ros.sim.lessons import crossing_time, teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.styles import STYLES, StyleDriver
from dmpl_ros.sim.worlds import make_world
from testbed.crossing import cross, robot_in

LESSONS, BASELINE_TUNING, CORRECTING, UNSEEN = 10_000, 11_000, 12_000, 20_000


@cache
def lessons(kind: str, style: str = "keep_clear") -> list[Demonstration]:
    """Give the six drives."""
    return teach_style(kind, style, 6, LESSONS)


def _runs(model: Model, kind: str, count: int, **options: Any) -> list[Run]:
    return in_parallel(partial(cross, model, kind, **options), range(UNSEEN, UNSEEN + count))


def _tally(runs: list[Run]) -> str:
    collisions = sum(run.collided for run in runs)
    return f"{len(runs) - _failures(runs)} of {len(runs)} crossed, {collisions} collisions"


def _failures(runs: list[Run]) -> int:
    return sum(not run.succeeded for run in runs)


def _cloned(policy: Any, model: Model, check: bool, seed: int) -> Run:
    from benchmarks.cloning import ClonedDriver

    robot = robot_in("clutter", seed)
    return demonstrate(ClonedDriver(policy, model.limits, check), robot, crossing_time(robot.world))


def unseen() -> bool:
    """200 cluttered corridors, beside the k-NN and the MLP that did best in closed loop on 20 others."""
    from benchmarks.cloning import candidates

    model, policies = fit(lessons("clutter"), "lidar"), dict(candidates(lessons("clutter")))
    tuning = range(BASELINE_TUNING, BASELINE_TUNING + 20)
    tried = {
        name: _failures(in_parallel(partial(_cloned, each, model, False), tuning))
        for name, each in policies.items()
    }
    chosen = [
        min((name for name in tried if name.startswith(family)), key=tried.get) for family in ("k-NN", "MLP")
    ]
    verdicts = []
    for check in (True, False):
        label, ours = f"check {'on' if check else 'off'}", _runs(model, "clutter", 200, check_obstacles=check)
        theirs = {
            name: in_parallel(partial(_cloned, policies[name], model, check), range(UNSEEN, UNSEEN + 200))
            for name in chosen
        }
        for name, runs in theirs.items():
            show(f"{label}: {name}", _tally(runs))
        met = _failures(ours) <= min(map(_failures, theirs.values())) / 2
        safe = _failures(ours) <= 6 and not any(run.collided for run in ours)
        target = "half their failures" + ", 97%, no collision" * check
        verdicts.append(show(f"{label}: DMPL", _tally(ours), target, met and (safe or not check)))
    return all(verdicts)


def kinds() -> bool:
    """The other kinds of world, each taught in its own kind."""
    for kind in ("corridor", "doorways", "hall"):
        show(f"taught and driven in {kind}", _tally(_runs(fit(lessons(kind), "lidar"), kind, 50)))
    return True


def transfer() -> bool:
    """From narrow corridors to halls, and past a lone post."""
    model = fit(lessons("corridor"), "lidar")
    halls, posts = _runs(model, "hall", 100), _runs(model, "post", 30)
    taught = np.mean([each.action[:, 0].mean() for each in lessons("corridor")])
    slowest = max(run.drive.duration for run in posts) / (make_world("post").length / taught)
    figure = f"{_tally(posts)}, {slowest:.2f}x the straight time"
    return show("corridors to halls", _tally(halls), "80%", _failures(halls) <= 20) & show(
        "corridors to a lone post", figure, "all, 1.3x at most", not _failures(posts) and slowest <= 1.3
    )


def _taught(style: str, seed: int) -> Run:
    robot = robot_in("clutter", seed)
    return demonstrate(StyleDriver(style, seed), robot, crossing_time(robot.world))


def _habits(runs: list[Run]) -> np.ndarray:
    """Give rows of the nearness on the right, and the speed."""
    return np.vstack(
        [
            np.column_stack([LidarFeatures().demonstrated_states(run.drive)[:, 0], run.drive.action[:, 0]])
            for run in runs
        ]
    )


def styles() -> bool:
    """Each learner beside each teacher in 30 unseen worlds, by variational distance."""
    teachers = {
        style: _habits(in_parallel(partial(_taught, style), range(UNSEEN, UNSEEN + 30))) for style in STYLES
    }
    verdicts = []
    for style in STYLES:
        learner = _habits(_runs(fit(lessons("clutter", style), "lidar"), "clutter", 30))
        apart = {name: variational_distance(learner, each) for name, each in teachers.items()}
        speed = learner[:, 1].mean() / teachers[style][:, 1].mean() - 1
        figure = f"distances {', '.join(f'{each:.2f}' for each in apart.values())}; speed {speed:+.1%}"
        verdicts.append(
            show(
                f"learner of {style}",
                figure,
                "own nearest, 10%",
                min(apart, key=apart.get) == style and abs(speed) <= 0.1,
            )
        )
    return all(verdicts)


def sensors() -> bool:
    """A model taught with 360 beams, on other lidars."""
    model, wide = fit(lessons("clutter"), "lidar"), RobotSettings(beams=1080, sweep=np.radians(270))
    verdicts = []
    for label, robot in {
        "1,080 beams over 270 degrees": wide,
        "the same, upside down": replace(wide, scanner_mount=(0.1, 0, 0, np.pi, 0, 0)),
        "360 degrees, turned round": RobotSettings(scanner_mount=(-0.1, 0, 0, 0, 0, np.pi)),
    }.items():
        runs = _runs(model, "clutter", 30, robot=robot)
        verdicts.append(show(label, _tally(runs), "29", _failures(runs) <= 1))
    blind = cross(model, "clutter", UNSEEN, replace(wide, scanner_mount=(0, 0, 0, 0, 0, np.pi)))
    refused = blind.status is Status.UNSUITABLE_SENSOR and blind.drive.path_length == 0
    return all(verdicts) & show("270 degrees, turned round", str(blind.status), "refused", refused)


def takeover(run: Run, kind: str, seed: int) -> Demonstration:
    """Let the scripted driver take over 2 m before a failed run ended, and drive for 12 s."""
    pose = run.drive.pose
    back = np.hypot(*np.diff(pose[::-1, :2], axis=0).T).cumsum().searchsorted(2.0)
    robot = SimulatedRobot(as_pose(pose[max(len(pose) - 1 - back, 0)]), make_world(kind, seed), seed=seed)
    return demonstrate(StyleDriver(seed=seed), robot, 12.0, f"scripted takeover in {kind} {seed}").drive


def corrections(taught: str = "post", failing: str = "corridor") -> bool:
    """Teach in one kind of world, then take over from the first five failures in another."""
    first = model = fit(lessons(taught), "lidar")
    for seed in range(CORRECTING, CORRECTING + 200):
        if model.describe()["corrections"] < 5 and not (run := cross(model, failing, seed)).succeeded:
            model = correct(model, takeover(run, failing, seed))
    before, after = (_failures(_runs(each, failing, 100)) for each in (first, model))
    figure = f"failures in 100 worlds: {before}, then {after}"
    return show(
        f"taught in {taught}, five corrections in {failing}",
        figure,
        "halved",
        before > 0 and after <= before / 2,
    )


if __name__ == "__main__":
    run_parts(unseen, kinds, transfer, styles, sensors, corrections)
