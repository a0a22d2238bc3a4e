"""A site is taught with marks, fitted, found again after a restart, and driven from each kind of client."""

import math
import os
import signal
import sys
from unittest.mock import patch

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from sensor_msgs.msg import Joy
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from dmpl_ros import Client, DmplError, Status, fit
from dmpl_ros.geometry import compose_pose, relative_pose
from dmpl_ros.nodes.client import ErrandFailed
from dmpl_ros.nodes.conversions import pose_message
from dmpl_ros.nodes.sandbox import Sandbox
from dmpl_ros.nodes.topics import LATCHED_QOS
from dmpl_ros.recordings import messages
from dmpl_ros.sim.world import World
from testbed.rig import STOP, LiveRobot, Rig

CORNERS = [(-1.5, -1.5), (4.0, -1.5), (4.0, 0.9), (3.0, 2.6), (1.0, 2.6), (1.0, 1.5), (-1.5, 1.5)]
SHELF = 'shelf "A"; $(x)'


def dmpl(sandbox, *words):
    program = "from dmpl_ros.cli.main import main; raise SystemExit(main())"
    return sandbox.execute([sys.executable, "-c", program, *words, *sandbox.ros_arguments])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Give the rig, a client, and the true pose of each place."""
    folder, walls = (
        tmp_path_factory.mktemp("site"),
        [(*a, *b) for a, b in zip(CORNERS, CORNERS[1:] + CORNERS[:1], strict=True)],
    )
    with Sandbox() as sandbox:
        robot, room = LiveRobot(sandbox, simulated_time=True, speed_up=2), World(walls=np.array(walls))
        robot.place((0.0, 0.0, 0.0), room)
        recorder = sandbox.start("recorder", directory=folder, mark_button=0)
        rig = Rig(sandbox, robot, executable="controller", require_watchdog=False)
        rig.expect(Status.IDLE)
        joystick = sandbox.node.create_publisher(Joy, "joy", 10)
        with patch.dict(os.environ, sandbox.environment, clear=True):
            client = Client(timeout=60.0, ros_arguments=sandbox.ros_arguments)
        with client:
            with pytest.raises(DmplError, match="No episode is being recorded"):
                client.mark("dock")
            sandbox.call("recorder_node/start")
            rig.wait_for(lambda: robot.body.time > 3.0, "the recorder to hear the robot")
            client.mark("dock")
            places = {"dock": robot.body.pose}
            for name in (SHELF, "place_1_1"):
                rig.teleop((0.5, 0.15))
                rig.drive_on(1.1)
                rig.teleop(STOP)
                rig.wait_for_silence()
                places[name] = robot.body.pose
                if name == SHELF:
                    assert dmpl(sandbox, "mark", name).wait(60) == 0
            joystick.publish(Joy(buttons=[1]))
            rig.wait_for(lambda: "place_1_1" in sandbox.output(recorder), "the button")
            sandbox.call("recorder_node/stop")
            sandbox.stop(recorder)

            fit([folder]).save(folder / "site.npz")
            robot.shift_odometry(7.0, -4.0)
            sandbox.start("reward_server", model=folder / "site.npz")
            rig.wait_until_loaded()
            yield rig, client, places


def distance_to(site, name):
    rig, _, places = site
    rig.wait_for_silence()
    return math.dist(rig.robot.body.pose[:2], places[name][:2])


def test_dmpl_go_visits_places_and_refuses_an_unknown_one_before_it_moves(site):
    rig, client, places = site
    assert sorted(client.places()) == sorted(places)
    travelled, refused = rig.robot.travelled, dmpl(rig.sandbox, "go", "dock", "dokc")
    assert (refused.wait(60), "did you mean 'dock'" in rig.sandbox.output(refused)) == (2, True)
    assert rig.robot.travelled == pytest.approx(travelled, abs=0.01)
    with pytest.raises(DmplError, match="unknown place 'dokc'"):
        client.go("dokc")
    going = dmpl(rig.sandbox, "go", SHELF, "dock")
    assert going.wait(120) == 0, rig.sandbox.output(going)
    assert distance_to(site, "dock") < 0.1


def test_ctrl_c_stops_the_robot(site):
    rig = site[0]
    going = dmpl(rig.sandbox, "go", "place_1_1")
    rig.drive_on(0.2)
    going.send_signal(signal.SIGINT)
    assert going.wait(60) == 130
    assert (distance_to(site, "place_1_1") > 0.5, rig.status) == (True, Status.IDLE)


def test_a_takeover_ends_the_errand_and_a_speed_limit_holds_until_then(site):
    (rig, client, _), seen = site, []

    def take_over(progress):
        seen.append((progress.remaining, rig.robot.command[0]))
        if len(seen) == 6:
            rig.teleop((0.02, 0.0))

    client.limit_speed(0.1)
    with pytest.raises(ErrandFailed, match="takeover"):
        client.go("place_1_1", take_over)
    rig.teleop(STOP)
    rig.wait_for_silence()
    client.limit_speed(None)
    assert seen[5][0] < seen[2][0]
    assert max(speed for _, speed in seen) == pytest.approx(0.1, abs=0.02)
    assert rig.status is Status.TAKEOVER


def test_a_goal_from_rviz_replaces_the_errand_under_way(site):
    rig, client, places = site
    goals = rig.sandbox.node.create_publisher(PoseStamped, "goal_pose", 1)
    body = rig.robot.body
    in_odometry = compose_pose(body.odometry, relative_pose(body.pose, places[SHELF]))
    goal = PoseStamped(header=Header(frame_id="odom"), pose=pose_message(in_odometry))
    with pytest.raises(ErrandFailed, match="has replaced this one"):
        client.go("place_1_1", lambda _: goals.publish(goal))
    rig.expect(Status.FINISHED)
    assert distance_to(site, SHELF) < 0.1


def test_rviz_is_shown_the_site_where_it_now_lies_and_can_give_an_initial_pose(site):
    rig, _, places = site
    shown = rig.sandbox.listen(MarkerArray, "dmpl/site", LATCHED_QOS)
    markers = rig.wait_for(lambda: shown and shown[-1].markers, "the site")
    assert {"network", "places", "taught walls"} <= {each.ns for each in markers}
    (label,) = (each for each in markers if each.text == SHELF)
    body = rig.robot.body
    in_odometry = compose_pose(body.odometry, relative_pose(body.pose, places[SHELF]))
    assert messages.pose(label)[:2] == pytest.approx(in_odometry[:2], abs=0.1)

    hints = rig.sandbox.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
    rig.wait_for(hints.get_subscription_count, "the controller")

    def is_refused():
        # The subscription is best-effort, so a message that follows discovery closely may be lost.
        hints.publish(PoseWithCovarianceStamped(header=Header(frame_id="moon")))
        return "'moon' is unknown" in rig.sandbox.output(rig.controller)

    rig.wait_for(is_refused, "the refusal")


def test_the_whole_route_waits_at_a_place_until_that_is_ended(site):
    rig, client, _ = site
    client.go("dock")
    with pytest.raises(DmplError, match="not waiting"):
        client.end_wait()
    assert "taught scans" in client.start()
    rig.expect(Status.WAITING)
    assert client.end_wait() == "The wait has ended."
    rig.expect(Status.DRIVING)
    client.stop()


def test_nav2s_simple_commander_arrives_cancels_and_is_told_of_a_goal_off_the_network(site):
    pytest.importorskip("nav2_simple_commander", reason="the ROS wheels have no Nav2")
    rig = site[0]
    commander = rig.sandbox.start("support.commander")
    assert commander.wait(120) == 0, rig.sandbox.output(commander)
    assert distance_to(site, "dock") < 0.1
