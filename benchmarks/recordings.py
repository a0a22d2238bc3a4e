"""How fast recordings are read and written, and what a kill costs. The bags (3 GB) stay in out/bags."""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.harness import run_parts, show
from testbed.scripted_bags import Drive, write_bag

BAGS = Path("out/bags")
DMPL = "from dmpl_ros.cli.main import main; raise SystemExit(main())"
DECODE = """
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from rosbags.highlevel import AnyReader
with AnyReader([Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
# One lap of 40 s that closes on itself, so that hours of it stay in the room.
LAP = [(7.5, 0.4, 0.0), (12.5, 0.35, 0.25132741)] * 2


class Cost(NamedTuple):
    """What a whole process took, start-up included."""

    seconds: float
    megabytes: float
    output: str


def cost(code: str, *arguments: object, tries: int = 3) -> Cost:
    """Give the least processor time of a few tries, which other work on the machine disturbs least."""
    costs = []
    for _ in range(tries):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {arguments}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output))
    return min(costs)


def long_bag(minutes: int, storage: str) -> Path:
    """Give a bag with odometry at 50 Hz, and commands and 360-beam scans at 10 Hz. It is made only once."""
    path = BAGS / f"{minutes}_minutes_{storage}"
    if not (path / "metadata.yaml").exists():
        # A child's peak memory starts from its parent's, so this process must stay small.
        cost("from benchmarks.recordings import _write; _write()", path, minutes, storage, tries=1)
    return path


def _write() -> None:
    path, minutes, storage = sys.argv[1:]
    drive = Drive(LAP * (int(minutes) * 3 // 2), start=(-1.5, -1.4, 0.0))
    write_bag(
        Path(path), drive.mount(), drive.odometry(rate=50), drive.commands(), drive.scans(), storage=storage
    )


def reading() -> bool:
    """Time `dmpl inspect` and `dmpl fit` beside rosbags decoding the same bag."""
    met = []
    for minutes, storage in ((2, "sqlite3"), (60, "sqlite3"), (60, "mcap")):
        bag = long_bag(minutes, storage)
        decoding = cost(DECODE, bag)
        jobs = {"rosbags": decoding, "inspect": cost(DMPL, "inspect", bag)}
        jobs |= {f"fit {features}": _fit(bag, features) for features in ("route", "lidar")}
        for job, each in jobs.items():
            ratio, judged = each.seconds / decoding.seconds, job.startswith("fit") and minutes == 60
            figure = f"{each.seconds:.1f} s, {ratio:.2f} x rosbags, {each.megabytes:.0f} MB"
            within = not judged or (ratio <= 3 and each.megabytes < 500)
            met.append(show(f"{minutes} minutes, {storage}: {job}", figure, "3 x, 500 MB" * judged, within))
    return all(met)


def growth() -> bool:
    """Fit ten hours beside one."""
    met = []
    for features in ("route", "lidar"):
        one, ten = (_fit(long_bag(minutes, "sqlite3"), features, tries=1) for minutes in (60, 600))
        ratio = ten.seconds / one.seconds
        figure = f"{ten.seconds:.0f} s, {ratio:.1f} x one hour, {ten.megabytes:.0f} MB"
        met.append(
            show(f"ten hours: fit {features}", figure, "12 x, 1 GB", ratio <= 12 and ten.megabytes < 1000)
        )
    return all(met)


def _fit(bag: Path, features: str, tries: int = 3) -> Cost:
    return cost(DMPL, "fit", bag, "--features", features, "-o", bag.with_suffix(".npz"), tries=tries)


class Recording(NamedTuple):
    """A recorder at work, and the times on the steady clock at which messages were sent to it."""

    process: subprocess.Popen[bytes]
    episode: Path
    sent: list[float]


@contextmanager
def fed_recorder() -> Iterator[Recording]:
    """Feed a recorder best-effort odometry at 100 Hz and 1,080 beams at 40 Hz."""
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import LaserScan

    from dmpl_ros.nodes.sandbox import Sandbox
    from dmpl_ros.nodes.topics import SENSOR_QOS

    odometry, scan, sent = (
        Odometry(),
        LaserScan(angle_increment=0.004, range_max=9.0, ranges=[2.0] * 1080),
        [],
    )

    scan.header.frame_id = "base_link"

    def publish(publisher: Any, message: Any) -> None:
        # At 1 m/s along x, a pose says when it was sent.
        now = odometry.pose.pose.position.x = time.monotonic()
        message.header.stamp.sec, message.header.stamp.nanosec = int(now), int(now % 1 * 1e9)
        publisher.publish(message)
        sent.append(now)

    with TemporaryDirectory() as folder, Sandbox() as sandbox:
        recorder = sandbox.start("recorder", directory=folder, record_on_start=True)
        for topic, message, rate in (("odom", odometry, 100), ("scan", scan, 40)):
            publisher = sandbox.node.create_publisher(type(message), topic, SENSOR_QOS)
            sandbox.wait_for(publisher.get_subscription_count, "the recorder")
            sandbox.node.create_timer(1 / rate, partial(publish, publisher, message))
        yield Recording(recorder, Path(folder, "episode_001"), sent)


def killing(kills: int = 20) -> bool:
    """Kill the recorder at random moments, and fit what it leaves."""
    from dmpl_ros.recordings.reading import read_recordings

    chance, losses = random.Random(0), []
    for _ in range(kills):
        with fed_recorder() as (recorder, episode, _):
            time.sleep(chance.uniform(2.0, 3.0))
            recorder.kill()
            killed = time.monotonic()
            recorder.wait()
            losses.append(killed - read_recordings([episode]).demonstrations[-1].pose[-1, 0])
            _fit(episode, "route", tries=1)
    return show(f"{kills} kills, each fitted", f"at most {max(losses):.2f} s lost", "1 s", max(losses) <= 1)


def recording(seconds: float = 30.0) -> bool:
    """Measure what the recorder costs, and whether it keeps up."""
    with fed_recorder() as (recorder, episode, sent):
        busy = _busy_seconds(recorder.pid)
        time.sleep(seconds)
        busy, offered = _busy_seconds(recorder.pid) - busy, len(sent)
        recorder.terminate()
        recorder.wait()
        (topics,) = json.loads(cost(DMPL, "inspect", "--json", episode, tries=1).output)["topics"].values()
    kept = min(sum(each["messages"] for each in topics.values()) / offered, 1.0)
    return show(
        "recorder at 100 Hz and 40 Hz", f"{busy / seconds:.1%} of a core, {kept:.1%} of messages kept"
    )


def _busy_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    run_parts(reading, growth, killing, recording)
