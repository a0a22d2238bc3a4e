from dataclasses import replace

import numpy as np
import pytest
from support.driving import assert_repeated, lidar_model, line, line_model, repeat

from dmpl_ros import Controller, Demonstration, DmplError, Observation, correct, fit
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.geometry import compose
from dmpl_ros.model.views import reward_at, reward_map
from dmpl_ros.motion.shown import demonstrated_limits
from dmpl_ros.sim.lessons import teach_route, teach_style

BEND = [(2.0, 0.0), (3.0, 1.5), (2.0, 0.0)]
DETOUR = [(0.9, 1.2), (0.9, -1.2), (0.5, 0.0), (0.9, -1.2), (0.9, 1.2)]


def moved(drive, frame):
    return replace(drive, pose=compose(frame, drive.pose))


def test_limits_are_the_demonstrated_ones_and_spikes_reach_nothing():
    spiked = line()
    spiked.action[[20, 50, 51]] = (9.0, 125.0)
    model = fit(spiked)
    assert model.limits == line_model().limits
    assert (model.limits.min_speed, model.limits.max_speed) == (0.0, 0.4)
    np.testing.assert_allclose(model.experience.bandwidth, line_model().experience.bandwidth)


def test_bandwidths_do_not_depend_on_the_frames_axes():
    np.testing.assert_allclose(fit(line(heading=0.9)).experience.bandwidth, line_model().experience.bandwidth)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ([], {}, "nothing to learn"),
        ([replace(line(), action=0 * line().action)], {}, "does not move"),
        ([line()], {"features": "lidar"}, "need a scan"),
        ([line()], {"features": "rout"}, "did you mean 'route'"),
        ([line()], {"center": 5}, "did you mean 'centres'"),
        ([line(), line(origin=(0, 5))], {}, "--anchor start"),
        ([line(), line(heading=1.0)], {}, "same route"),
        ([line(), line(origin=(6, 0), heading=np.pi)], {}, "same route"),
        ([replace(line(), frame="map"), replace(line(), frame="odom")], {}, "different frames"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_the_cause(inputs, options, message):
    with pytest.raises(DmplError, match=message):
        fit(inputs, **options)


def test_anchoring_lays_drives_over_each_other():
    first, second = teach_route(BEND, 2)
    assert_repeated(fit([first, moved(second, (30, -4, 2))], anchor="start"))


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
@pytest.mark.parametrize("shares", [((0, 0.4), (0.3, 0.8), (0.7, 1)), ((0, 0.3), (0.35, 0.55), (0.55, 1))])
def test_drives_of_different_parts_join_into_one_route(order, shares):
    drives = teach_route(BEND, 3)
    parts = [
        each.rows(np.arange(int(a * len(each.time)), int(b * len(each.time))))
        for each, (a, b) in zip(drives, shares, strict=True)
    ]
    model = fit([parts[i] for i in order])
    run, _ = repeat(model, start=(0, 0, 0))
    assert run.succeeded
    assert distances_to_paths(drives[0].pose, [run.drive.pose]).max() < 0.2


def test_a_dropout_is_crossed():
    drive = teach_route(BEND, speed=0.5)[0]
    assert_repeated(fit(drive.rows(np.r_[:15, 40 : len(drive.time)])))


def test_a_kdmrl_reward_drives_a_route():
    assert_repeated(fit(teach_route(BEND), reward="kdmrl"))


def test_the_reward_is_highest_on_the_route_at_the_taught_speed():
    poses, actions = (
        np.array([[2, 0, 0], [2, 0.3, 0], [2, 0, 1], [2, 0, 0.0]]),
        np.array([[0.4, 0]] * 3 + [[0, 0]]),
    )
    rewards = reward_at(line_model(), poses, actions)
    assert (rewards[0] > rewards[1:] + 1).all()
    grid = reward_map(line_model())
    brightest = grid.origin[1] + (grid.values.sum(axis=1).argmax() + 0.5) * grid.resolution
    assert abs(brightest) <= grid.resolution


def test_a_correction_replaces_its_stretch_and_nothing_else():
    old, detour = fit(teach_route([(9.0, 0.0)], 5)), moved(teach_route(DETOUR)[0], (2.5, 0, 0))
    new = correct(old, detour)
    run, _ = repeat(new)
    assert run.succeeded
    assert distances_to_paths(detour.pose, [run.drive.pose]).max() < 0.1
    outside = [
        each.experience.centres[np.abs(each.experience.centres[:, 0] - 4.2) > 2.2] for each in (old, new)
    ]
    np.testing.assert_array_equal(*(np.delete(each, 4, axis=1) for each in outside))
    assert new.describe()["corrections"] == 1
    assert_repeated(correct(new, line(4.5, origin=(2.0, 0.0))))


@pytest.mark.parametrize("last_turn", [0.9, 1.35, 1.5])
def test_a_correction_that_ends_beside_the_route_is_joined_to_it(last_turn):
    detour = moved(teach_route([*DETOUR[:-1], (0.9, last_turn), (0.3, 0.0)])[0], (2.0, 0.1, 0))
    run, match = repeat(correct(fit(teach_route([(10.0, 0.0)])), detour))
    assert run.succeeded and match.end_error < 0.1
    assert distances_to_paths(detour.pose, [run.drive.pose]).max() < 0.1


def test_episodes_that_follow_on_with_a_step_sideways_are_driven_through():
    run, match = repeat(fit([line(3.0), line(4.0, origin=(3.05, 0.35))]))
    assert run.succeeded and match.end_error < 0.1


def test_a_correction_can_extend_the_route():
    run, _ = repeat(correct(line_model(), line(3.0, origin=(5.0, 0.0))))
    assert run.drive.pose[-1, 0] == pytest.approx(8.0, abs=0.15)


@pytest.mark.parametrize(
    ("drive", "message"), [(line(3, heading=1.5), "within 1 m"), (line(1, -0.2, (3, 0)), "further on")]
)
def test_a_correction_that_does_not_rejoin_is_refused(drive, message):
    with pytest.raises(DmplError, match=message):
        correct(line_model(), drive)


def test_a_lidar_correction_wins_where_it_was_given_and_leaves_far_states_alone():
    old, drive = lidar_model(), teach_style("corridor", count=1)[0].rows(np.arange(40, 70))
    new = correct(old, replace(drive, action=drive.action * (0.5, 1)))
    states = old.features.demonstrated_states(drive)

    def favourite_speed(model, state):
        speeds = np.linspace(0, 0.5, 51)
        return speeds[model.log_reward([[*state, v, 0.0] for v in speeds]).argmax()]

    assert favourite_speed(new, states[15]) < 0.3 < favourite_speed(old, states[15])
    empty = Observation(0.0, (0.0, 0.0, 0.0), points=np.empty((0, 2)))
    assert Controller(new).step(empty).command == pytest.approx(Controller(old).step(empty).command, abs=5e-3)


def test_hard_braking_on_a_motorway_counts_although_it_sheds_little_of_the_speed():
    time = 0.1 * np.arange(100)
    speed = np.interp(time, (4, 5), (27.0, 22.0))
    pose = np.column_stack([0.1 * speed.cumsum(), 0 * time, 0 * time])
    limits = demonstrated_limits([Demonstration(time, pose, np.column_stack([speed, 0 * time]))])
    assert 4.0 < limits.braking <= 5.0
