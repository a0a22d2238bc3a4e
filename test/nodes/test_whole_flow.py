"""Record, fit, serve, drive and correct, each in a process of its own, over real DDS."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from nav_msgs.msg import OccupancyGrid

from dmpl_ros import Controller, Status, fit, load_model
from dmpl_ros.evaluation.metrics import distances_to_paths, match_route
from dmpl_ros.geometry import compose_pose, relative
from dmpl_ros.nodes import topics
from dmpl_ros.nodes.demo import drive_model, record_lessons
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_style
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.worlds import make_world
from testbed.rig import DETOUR, LiveRobot, Rig, compiled_while_driving, log_compilation, save_model

# The simulator is the clock, so a busy machine slows the robot down with everything else.
QUICKLY = {"use_sim_time": True, "real_time_factor": 3.0}


def fit_by_command(*words):
    program = "from dmpl_ros.cli.main import main; raise SystemExit(main())"
    subprocess.run([sys.executable, "-c", program, "fit", *map(str, words)], check=True)


def test_a_route_is_recorded_fitted_served_and_driven(sandbox, tmp_path):
    (episode,) = record_lessons(sandbox, tmp_path / "demos", stamped=True, **QUICKLY)
    fit_by_command(episode.parent, "-o", tmp_path / "route.npz")
    run = drive_model(sandbox, tmp_path / "route.npz", seed=1, stamped=True, **QUICKLY)
    (taught,) = load_model(tmp_path / "route.npz").demonstrations
    assert (run.status, run.collided) == (Status.FINISHED, False)
    assert taught.path_length > 7
    match = match_route(run.drive, [taught], taught.pose)
    assert match.mean_error < 0.05
    assert max(match.missed, match.end_error) < 0.3


def test_a_lane_model_is_recorded_fitted_and_driven_among_other_cars(sandbox, tmp_path):
    track = {"world": "track_parked", "use_sim_time": True}
    episodes = record_lessons(sandbox, tmp_path / "demos", 3, **track, real_time_factor=5.0)
    road = Path(__file__).parents[2] / "config" / "road_parked.yaml"
    fit_by_command(*episodes, "--features", "lane", "--road", road, "-o", tmp_path / "lane.npz")
    maps = sandbox.listen(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
    run = drive_model(sandbox, tmp_path / "lane.npz", seed=1, **track, real_time_factor=2.0)
    assert run.succeeded
    assert run.drive.path_length > 95
    assert max(maps[-1].data) > 90


def test_a_lidar_model_drives_an_unseen_corridor_and_shows_its_reward(sandbox, tmp_path):
    fit(teach_style("corridor", count=3), features="lidar").save(tmp_path / "style.npz")
    world = make_world("corridor", 500)
    robot = LiveRobot(sandbox, simulated_time=True, speed_up=2)
    robot.place(world.start, world)
    robot.scan_frame = "scanner"
    log_compilation(sandbox)
    maps = sandbox.listen(OccupancyGrid, topics.REWARD_MAP, topics.LATCHED_QOS)
    rig = Rig(sandbox, robot, tmp_path / "style.npz")
    rig.drive()
    rig.drive_on(4.0)
    assert not robot.body.collided
    assert max(maps[-1].data) > 90
    assert not compiled_while_driving(sandbox, rig.controller)


def test_a_takeover_becomes_a_correction_that_the_next_run_follows(sandbox, tmp_path):
    path = save_model(tmp_path / "line.npz", route=((7.0, 0.0),))
    before = load_model(path)
    robot = LiveRobot(sandbox, simulated_time=True, speed_up=2)
    robot.place(start := (2.0, -3.0, 1.2))
    sandbox.start("recorder", directory=tmp_path / "demos")
    rig = Rig(sandbox, robot, path, anchor="start")
    sandbox.call("recorder_node/stop")
    rig.drive()
    rig.drive_on(1.0)
    along = relative(start, robot.body.pose)[0]
    detour = rig.take_over((*DETOUR, (0.7, 0.0)), compose_pose(start, (along, 0.0, 0.0)))
    # The robot drives on while the server refits.
    rig.drive()
    reply = sandbox.call("reward_server_node/refit")
    assert reply.success, reply.message
    rig.expect(Status.FINISHED)

    rig.wait_for(lambda: sandbox.output(rig.controller).count("Loaded") == 2, "the corrected model")
    assert relative(start, rig.repeat_from(start))[:, 1].max() > 0.8
    # How closely live nodes track depends on the machine's load, so `benchmarks.nodes` measures that.
    driven = drive(Controller(load_model(path)), SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT)).drive.pose
    detour = relative(start, detour)
    assert detour[:, 1].max() > 0.9
    assert distances_to_paths(detour, [driven]).max() < 0.10
    elsewhere = driven[(driven[:, 0] < detour[0, 0] - 0.2) | (driven[:, 0] > detour[-1, 0] + 0.7)]
    assert distances_to_paths(elsewhere, [before.demonstrations[0].pose]).max() < 0.08

    assert load_model(path).describe()["corrections"] == 1
    assert sandbox.call("reward_server_node/revert").success
    assert np.array_equal(load_model(path).experience.centres, before.experience.centres)
