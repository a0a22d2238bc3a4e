"""The reward server on one host and the controller on another, with the link cut while the robot drives.

The hosts are two network namespaces joined by a veth pair, with no way out. Needs root and iproute2.
"""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import run_parts, show
from benchmarks.network import enter_own_network, on_new_host, sandbox_as_on_a_robot
from dmpl_ros import Status
from testbed.rig import LiveRobot, Rig, save_model

ADDRESSES = {"robot": "10.77.0.1", "server": "10.77.0.2"}
# Longer than Fast DDS takes to give a participant up.
OUTAGE = 30.0


def run(*words):
    subprocess.run([*map(str, words)], check=True)


def link(server, hosts):
    """Join this network namespace to that of the process `server`."""
    run("ip", "link", "add", "robot", "type", "veth", "peer", "name", "server", "netns", server.pid)
    for name, prefix in hosts.items():
        run(*prefix, "ip", "address", "add", f"{ADDRESSES[name]}/30", "dev", name)
        run(*prefix, "ip", "link", "set", name, "up")
    # The kernel marks a link as running up to a second later, and Fast DDS never uses one that was not.
    for name, prefix in hosts.items():
        while b"state UP" not in subprocess.check_output([*prefix, "ip", "link", "show", name]):
            time.sleep(0.05)


def cut_link():
    with TemporaryDirectory() as folder:
        host = subprocess.Popen(on_new_host("server", "cat"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        host.stdin.write(b"\n")
        host.stdin.flush()
        host.stdout.readline()  # It has booted.
        there = ["nsenter", "--target", str(host.pid), "--net", "--mount", "--uts"]
        link(host, {"robot": [], "server": there})
        try:
            with sandbox_as_on_a_robot() as sandbox:
                return drive_through_outage(sandbox, save_model(Path(folder, "loop.npz")), there)
        finally:
            host.communicate()


def drive_through_outage(sandbox, model, there):
    robot = LiveRobot(sandbox)
    rig = Rig(sandbox, robot, None, "controller", laps=1000)
    sandbox.execute([*there, *sandbox.command("reward_server", model=model)])
    rig.drive()
    first, statuses = len(robot.commands), len(rig.statuses)
    run("ip", "link", "set", "robot", "down")
    time.sleep(OUTAGE)
    run("ip", "link", "set", "robot", "up")
    rig.drive_on(5.0)
    gaps = 1e3 * np.diff([when for when, _ in robot.commands[first:]])
    stops = sum(each.data != Status.DRIVING for each in rig.statuses[statuses:])
    figure = f"{stops} stops; longest gap in {len(gaps)} commands {gaps.max():.0f} ms"
    return show(
        f"Link cut for {OUTAGE:g} s and restored",
        figure,
        "no stop, no gap of 100 ms",
        not stops and gaps.max() < 100,
    )


if __name__ == "__main__":
    enter_own_network()
    run_parts(cut_link)
