"""Planning and whole steps beside `pytorch_mppi`, replaying the observations of a closed-loop run."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import show
from benchmarks.timing import Spent, side_by_side
from benchmarks.workloads import wandering
from dmpl_ros import Controller, Demonstration, Model, Observation, fit
from dmpl_ros.demonstration import Mark
from dmpl_ros.geometry import as_pose, relative
from dmpl_ros.settings.simulation import NO_DRIFT, RobotSettings
from dmpl_ros.sim.demo_site import demo_site
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_path, teach_route, teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import make_route
from dmpl_ros.sim.track import make_scene
from dmpl_ros.sim.track_runs import drive_track, teacher_run
from dmpl_ros.sim.worlds import make_world
from testbed.goal_teachers import MANNERS
from testbed.goal_trips import lessons, trip
from testbed.routes import FIRST_SEED, taught_model
from testbed.sites import robot_number

NAV2_BATCH = {"rollouts": 1000, "horizon": 2.8, "step": 0.05}
_STEPS = 100


class Scene(NamedTuple):
    """A model, and what its controller saw while driving."""

    model: Model
    observations: list[Observation]
    goal: Any = None

    def controller(self, **settings: Any) -> Controller:
        """Give a new controller that has been sent to the scene's goal."""
        controller = Controller(self.model, **settings)
        if self.goal is not None:
            controller.go_to(self.goal)
        return controller


def _driven(model: Model, robot: SimulatedRobot, goal: Any = None, steps: int = _STEPS) -> Scene:
    scene = Scene(model, [], goal)
    drive(scene.controller(), robot, steps / 20, watch=lambda seen, _: scene.observations.append(seen))
    return scene


def _route_scene(drives: Iterable[Demonstration], reward: str = "kde") -> Scene:
    model = fit(drives, reward=reward)
    return _driven(model, SimulatedRobot(as_pose(model.features.spine.poses[0]), None, NO_DRIFT))


def _route(reward: str) -> Scene:
    return _route_scene(taught_model(FIRST_SEED).demonstrations, reward)


def _lidar(reward: str) -> Scene:
    world = make_world("clutter", FIRST_SEED)
    model = fit(teach_style("clutter", seed=FIRST_SEED + 1), "lidar", reward=reward)
    return _driven(model, SimulatedRobot(world.start, world, RobotSettings(beams=1080)))


def _lane(reward: str) -> Scene:
    drives = [teacher_run("parked", "safe", FIRST_SEED + number).drive for number in range(30)]
    controller, seen = Controller(fit(drives, "lane", road="parked", reward=reward)), []
    policy = lambda observation: seen.append(observation) or controller.step(observation).command  # noqa: E731
    drive_track(make_scene("parked", FIRST_SEED + 30), policy, "safe")
    return Scene(controller.model, seen[:_STEPS][:-10])


def _goal(reward: str, steps: int = _STEPS) -> Scene:
    model, on = (
        fit(lessons("rooms", MANNERS["keep_clear"]), "goal", reward=reward),
        trip("warehouse", FIRST_SEED, 15),
    )
    robot = SimulatedRobot(as_pose(on.start), on.world, robot_number(1))
    return _driven(model, robot, relative(on.start, on.goal), steps)


def _errand(reward: str, steps: int = _STEPS) -> Scene:
    site = demo_site(1)
    lesson = teach_path(site.first_day, site.path, robot_number(1)).recording
    model = fit(replace(lesson, marks=(Mark("end", lesson.time[-1]),)), reward=reward)
    return _driven(model, SimulatedRobot(site.next_day.start, site.next_day, robot_number(2)), "end", steps)


SCENES = {"route": _route, "lidar": _lidar, "lane": _lane, "goal": _goal}


def _replayed(scene: Scene, **settings: Any) -> tuple[list[float], list[float]]:
    """Give the processor time of each step that drives, and of each round of planning within those."""
    controller, steps, plans = scene.controller(**settings), [], []
    planner = controller._run.planner
    plan = planner.plan

    def timed_plan(*arguments: Any) -> Any:
        began = time.process_time()
        result = plan(*arguments)
        plans.append(time.process_time() - began)
        return result

    planner.plan = timed_plan
    for each in scene.observations:
        began, planned = time.process_time(), len(plans)
        controller.step(each)
        # A step that stands still or turns on the spot does less work.
        steps += [time.process_time() - began] * (len(plans) - planned)
    assert len(plans) > len(scene.observations) / 3
    return steps, plans


