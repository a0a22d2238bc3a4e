"""How fast recordings are read and written, and what a kill costs. The bags (3 GB) stay in out/bags."""

import json
import os
import random
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.harness import run_parts, show
from testbed.scripted_bags import Drive, cloud_fields, message, room_cloud, write_bag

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
    """Give a bag with odometry at 50 Hz, and commands and 360-beam scans at 10 Hz. It is made only once.

    A `storage` of `noisy` is sqlite3 with 1 cm of noise on every pose.
    """
    path = BAGS / f"{minutes}_minutes_{storage}"
    if not (path / "metadata.yaml").exists():
        # A child's peak memory starts from its parent's, so this process must stay small.
        cost("from benchmarks.recordings import _write; _write()", path, minutes, storage, tries=1)
    return path


def _write() -> None:
    path, minutes, storage = sys.argv[1:]
    drive = Drive(LAP * (int(minutes) * 3 // 2), start=(-1.5, -1.4, 0.0))
    noise, storage = (0.01, "sqlite3") if storage == "noisy" else (0.0, storage)
    topics = drive.mount(), drive.odometry(rate=50, noise=noise), drive.commands(), drive.scans()
    write_bag(Path(path), *topics, storage=storage)


def reading() -> bool:
    """Time `dmpl inspect` and `dmpl fit` beside rosbags decoding the same bag."""
    met = []
    for minutes, storage in ((2, "sqlite3"), (60, "sqlite3"), (60, "mcap"), (60, "noisy")):
        bag = long_bag(minutes, storage)
        decoding = cost(DECODE, bag)
        jobs = {"rosbags": decoding, "inspect": cost(DMPL, "inspect", bag)}
        jobs |= {f"fit {features}": _fit(bag, features) for features in ("route", "lidar")}
        for job, each in jobs.items():
            ratio, judged = each.seconds / decoding.seconds, job.startswith("fit") and minutes == 60
            figure = f"{each.seconds:.1f} s, {ratio:.2f} x rosbags, {each.megabytes:.0f} MB"
            within = not judged or (ratio <= 4 and each.megabytes < 500)
            met.append(show(f"{minutes} minutes, {storage}: {job}", figure, "4 x, 500 MB" * judged, within))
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


def cleaning(lessons: int = 200) -> bool:
    """Read scripted lessons with 2 cm of pose noise, and compare what is read with the truth."""
    import numpy as np

    from dmpl_ros.recordings.bases import base_kind
    from dmpl_ros.recordings.reading import read_recordings
    from testbed.mixed_drives import mixed_drive

    def reversals(speeds: Any) -> int:
        return np.count_nonzero(np.diff(np.sign(speeds[np.abs(speeds) > 0.01])))

    met = []
    for with_commands in (True, False):
        misses, faithful, responses = [], 0, []
        for lesson in (mixed_drive(10_000 + seed, noise=0.02) for seed in range(lessons)):
            with TemporaryDirectory() as folder:
                path = lesson.write_csv(Path(folder, "drive.csv"), with_commands)
                found, *others = read_recordings([path]).demonstrations
            truth = np.round(found.time * 20).astype(int)
            off = np.hypot(*(found.pose - lesson.pose[truth])[:, :2].T)
            misses.append((off.mean(), off[-1]))
            same_base = base_kind([found]) == "differential"
            faithful += (
                not others and same_base and reversals(found.action[:, 0]) == reversals(lesson.velocity[:, 0])
            )
            if found.response:
                turned = np.abs(lesson.commands[:, 1]).any()
                true = lesson.base.speed_gain, lesson.base.turn_gain if turned else 1.0, lesson.base.wheel_lag
                responses.append(
                    np.abs(np.subtract((*found.response.gains[::2], found.response.lag or 0), true))
                )
        (path_off, end_off), name = (
            1000 * np.mean(misses, axis=0),
            f"{'with' if with_commands else 'no'} commands",
        )
        worst = 1000 * np.max(misses, axis=0)[1]
        figure = f"{path_off:.1f} mm off, {end_off:.1f} mm at the end (at worst {worst:.0f})"
        met.append(show(f"{name}: poses", figure, "10 mm", path_off <= 10))
        met.append(
            show(
                f"{name}: one drive with its reversals",
                f"{faithful} of {lessons}",
                "99%",
                faithful >= 0.99 * lessons,
            )
        )
        if responses:
            speed, turn, lag = np.percentile(responses, 95, axis=0)
            show(
                f"95% of {len(responses)} responses are within",
                f"{speed:.3f} and {turn:.3f} in gain, {lag:.2f} s",
            )
    return all(met)


def clouds(count: int = 200) -> bool:
    """Time one cloud of 64 by 1,024 points, as the controller reads it and as the recorder stores it."""
    from dmpl_ros.lidar import Band, Mount
    from dmpl_ros.recordings.bag import typestore
    from dmpl_ros.recordings.clouds import CLOUD
    from dmpl_ros.recordings.sweeps import SweepReader
    from dmpl_ros.recordings.writer import reduced_cloud

    cloud, mount, band = (
        message(CLOUD, cloud_fields(room_cloud((1, 2, 0), 0.5))),
        Mount(z=0.5),
        Band(0.05, 1.5),
    )
    data = bytes(typestore().serialize_cdr(cloud, CLOUD))
    jobs = {
        "reading a cloud": partial(SweepReader(band).read, cloud, mount, (1.0, 0.0, 0.5)),
        "reducing a cloud": partial(reduced_cloud, data, mount, band),
    }
    show(
        "a reduced cloud",
        f"{len(reduced_cloud(data, mount, band)) / 1e3:.0f} kB of {len(data) / 1e3:,.0f} kB",
    )
    met = []
    for name, job in jobs.items():
        job()
        milliseconds = 1000 * timeit.timeit(job, timer=time.process_time, number=count) / count
        met.append(show(name, f"{milliseconds:.1f} ms", "5 ms", milliseconds <= 5))
    return all(met)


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
        for topic, sample, rate in (("odom", odometry, 100), ("scan", scan, 40)):
            publisher = sandbox.node.create_publisher(type(sample), topic, SENSOR_QOS)
            sandbox.wait_for(publisher.get_subscription_count, "the recorder")
            sandbox.node.create_timer(1 / rate, partial(publish, publisher, sample))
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
    run_parts(reading, growth, killing, recording, cleaning, clouds)
