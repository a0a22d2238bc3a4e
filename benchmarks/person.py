"""Whether the person stays in charge, with the real `teleop_twist_keyboard`, which must be importable."""

import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.harness import run_parts, show
from dmpl_ros.nodes.sandbox import Sandbox
from testbed.keyboards import SETTINGS, RealKeyboard, play
from testbed.rig import LiveRobot, Rig, save_model

SEEDS = range(10_000, 10_100)
REACTION = 0.3


def sequences(topic):
    """Play every sequence with the keyboard on `topic`."""
    with TemporaryDirectory() as folder, Sandbox() as sandbox:
        rig = Rig(sandbox, LiveRobot(sandbox), save_model(Path(folder, "loop.npz")), "controller", **SETTINGS)
        rig.drive()
        keyboard = RealKeyboard(sandbox, topic)
        try:
            results = [play(rig, keyboard, seed) for seed in SEEDS]
        finally:
            keyboard.close()
    losses = [loss for loss, _, _ in results if loss]
    print(*losses, sep="\n")
    met = sum((met for _, met, _ in results), Counter())
    show(
        f"Statuses that the keys on {topic} met",
        ", ".join(f"{name} {count}" for name, count in met.most_common()),
    )
    reactions = [seconds for _, _, each in results for seconds in each]
    quick = show(
        "From a key to the base and the status",
        f"median {median(reactions):.3f} s, worst {max(reactions):.2f} s",
        f"{REACTION} s",
        max(reactions) <= REACTION,
    )
    return quick & show(
        f"Person in charge on {topic}", f"{len(SEEDS) - len(losses)} of {len(SEEDS)}", "all", not losses
    )


def relayed():
    """The keyboard publishes `cmd_vel_teleop`."""
    return sequences("cmd_vel_teleop")


def direct():
    """The keyboard publishes `cmd_vel` itself."""
    return sequences("cmd_vel")


if __name__ == "__main__":
    if not find_spec("teleop_twist_keyboard"):
        sys.exit("This benchmark needs teleop_twist_keyboard. Source a ROS installation that has it.")
    run_parts(relayed, direct)
