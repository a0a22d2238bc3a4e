"""What the nodes cost: the controller beside a node that only passes messages, and the server's answers."""

import time
import timeit
from array import array
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
from geometry_msgs.msg import Twist
from std_msgs.msg import Float64MultiArray, Header

from benchmarks.harness import run_parts, show
from dmpl_ros import Status, fit, load_model
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.geometry import IDENTITY
from dmpl_ros.model.views import reward_map
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.markers import map_message
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.sim.drivers import RouteDriver
from dmpl_ros.sim.episodes import demonstrate
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.rig import DETOUR, LOOP, ROOM, LiveRobot, Rig, save_model

CPU_TARGET, LATENCY_TARGET = 1.8, 2.0
ROUNDS, SECONDS, SETTLING = 3, 25.0, 4.0
FURNISHED = World(walls=ROOM.walls, posts=np.array([(3.0, -1.0, 0.4), (-3.0, 0.5, 0.3), (1.0, 5.0, 0.5)]))
OVAL = ((6.0, 0.0), (1.4 * np.pi, -np.pi)) * 2
LONG_ROUTE = ((20.0, 0.0), (3.0, 1.5), (20.0, 0.0), (3.0, -1.5)) * 10


def cpu_seconds(process):
    """Give the time that all threads of a process have spent on a core."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def measure(model):
    """Give a node's CPU in percent, and its ms from odometry to command. No model means the pass-through."""
    with Sandbox() as sandbox:
        robot, sent, delays = LiveRobot(sandbox), [], []
        robot.place(IDENTITY, FURNISHED)
        robot.tamper["odom"] = lambda _: sent.append(time.time_ns())

        def hear(_, info):
            # The middleware's own stamp leaves out the time that this process takes to notice.
            when = info["source_timestamp"]
            delays.append(when - max(each for each in sent[-20:] if each < when))

        if model:
            rig = Rig(sandbox, robot, model, "controller", laps=1000)
            rig.drive()
            assert "taught scans" in rig.start().message
        else:
            rig = Rig(sandbox, robot, None, "benchmarks.passthrough")
            sandbox.wait_for(lambda: robot.commands, "the pass-through node")
        sandbox.node.create_subscription(Twist, "cmd_vel", hear, 50)
        time.sleep(SETTLING)
        delays.clear()
        before = cpu_seconds(rig.controller)
        time.sleep(SECONDS)
        return 100 * (cpu_seconds(rig.controller) - before) / SECONDS, np.array(delays) / 1e6


def controller():
    """The two nodes take turns at 20 Hz odometry and 10 Hz scans of 360 beams. The controller localises."""
    with TemporaryDirectory() as folder:
        lesson = demonstrate(RouteDriver(LOOP, speed=0.5), SimulatedRobot(IDENTITY, FURNISHED), 60.0, "loop")
        fit([lesson.recording]).save(model := Path(folder, "loop.npz"))
        runs = [[measure(each) for each in (None, model)] for _ in range(ROUNDS)]
    figures = []
    for results in zip(*runs, strict=True):
        shares, delays = zip(*results, strict=True)
        figures.append([np.mean(shares), *np.percentile(np.concatenate(delays), [50, 99])])
    rows = [
        ("CPU", "% of a core", CPU_TARGET),
        ("median latency", "ms", None),
        ("p99 latency", "ms", LATENCY_TARGET),
    ]
    verdicts = [
        show(
            f"controller_node against a pass-through: {name}",
            f"{ours / peer:.2f} times ({ours:.2f} and {peer:.2f} {unit})",
            f"at most {target} times" if target else "",
            not target or ours / peer <= target,
        )
        for (name, unit, target), peer, ours in zip(rows, *figures, strict=True)
    ]
    return all(verdicts)


def correction():
    """Take over for a 1 m detour in one lap, refit while the robot drives on, and watch the next lap."""
    with TemporaryDirectory() as folder, Sandbox() as sandbox:
        model, robot = save_model(Path(folder, "oval.npz"), OVAL), LiveRobot(sandbox)
        (taught,) = load_model(model).demonstrations
        sandbox.start("recorder", directory=folder)
        rig = Rig(sandbox, robot, model, "controller", laps=2)
        sandbox.call("recorder_node/stop")
        rig.drive()
        rig.drive_on(0.8)
        detour = rig.take_over(DETOUR)
        rig.drive()
        commands, poses, began = len(robot.commands), len(robot.trail), time.monotonic()
        reply = sandbox.call("reward_server_node/refit")
        took = time.monotonic() - began
        rig.wait_for(lambda: rig.status is Status.FINISHED, "the end of the second lap", 150.0)
        gaps = 1e3 * np.diff([when for when, _ in robot.commands[commands:]])
        driven = np.array(robot.trail[poses:])
    followed = distances_to_paths(detour, [driven]).max()
    elsewhere = distances_to_paths(driven[distances_to_paths(driven, [detour]) > 0.3], [taught.pose])
    size = distances_to_paths(detour, [taught.pose]).max()
    return all(
        [
            show("Refit", f"{took:.2f} s", "succeeds", reply.success),
            show(
                f"Next lap from a {size:.2f} m detour",
                f"{followed:.3f} m at most",
                "0.10 m",
                followed <= 0.10,
            ),
            show(
                "The rest, from the taught route",
                f"{elsewhere.mean():.3f} m on average, {elsewhere.max():.3f} at most",
            ),
            show(
                "Longest gap between commands",
                f"{gaps.max():.0f} ms in {len(gaps)}",
                "under two periods",
                gaps.max() < 100,
            ),
        ]
    )


def queries():
    """The round trip of a reward query, beside the time that the reward itself takes."""
    rng, answered = np.random.default_rng(0), Event()
    with TemporaryDirectory() as folder, Sandbox() as sandbox:
        path = save_model(Path(folder, "loop.npz"))
        model = load_model(path)
        sandbox.start("reward_server", model=path)
        sandbox.node.create_subscription(Float64MultiArray, topics.ANSWER, lambda _: answered.set(), 10)
        asker = sandbox.node.create_publisher(Float64MultiArray, topics.QUERY, 10)
        sandbox.wait_for(lambda: asker.publish(Float64MultiArray()) or answered.wait(1.0), "the server")
        time.sleep(1.0)
        for count in (1, 1000, 100_000):
            rows = rng.normal(rng.choice(model.experience.centres, count), model.experience.bandwidth)
            query = Float64MultiArray(data=array("d", rows.tobytes()))

            def ask(query=query):
                answered.clear()
                asker.publish(query)
                answered.wait(60.0)

            alone = median_ms(lambda rows=rows: model.log_reward(rows))
            show(f"Reward query, {count:,} rows", f"{median_ms(ask):.2f} ms, of which computing {alone:.2f}")
    return True


def maps():
    """From a route model to its OccupancyGrid."""
    for route in (LOOP, LONG_ROUTE):
        with TemporaryDirectory() as folder:
            model = load_model(save_model(Path(folder, "route.npz"), route))

        def draw(model=model):
            return map_message(reward_map(model), (0.0, 0.0, 0.0), Header())

        label = f"Reward map, {model.features.spine.length:.0f} m route"
        show(label, f"{median_ms(draw):.1f} ms for {len(draw().data):,} cells")
    return True


def median_ms(job):
    """Give the median duration of `job`."""
    return 1e3 * np.median(timeit.repeat(job, number=1, repeat=11))


if __name__ == "__main__":
    run_parts(controller, correction, queries, maps)
