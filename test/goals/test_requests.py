"""Giving, replacing and dropping goals, and what a goal model keeps through a swap and a file."""

import subprocess
import sys

import numpy as np
import pytest
from support.goals import REVERSING, assert_at, goal_lessons, goal_model, send

import dmpl_ros
from dmpl_ros import Controller, DmplError, Model, Observation, Status, fit
from dmpl_ros.evaluation.report import write_report
from dmpl_ros.sim.world import World
from testbed.goal_teachers import MANNERS
from testbed.goal_trips import lessons


def standing(time):
    return Observation(time, (0.0, 0.0, 0.0), points=np.empty((0, 2)))


def test_it_stands_until_it_has_a_goal_and_after_that_is_dropped():
    controller = Controller(goal_model())
    assert controller.step(standing(0.0)).status is Status.NO_GOAL
    controller.go_to((5, 0))
    decision = [controller.step(standing(0.05 * step)) for step in range(1, 10)][-1]
    assert decision.command[0] > 0
    assert (decision.progress, decision.remaining) == pytest.approx((0, 5), abs=0.15)
    controller.cancel()
    assert controller.step(standing(0.5)).status is Status.NO_GOAL


def test_it_does_not_set_off_for_what_is_in_another_frame():
    controller = Controller(goal_model())
    controller.go_to((5e5, 6e6))
    assert controller.step(standing(0.0)).status is Status.NO_WAY
    controller.follow([(30, 0), (35, 0)])
    assert controller.step(standing(0.05)).status is Status.FAR_FROM_ROUTE


def test_a_base_that_does_not_move_ends_the_errand():
    controller = Controller(goal_model(), patience=3.0)
    controller.go_to((5, 0))
    assert [controller.step(standing(0.1 * step)) for step in range(50)][-1].status is Status.NO_PROGRESS
    controller.start()
    assert controller.step(standing(5.0)).status is Status.NO_GOAL


def test_it_refuses_a_name_and_lessons_that_never_go_forwards():
    with pytest.raises(DmplError, match="no named places"):
        Controller(goal_model()).go_to("kitchen")
    with pytest.raises(DmplError, match="goes forwards"):
        fit(REVERSING, "goal")


def test_a_goal_outlasts_a_swap_and_progress_only_ends_at_one():
    stored, shares = Model.from_bytes(goal_model("keep_right").to_bytes()), []

    def swap(controller, robot, decision):
        shares.append(decision.progress)
        if len(shares) == 60:
            controller.swap(stored)

    assert_at(send(World(), (4, 0), watch=swap), (4, 0))
    assert np.diff(shares).min() > -0.05
    assert shares[len(shares) // 2] == pytest.approx(0.55, abs=0.15)
    assert shares[-1] == 1
    assert stored.features.controller_defaults == goal_model("keep_right").features.controller_defaults


def test_a_new_goal_replaces_the_old_one_under_way():
    def redirect(controller, robot, decision):
        if round(robot.time * 20) == 60:
            controller.go_to((-1, 1))

    assert_at(send(World(), (9, 0), watch=redirect), (-1, 1))


def test_a_further_lesson_is_learned_with_the_same_states():
    model = dmpl_ros.extend(goal_model(), goal_lessons("slow_in_gaps")[:1])
    assert model.limits.max_speed > goal_model().limits.max_speed
    assert_at(send(World(), (3, 1), model=model), (3, 1))


def test_it_is_evaluated_replayed_and_reported(tmp_path):
    unseen = lessons("rooms", MANNERS["keep_clear"], 20.0, seed=50)
    evaluation = write_report(goal_model(), tmp_path / "report.html", recordings=unseen, runs=1)
    assert evaluation.failures == []


def test_nothing_compiles_after_warming_up(tmp_path):
    goal_model().save(tmp_path / "model.npz")
    script = """
import gc, sys
from support.goals import Controller, send, walls
from dmpl_ros import load_model

def versions():
    found = [each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher"]
    return {(each.py_func.__module__, each.__name__, s) for each in found for s in each.signatures}

model, world = load_model(sys.argv[1]), walls([(1, 1), (1, -1)])
Controller(model).warm_up()
before = versions()
assert send(world, (2, 0, 3), model=model).succeeded
assert send(world, path=[(0, 0), (-2, 0)], model=model).succeeded
print([each for each in versions() - before if each[0].split(".")[1] in ("control", "features")])
"""
    command = [sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path}{script}", tmp_path / "model.npz"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