def our_steps(scene: Scene, planning: bool = False, **settings: Any) -> Callable[[], Spent]:
    """Give a job that takes a new controller through the scene. Only its `planning` may be timed."""
    return lambda: Spent(np.mean(_replayed(scene, **settings)[planning]) * len(scene.observations))


def _times(scene: Scene, peers: dict[str, Any], **settings: Any) -> dict[str, float]:
    """Give the seconds per step of ours, and of the fastest variant of each peer."""
    controller = Controller(scene.model, **settings)
    seen = scene.observations
    jobs = {("ours", 0): our_steps(scene, **settings), ("planning", 0): our_steps(scene, True, **settings)}
    for name, variants in peers.items():
        jobs |= {(name, number): job for number, job in enumerate(variants(controller, seen))}
    for job in jobs.values():
        job()
    times = side_by_side(jobs, 1.0)
    return {
        name: min(t for (own, _), t in times.items() if own == name) / len(seen)
        for name in ("ours", "planning", *peers)
    }


def _ratio(label: str, times: dict[str, float], target: float, job: str = "ours") -> bool:
    ratio = times["same"] / times[job]
    return show(label, f"{1e3 * times[job]:.3g} ms, {ratio:.1f}x pytorch_mppi", f"{target}x", ratio >= target)


def nav2_batch() -> bool:
    """1,000 rollouts of 56 steps, with a route model."""
    from benchmarks.peers_mppi import bare_variants, reward_variants

    model, observations, _ = _route("kde")
    times = _times(
        Scene(model, observations[:20]), {"same": reward_variants, "bare": bare_variants}, **NAV2_BATCH
    )
    slower = times["ours"] / times["bare"]
    return _ratio("1,000 x 56 step, same reward", times, 20) & show(
        "1,000 x 56 step, peer with a bare quadratic cost",
        f"{slower:.2f}x its time",
        "3x at most",
        slower <= 3,
    )


def default_steps() -> bool:
    """Each feature set with each reward, at default settings."""
    import torch

    from benchmarks.peers_mppi import reward_variants

    verdicts = []
    for name, make in SCENES.items():
        for reward in ("kde", "kdmrl"):
            torch.compiler.reset()
            times = _times(make(reward), {"same": reward_variants})
            verdicts.append(
                _ratio(f"planning, {name}, {reward}", times, 20 if name == "route" else 10, "planning")
            )
            verdicts.append(_ratio("  its whole step", times, 4))
    return all(verdicts)


def whole_steps() -> bool:
    """Twenty seconds of an errand and of a trip to a goal, with all that a robot in a building needs."""
    from benchmarks.peers_mppi import reward_variants

    verdicts = []
    for name, make in (("errand", _errand), ("goal", _goal)):
        scene = make("kde", 400)
        verdicts.append(_ratio(f"whole step, {name}", _times(scene, {"same": reward_variants}), 4))
        slow = np.percentile(np.min([_replayed(scene)[0] for _ in range(3)], axis=0), 99)
        verdicts.append(show("  its 99th percentile", f"{1e3 * slow:.2f} ms", "5 ms", slow < 0.005))
    return all(verdicts)


def long_lessons() -> bool:
    """Ten hours beside five minutes: as repeats of one loop, and as one route that goes on and on."""
    rng, laps = (
        np.random.default_rng(FIRST_SEED),
        teach_route(make_route(FIRST_SEED, "loop"), 30, seed=FIRST_SEED),
    )

    def repeats(rows: int) -> list[Demonstration]:
        chosen = [laps[number % len(laps)] for number in range(rows // len(laps[0].time))]
        return [replace(each, pose=each.pose + rng.normal(0, 0.02, 3)) for each in chosen]

    verdicts = []
    for label, teach in (("repeats", repeats), ("one route", partial(wandering, rng=rng))):
        jobs = {rows: our_steps(_route_scene(teach(rows))) for rows in (3_000, 360_000)}
        short, long = side_by_side(jobs, 1.0).values()
        verdicts.append(
            show(
                f"step with 10 h over 5 min, {label}",
                f"{long / short:.2f}x",
                "1.5x at most",
                long <= 1.5 * short,
            )
        )
    return all(verdicts)
