"""The first stages of a step: from an observation to the situation that is planned from."""

import math

import numpy as np

from dmpl_ros.control.decision import Standstill, Status
from dmpl_ros.control.run import Run
from dmpl_ros.control.situation import Situation
from dmpl_ros.geometry import IDENTITY, Array, as_velocity, compose, compose_pose
from dmpl_ros.motion.base import MotionModel
from dmpl_ros.observation import Observation


def elapsed_time(run: Run, sensed: Observation, speed: float, turn_rate: float) -> float:
    """Give the seconds since the last observation, or raise `Standstill` at a jump."""
    try:
        return run.continuity.elapsed(sensed, speed, turn_rate)
    except Standstill as jump:
        if jump.status is Status.ODOMETRY_JUMP:
            run.setup.obstacles.memory.carry_to(sensed.pose)
        raise


def localised(run: Run, sensed: Observation, elapsed: float) -> Situation:
    """Move an observation into the model's frame, and look ahead to when a new command takes effect."""
    motion, vehicles, run.correction = run.setup.motion, sensed.vehicles, sensed.correction
    frame = run.frame = run.positioning.frame(sensed)
    pose = compose_pose(frame, sensed.pose)
    if vehicles is not None and frame != IDENTITY:
        vehicles = np.hstack([compose(frame, vehicles[:, :3]), vehicles[:, 3:]])
    run.seen = Observation(sensed.time, pose, sensed.twist, sensed.points, sensed.view, vehicles, sensed.age)
    if run.is_new:
        run.action, run.is_new = _action_under_way(motion, sensed), False
    run.setup.obstacles.place(pose, at_rest=motion.is_at_rest(run.action))
    action = motion.with_steering_bias(run.action, run.steering_bias)
    return Situation(run.seen, compose_pose(pose, run.latency.predict(sensed)), action, elapsed, frame)


def _action_under_way(motion: MotionModel, sensed: Observation) -> Array:
    """Carry on from the speed of a robot that is already moving, unless that speed is absurd."""
    measured = motion.actions_for(np.array(as_velocity(sensed.twist)))
    allowed = motion.reachable(measured, measured, 1e6)
    return allowed * (math.dist(allowed, measured) < 0.2 * motion.limits.top_speed)
