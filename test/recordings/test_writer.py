import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from support.recordings import assert_is_drive, read

from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.bag import Bag
from dmpl_ros.recordings.sources import find_sources
from dmpl_ros.recordings.writer import EpisodeFolder
from testbed.scripted_bags import ROOM_RADIUS, TWIST, Drive

FILL_THE_DISK = """
import resource, signal, sys
from pathlib import Path
from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.writer import EpisodeWriter

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
episode, flushed = EpisodeWriter(Path(sys.argv[1])), 0
try:
    while True:
        episode.write("/cmd_vel", "geometry_msgs/msg/Twist", flushed, bytes(3000))
        episode.flush()
        flushed += 1
except RecordingError:
    print(flushed)
"""


def record(folder, kind="episode"):
    episode = folder.begin(kind)
    episode.write("/cmd_vel", TWIST, 1, b"data")
    episode.close()
    return episode.path


def test_an_episode_is_a_standard_bag_whatever_the_folder_is_called(tmp_path):
    path = record(EpisodeFolder(tmp_path / "run #1?"))
    with Reader(path.rename(tmp_path / "plain")) as reader:
        assert [(each.topic, data) for each, _, data in reader.messages()] == [("/cmd_vel", b"data")]


def test_no_number_is_used_twice_and_a_discarded_episode_comes_back(tmp_path):
    folder = EpisodeFolder(tmp_path)
    record(folder)
    folder.discard(second := record(folder))
    assert record(EpisodeFolder(tmp_path), "correction").name == "correction_003"
    assert len(find_sources(tmp_path)) == 2
    assert folder.restore() == second
    assert len(find_sources(tmp_path)) == 3
    with pytest.raises(RecordingError, match="holds no episode"):
        folder.restore()


def test_all_that_was_flushed_survives_running_out_of_room(tmp_path):
    flushed = int(subprocess.check_output([sys.executable, "-c", FILL_THE_DISK, tmp_path / "full"]))
    with Bag(find_sources(tmp_path)[0]) as bag:
        assert sum(1 for _ in bag.messages(lambda _: True)) == flushed > 20


def test_an_episode_from_version_0_1_0_still_reads():
    reading = read(Path(__file__).parents[1] / "fixtures/recorded_v1", with_points=True)
    found = assert_is_drive(reading, Drive([(0.5, 0, 0), (2, 0.4, 0), (1.5, 0.3, 0.5), (0.5, 0, 0)]))
    assert found.action[[15, 32]] == pytest.approx(np.array([[0.4, 0.0], [0.3, 0.5]]), abs=1e-3)
    assert found.lidar.mount.x == pytest.approx(0.1)
    assert np.hypot(*found.scans[0].points.T) == pytest.approx(ROOM_RADIUS, abs=1e-3)
