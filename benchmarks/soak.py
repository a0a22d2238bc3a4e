"""Thirty minutes of laps on real nodes, with RViz's topics subscribed: memory and rate must stay flat."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nav_msgs.msg import Path as PathMessage
from visualization_msgs.msg import MarkerArray

from benchmarks.harness import run_parts, show
from dmpl_ros import Status
from dmpl_ros.nodes.sandbox import Sandbox
from testbed.rig import LiveRobot, Rig, save_model

MINUTES, WARM_UP = 30, 60.0
MOST_GROWTH_MB, RATE = 2.0, 20.0


def resident_mb(process):
    """Give a process's resident memory."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS")) / 1024


def soak():
    with TemporaryDirectory() as folder, Sandbox() as sandbox:
        robot = LiveRobot(sandbox)
        rig = Rig(sandbox, robot, save_model(Path(folder, "loop.npz")), "controller", laps=1000)
        nodes = {
            "controller_node": rig.controller,
            "reward_server_node": rig.server,
            "watchdog_node": rig.watchdog,
        }
        for kind, topic in ((PathMessage, "dmpl/plan"), (MarkerArray, "dmpl/rollouts")):
            sandbox.node.create_subscription(kind, topic, lambda _: None, 1, raw=True)
        rig.drive()
        time.sleep(WARM_UP)
        memory, times, first = [[resident_mb(each) for each in nodes.values()]], [], len(rig.statuses)
        robot.commands.clear()
        for _ in range(MINUTES):
            time.sleep(60.0)
            memory.append([resident_mb(each) for each in nodes.values()])
            commands, robot.commands = robot.commands, []
            times.append([when for when, _ in commands])
        stops = sum(each.data != Status.DRIVING for each in rig.statuses[first:])
    rates, gaps = (
        [(len(each) - 1) / (each[-1] - each[0]) for each in times],
        1e3 * np.diff(np.concatenate(times)),
    )
    verdicts = [
        show(
            f"Memory of {name}",
            f"{mb[0]:.1f} MB at first, {mb[-1]:.1f} MB at last",
            f"grows under {MOST_GROWTH_MB:g} MB",
            max(mb) - mb[0] < MOST_GROWTH_MB,
        )
        for name, mb in zip(nodes, zip(*memory, strict=True), strict=True)
    ]
    steady = max(abs(each / RATE - 1) for each in rates) < 0.01
    verdicts.append(
        show("Rate, minute by minute", f"{min(rates):.2f} to {max(rates):.2f} Hz", "within 1%", steady)
    )
    show("Gap between commands", f"p99 {np.percentile(gaps, 99):.0f} ms, longest {gaps.max():.0f} ms")
    verdicts.append(show("Stops", f"{stops} in {robot.travelled:.0f} m", "none", not stops))
    return all(verdicts)


if __name__ == "__main__":
    run_parts(soak)
