import time

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Joy, LaserScan
from std_msgs.msg import String
from support.recordings import read

from dmpl_ros.errors import RecordingError
from dmpl_ros.nodes.topics import LATCHED_QOS, SENSOR_QOS, STATUS

SPEED = 0.5


class Robot:
    """Drives along x for ever, with best-effort sensors."""

    def __init__(self, sandbox, folder, teleop=Twist, **parameters):
        self.sandbox, self.folder, self.clock_shift, self.x = sandbox, folder, 0.0, 0.0
        self._buttons = [0, 0]
        self.recorder = sandbox.start("recorder", directory=folder, **parameters)
        self._began, self._command = time.monotonic(), teleop()
        getattr(self._command, "twist", self._command).linear.x = SPEED
        topics = {"odom": Odometry, "scan": LaserScan, "cmd_vel_teleop": teleop, "joy": Joy}
        self._out = {
            name: sandbox.node.create_publisher(kind, name, SENSOR_QOS) for name, kind in topics.items()
        }
        self.timer = sandbox.node.create_timer(0.05, self._publish)
        sandbox.wait_for(
            lambda: all(each.get_subscription_count() for each in self._out.values()), "subscribers"
        )

    def _publish(self):
        elapsed = time.monotonic() - self._began
        odometry = Odometry(child_frame_id="base_link")
        stamp = 1000 + elapsed + self.clock_shift
        odometry.header.stamp.sec, odometry.header.stamp.nanosec = int(stamp), int(stamp % 1 * 1e9)
        odometry.pose.pose.position.x = self.x = SPEED * elapsed
        scan = LaserScan(angle_increment=1.0, range_max=5.0, ranges=[2.0])
        scan.header.stamp, scan.header.frame_id = odometry.header.stamp, "laser"
        sent = odometry, scan, self._command, Joy(buttons=self._buttons)
        for publisher, message in zip(self._out.values(), sent, strict=True):
            publisher.publish(message)

    def wait_until_said(self, text, times=1):
        self.sandbox.wait_for(lambda: self.sandbox.output().count(text) >= times, text)

    def wait_until_on_disk(self, name, seconds=1.2):
        def long_enough():
            try:
                return sum(each.duration for each in read(self.folder / name).demonstrations) >= seconds
            except RecordingError:
                return False

        self.sandbox.wait_for(long_enough, name)

    def press(self, button, reply):
        self._buttons = [int(button == number) for number in (0, 1)]
        self.wait_until_said(reply)
        self._buttons = [0, 0]

    def call(self, service):
        return self.sandbox.call(f"recorder_node/{service}")


def test_services_record_discard_and_restore_and_a_kill_loses_nothing_flushed(sandbox, tmp_path):
    robot = Robot(sandbox, tmp_path, TwistStamped, lidar_mount=[0.1, 0.0, 0.0, 0.0, 0.0, np.pi])
    assert not robot.call("stop").success
    assert robot.call("start").success
    assert not robot.call("start").success
    robot.wait_until_on_disk("episode_001")
    assert robot.call("discard").success
    assert not (tmp_path / "episode_001").exists()
    assert robot.call("restore").success
    robot.call("start")
    robot.wait_until_on_disk("episode_002")
    robot.recorder.kill()
    robot.recorder.wait()

    reading = read(tmp_path, with_points=True)
    assert reading.topics[f"{tmp_path}/episode_001"]["command"]["type"].endswith("TwistStamped")
    assert [each.duration >= 1.0 for each in reading.demonstrations] == [True, True]
    for found in reading.demonstrations:
        assert np.median(found.action[:, 0]) == pytest.approx(SPEED)
        assert np.nanmedian(found.points[..., 0]) == pytest.approx(-1.9, abs=0.05)


def test_buttons_a_clock_jump_silence_and_a_signal(sandbox, tmp_path):
    robot = Robot(sandbox, tmp_path, start_button=0, stop_button=0, discard_button=1)
    robot.press(0, "recording")
    robot.press(1, "moved to")
    robot.press(0, "episode_002")
    robot.wait_until_on_disk("episode_002")
    robot.clock_shift = -500.0
    robot.wait_until_on_disk("episode_003")
    robot.timer.cancel()
    robot.wait_until_said("odom has a publisher, but it is silent")
    sandbox.stop(robot.recorder)
    assert sorted(path.parent.name for path in tmp_path.glob("*/metadata.yaml")) == [
        "episode_002",
        "episode_003",
    ]


def test_a_takeover_is_recorded_as_a_correction(sandbox, tmp_path):
    status = sandbox.node.create_publisher(String, STATUS, LATCHED_QOS)
    status.publish(String(data="driving"))
    robot = Robot(sandbox, tmp_path)
    taken_at = robot.x
    status.publish(String(data="takeover"))
    robot.wait_until_on_disk("correction_001")
    status.publish(String(data="driving"))
    robot.wait_until_said("saved")
    (found,) = read(tmp_path).demonstrations
    assert found.takeover
    assert found.pose[0, 0] >= taken_at - 0.1

    # The controller has fallen silent while driving. That must not spoil the next demonstration.
    silent_at = robot.x
    sandbox.wait_for(lambda: robot.x > silent_at + 3.5 * SPEED, "the status to grow old")
    robot.call("start")
    robot.wait_until_on_disk("episode_002", 0.5)
