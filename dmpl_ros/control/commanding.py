"""The last stages of a step: keeping the wanted action within the limits, and saying what was decided."""

from dataclasses import replace

import numpy as np

from dmpl_ros.compiled import compiled, cos_sin
from dmpl_ros.control.decision import BLOCKED, Decision, Standstill, Status
from dmpl_ros.control.missions.base import Aim
from dmpl_ros.control.planner import Plan
from dmpl_ros.control.run import Run
from dmpl_ros.control.situation import Situation
from dmpl_ros.features.spine import pose_distance
from dmpl_ros.geometry import AT_REST, IDENTITY, Array, Pose

# A plan that gets no further than this, in metres, is a stop.
_NOWHERE = 0.02


def limited(run: Run, now: Situation, aim: Aim, plan: Plan | None) -> Array:
    """Give the action that the limits allow, or raise `Standstill` once the robot has braked to rest."""
    motion, period = run.setup.motion, min(now.elapsed, run.setup.settings.step)
    wanted, halt = plan.action if plan else aim.action, aim.halt
    if plan and plan.hindered and pose_distance(*(plan.poses[:, -1, 0] - now.pose).tolist()) < _NOWHERE:
        wanted, halt = None, Standstill(*BLOCKED)
    if wanted is not None:
        return motion.reachable(motion.with_steering_bias(wanted, -run.steering_bias), run.action, period)
    action = motion.braked(run.action, period)
    if halt and motion.is_at_rest(action):
        raise halt
    return action


def driving(run: Run, now: Situation, action: Array, plan: Plan | None) -> Decision:
    """Give the decision that brings `action` about on a base with the model's gains."""
    motion, mission, gains = run.setup.motion, run.mission, run.setup.model.response.gains
    vx, vy, w = motion.velocities(action).tolist()
    run.send(action, (vx, vy, w), now.observation.time, now.elapsed)
    return Decision(
        (vx / gains[0], vy / gains[1], w / gains[2]),
        Status.DRIVING,
        "",
        _in_odometry(plan.poses, now.frame)[:, :, 0].T if plan else None,
        _in_odometry(plan.rollouts, now.frame) if plan else None,
        plan.scores if plan else None,
        mission.familiarity,
        mission.progress,
        motion.steering(action),
        mission.remaining,
    )


def standing(run: Run, stop: Standstill, time: float, elapsed: float) -> Decision:
    """Give the decision to stand still."""
    mission, motion = run.mission, run.setup.motion
    decision = Decision(AT_REST, stop.status, str(stop), steering=motion.steering(run.action))
    decision = replace(
        decision, familiarity=mission.familiarity, progress=mission.progress, remaining=mission.remaining
    )
    run.stop(decision)
    run.send(run.action, AT_REST, time, elapsed)
    return decision


def _in_odometry(poses: Array, frame: Pose) -> Array:
    return poses if frame == IDENTITY else _relative(poses, frame)


@compiled
def _relative(poses: Array, frame: Pose) -> Array:
    moved, (cos, sin) = np.empty_like(poses), cos_sin(frame[2])
    for t in range(poses.shape[1]):
        for k in range(poses.shape[2]):
            dx, dy = poses[0, t, k] - frame[0], poses[1, t, k] - frame[1]
            moved[0, t, k], moved[1, t, k] = cos * dx + sin * dy, cos * dy - sin * dx
            moved[2, t, k] = poses[2, t, k] - frame[2]
    return moved
