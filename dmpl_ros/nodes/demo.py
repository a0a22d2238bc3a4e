"""Teach and repeat through the four real nodes, in a sandbox."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Status
from dmpl_ros.demonstration import Demonstration
from dmpl_ros.errors import DmplError
from dmpl_ros.geometry import relative
from dmpl_ros.model.fitting import fit
from dmpl_ros.model.model import Model
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import LATCHED_QOS, STATUS
from dmpl_ros.recordings import messages
from dmpl_ros.sim.demo_site import demo_site
from dmpl_ros.sim.episodes import Run
from dmpl_ros.sim.lessons import teach_path

# Long enough for a small computer to compile everything for the first time.
PATIENCE = 600.0
# The simulator is the clock, so a busy computer slows the robot down with everything else.
_DEMO_WORLD: dict[str, Any] = {"world": "building", "use_sim_time": True, "real_time_factor": 1.5}


def record_lessons(sandbox: Sandbox, directory: Path, lessons: int = 1, **simulator: Any) -> list[Path]:
    """Let `recorder_node` record the scripted person of `simulator_node`, and give the new episodes."""
    before = set(directory.glob("episode_*"))
    recorder = sandbox.start("recorder", directory=directory)
    teacher = sandbox.start("simulator", lessons=lessons, **simulator)
    sandbox.wait_for(lambda: teacher.poll() is not None, "the scripted lessons", PATIENCE, recorder)
    sandbox.stop(recorder)
    if teacher.returncode:
        raise DmplError(f"the scripted lessons failed:\n{sandbox.output()}")
    return sorted(set(directory.glob("episode_*")) - before)


def drive_model(sandbox: Sandbox, model_file: Path, **simulator: Any) -> Run:
    """Serve a model, and let `controller_node` drive the simulator until it stops for good or arrives."""
    simulated = simulator.get("use_sim_time", False)
    statuses = sandbox.listen(String, STATUS, LATCHED_QOS)
    states = sandbox.listen(String, "simulator_node/state", LATCHED_QOS)
    nodes = [
        sandbox.start("reward_server", model=model_file),
        sandbox.start("controller", use_sim_time=simulated),
        sandbox.start("simulator", **simulator),
    ]
    truth = sandbox.listen(Odometry, "ground_truth")
    sandbox.wait_for(lambda: truth and statuses, "the simulator and the controller", PATIENCE, *nodes)
    sandbox.call("controller_node/start")
    sandbox.wait_for(lambda: statuses[-1].data != Status.IDLE, "the start")

    def is_over() -> bool:
        return bool(states) and (Status(statuses[-1].data).holds or states[-1].data != "running")

    sandbox.wait_for(is_over, "the end of the drive", PATIENCE, *nodes)
    coasted = len(truth) + 10
    sandbox.wait_for(lambda: len(truth) > coasted, "the robot to come to rest")
    status, state, poses = Status(statuses[-1].data), states[-1].data, truth[:coasted:2]
    sandbox.stop(*nodes)
    drive = _true_drive(poses, "run on ROS nodes")
    return Run(drive, drive, state == "collided", state == "arrived", status)


def _true_drive(truth: Sequence[Odometry], source: str) -> Demonstration:
    times, path = (
        np.array([messages.stamp(each) for each in truth]),
        np.array([messages.pose(each) for each in truth]),
    )
    path[:, 2] = np.unwrap(path[:, 2])
    twists = relative(path[:-1], path[1:])[:, ::2] / np.diff(times)[:, None]
    return Demonstration(times[1:], path[1:], twists, source=source)


def fill_compiler_cache() -> None:
    """Compile what a route needs, so that nodes started later only load it."""
    site = demo_site()
    Controller(fit(teach_path(site.first_day, site.path).recording)).warm_up()


def teach_and_repeat(folder: Path, say: Callable[[str], None]) -> tuple[Demonstration, Model, Run]:
    """Record a scripted drive into `folder`, fit it there as `route.npz`, and drive it after a restart.

    Give the true motion of the lesson, the model and the run.
    """
    with Sandbox() as sandbox:
        say("Teaching: a scripted joystick drives simulator_node's robot while recorder_node records.")
        truth = sandbox.listen(Odometry, "ground_truth")
        with ThreadPoolExecutor() as meanwhile:
            meanwhile.submit(fill_compiler_cache)
            episodes = record_lessons(sandbox, folder / "demos", teaching_speed=0.6, **_DEMO_WORLD)
        taught = _true_drive(truth[::2], "scripted drive")
        say(f"Fitting {episodes[0]}.")
        model = fit(episodes)
        model.save(folder / "route.npz")
        say("Driving: a box has moved, and the robot restarts elsewhere. controller_node finds the route.")
        return taught, model, drive_model(sandbox, folder / "route.npz", next_day=True, **_DEMO_WORLD)
