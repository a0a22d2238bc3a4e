"""How long each fault takes to bring a zero command to a base that has no time-out of its own."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import run_parts, show
from benchmarks.network import enter_own_network, sandbox_as_on_a_robot
from testbed.rig import FAULT_SETTINGS, FAULTS, LiveRobot, Rig, save_model, time_to_stop

TRIES, TARGET = 20, 0.6


def trial_of(name):
    """Give the part that tries one fault. Only those of the clock need simulated time."""

    def trial():
        with TemporaryDirectory() as folder, sandbox_as_on_a_robot() as sandbox:
            robot = LiveRobot(sandbox, simulated_time="clock" in name)
            rig, times = Rig(sandbox, robot, save_model(Path(folder, "loop.npz")), **FAULT_SETTINGS), []
            for _ in range(TRIES):
                times.append(time_to_stop(rig, name))
                rig.heal()
        within = sum(each <= TARGET for each in times)
        figure = f"{within} of {TRIES}; median {np.median(times):.2f} s, worst {max(times):.2f} s"
        return show(name, figure, f"all within {TARGET} s", within == TRIES)

    trial.__name__ = name.replace(" ", "_")
    return trial


if __name__ == "__main__":
    enter_own_network()
    run_parts(*map(trial_of, FAULTS))
