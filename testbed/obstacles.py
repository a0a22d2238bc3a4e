"""A post that appears on a route."""

import numpy as np

from dmpl_ros import Controller, Decision, Observation, Status
from dmpl_ros.geometry import transform_points
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.episodes import PERIOD, Run, drive
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.world import World
from testbed.routes import taught_model

# As large as the default footprint, so that the margin is all there is to spare.
ROBOT = RobotSettings(random_drift=0, body_radius=0.22)


_CLEARS_AFTER_S = 2.0


def with_obstacle(seed: int) -> tuple[Run, bool]:
    """Put a post on a route, and take it away once the robot has waited. Also give whether it was placed.

    On odd seeds it appears 3 to 8 cm beyond the stopping distance, whichever way the robot is going.
    """
    model, rng = taught_model(seed // 2), np.random.default_rng(seed)
    route, controller = model.features.spine.poses, Controller(model, seed)
    robot = SimulatedRobot((0.0, 0.0, 0.0), World(), ROBOT, seed)
    radius, aside, when = rng.uniform(0.05, 0.3), rng.uniform(-0.15, 0.15), rng.uniform(0.05, 0.7)
    placed, waited = False, 0.0

    def meddle(seen: Observation, decision: Decision) -> None:
        nonlocal placed, waited
        waited += PERIOD * (decision.status is Status.BLOCKED)
        if waited > _CLEARS_AFTER_S:
            robot.world = World()
        speed = abs(robot.twist[0])
        if placed or (decision.progress or 0.0) < when or speed < 0.1:
            return
        stopping = speed * (ROBOT.wheel_lag + PERIOD) + speed**2 / (2 * controller.limits.max_acceleration)
        gap = stopping + rng.uniform(0.03, 0.08) if seed % 2 else stopping + rng.uniform(0.5, 1.5)
        ahead = transform_points(route[round(decision.progress * (len(route) - 1)) :], (0.0, aside))
        beyond = np.flatnonzero(np.hypot(*(ahead - robot.pose[:2]).T) >= ROBOT.body_radius + radius + gap)
        if len(beyond):
            placed, robot.world = True, World(posts=np.array([[*ahead[beyond[0]], radius]]))

    return drive(controller, robot, watch=meddle), placed
