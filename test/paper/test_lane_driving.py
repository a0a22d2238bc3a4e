from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import dmpl_ros
from dmpl_ros import Controller, DmplError, Observation, Status
from dmpl_ros.control.sampling import taught_speeds
from dmpl_ros.features.road import ROADS
from dmpl_ros.paper.learners import DEFAULT, PAPER_CONTROLLER, Learner
from dmpl_ros.paper.trials import teach, try_out
from dmpl_ros.sim.track import Scene
from dmpl_ros.sim.track_drivers import STYLES
from dmpl_ros.sim.track_runs import drive_track, teacher_run
from testbed.lane_trials import authors_trial


@cache
def learner(style, reward="kde"):
    model = dmpl_ros.fit(teach(style, range(30)), "lane", road="parked", reward=reward)
    return Learner(DEFAULT, style, dmpl_ros.Model.from_bytes(model.to_bytes()))


def drive_among(style, *cars, **settings):
    scene = Scene(ROADS["parked"], np.array([(*car, 0, 0, 5, 3.2) for car in cars], float), (0.0, 0.0, 0.0))
    return drive_track(scene, learner(style).policy(scene.road, 0, **settings), style, duration=20.0)


@pytest.mark.parametrize(("style", "reward"), [*((style, "kde") for style in STYLES), ("speedy", "kdmrl")])
def test_a_style_carries_over_to_a_wider_road(style, reward):
    seeds = range(100, 104)
    trial = try_out(learner(style, reward), "wide", seeds)
    assert set(trial.outcomes) == {"finished"}
    taught = np.mean([teacher_run("wide", style, seed).mean_speed for seed in seeds])
    assert np.mean(trial.speeds) == pytest.approx(taught, rel=0.1)


@pytest.mark.parametrize("style", STYLES)
def test_a_style_carries_over_to_moving_cars_on_a_loop(style):
    assert try_out(learner(style), "traffic", range(100, 102), 25.0).outcomes == ["finished"] * 2


def test_the_tailgater_comes_to_rest_where_its_teacher_did_by_its_reward_alone():
    run = drive_among("tailgating", (40, 0), check_obstacles=False)
    assert run.states[-1, 3] == pytest.approx(8, abs=1) and run.drive.action[-1, 0] < 1e-3


def test_the_taught_speeds_are_the_few_that_a_keyboard_gives():
    (drive,) = teach("safe", range(1))
    speeds = np.resize([0.0, 10.0, 20.0, 20.0, 20.0, 30.0], len(drive.time))
    keyed = replace(drive, action=np.column_stack([speeds, speeds]))
    assert taught_speeds([keyed]).tolist() == [
        0,
        10,
        20,
        30,
    ]


def test_the_papers_controller_tries_its_steering_at_every_speed_and_so_can_stop():
    model = learner("tailgating").learned
    seen = Observation(0.0, (0.0, 0.0, 0.0), vehicles=np.empty((0, 6)))
    rollouts = Controller(model, **PAPER_CONTROLLER, check_obstacles=False).step(seen).rollouts
    headings = rollouts[2].reshape(8, len(taught_speeds(model.demonstrations)), 37)
    assert np.ptp(headings, axis=1).max() < 1e-9 < np.ptp(headings, axis=2).min()
    assert not rollouts[:2, :, :37].any() and rollouts[0, -1].max() == pytest.approx(8, abs=0.2)
    assert (
        "collision" not in try_out(Learner("DMPL", "tailgating", model), "parked", range(100, 109)).outcomes
    )


def test_a_closed_road_is_not_driven_into():
    assert drive_among("speedy", (60, -6), (60, 0), (60, 6)).outcome == "stalled"


@pytest.mark.parametrize(
    ("pose", "status"), [((101, 0, 0), Status.FINISHED), ((10, 30, 0), Status.UNFAMILIAR)]
)
def test_it_stands_still_past_the_end_and_off_the_road(pose, status):
    decision = Controller(learner("safe").learned).step(Observation(0.0, pose, vehicles=np.empty((0, 6))))
    assert (decision.status, decision.command) == (status, (0, 0))


def test_a_fit_needs_the_road_that_was_driven():
    (drive,) = teach("safe", range(1))
    with pytest.raises(DmplError, match="--road"):
        dmpl_ros.fit(drive, "lane")
    with pytest.raises(DmplError, match="off the road"):
        dmpl_ros.fit(replace(drive, pose=drive.pose + np.array([0, 50, 0])), "lane", road="parked")


def test_the_authors_drives_teach_it_to_miss_cars(third_party_data):
    assert authors_trial(third_party_data, 40).outcomes.count("finished") >= 38
