"""Generated routes, and trials on them."""

from dataclasses import replace

import numpy as np

from dmpl_ros import Controller, Model, Observation, fit
from dmpl_ros.evaluation.metrics import distances_to_paths
from dmpl_ros.geometry import as_pose, compose, relative
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.drivers import DEVICES
from dmpl_ros.sim.episodes import drive
from dmpl_ros.sim.lessons import teach_route
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.sim.routes import SHAPES, make_route

FIRST_SEED = 10_000


POOR_LINK = RobotSettings(random_drift=0, command_delay=0.3, message_loss=0.1, deadband=0.03)


def taught_model(seed: int, shape: str | None = None) -> Model:
    """Fit 1 to 5 scripted drives of a generated route, at 0.2 to 0.7 m/s, with up to two pauses each."""
    rng = np.random.default_rng(seed)
    device = DEVICES[seed // len(SHAPES) % 2]
    count, speed, pauses = int(rng.integers(1, 6)), rng.uniform(0.2, 0.7), int(rng.integers(3))
    return fit(teach_route(make_route(seed, shape), count, device, speed, pauses, seed))


def laps_with_localiser(seed: int, laps: int = 20) -> tuple[bool, float]:
    """Drive laps on odometry that drifts by 2%, with a noisy 2 Hz localiser. Give the true mean error."""
    model, rng = taught_model(seed, "loop"), np.random.default_rng(seed)
    robot = SimulatedRobot((0.0, 0.0, 0.0), None, RobotSettings(random_drift=0, odometry_drift=0.02), seed)
    correction, due = (0.0, 0.0, 0.0), 0.0

    def localised(seen: Observation) -> Observation:
        nonlocal correction, due
        if seen.time >= due:
            estimate = robot.pose + rng.normal(0, (0.03, 0.03, 0.02))
            correction, due = as_pose(compose(estimate, relative(seen.pose, (0, 0, 0)))), due + 0.5
        return replace(seen, correction=correction)

    run = drive(Controller(model, seed, laps=laps), robot, 3600, localised)
    whole = abs(run.drive.path_length / model.demonstrations[0].path_length - laps) < 0.05 * laps
    errors = distances_to_paths(run.drive.pose, [each.pose for each in model.demonstrations])
    return run.succeeded and whole, float(errors.mean())
