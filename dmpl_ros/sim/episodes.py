"""Closed loops in the simulator: a scripted driver teaching, or a controller driving."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration, Scan
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import AT_REST, Twist, Velocity
from dmpl_ros.observation import Observation
from dmpl_ros.sim.drivers import Driver
from dmpl_ros.sim.robot import SimulatedRobot

PERIOD = SAMPLE_PERIOD / 2
# A run ends when the controller has stood still for this long, and the robot then coasts to rest.
_GIVE_UP_S = 20.0
_COAST_S = 1.0
# A velocity, and the steering angle if there is one.
_Command = tuple[Twist | Velocity, float | None]
_SCAN_EVERY_M, _SCAN_EVERY_RAD = 0.25, 0.2


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in a closed loop.

    Attributes:
        drive: The true motion, in the form of a demonstration.
        recording: The same drive as the robot would record it: by its odometry, and with whole scans.
        crossed: Whether it passed the world's finish line.
        status: The controller's last status; None for a scripted driver.
        reason: The controller's last reason for standing still.
        statuses: How many steps had each status.
    """

    drive: Demonstration
    recording: Demonstration
    collided: bool
    crossed: bool
    status: Status | None = None
    reason: str = ""
    statuses: Counter[Status] | None = None

    @property
    def succeeded(self) -> bool:
        """Whether it finished its route or crossed its world, without a collision."""
        return not self.collided and (self.crossed or self.status is Status.FINISHED)


def demonstrate(
    driver: Driver, robot: SimulatedRobot, duration: float = 600.0, source: str = "scripted drive"
) -> Run:
    """Let `driver` drive until done, across the finish line, in a collision, or out of time."""

    def command(seen: Observation) -> _Command | None:
        # A person steers by where the robot really is.
        return None if driver.done else (driver.command(replace(seen, pose=robot.pose)), None)

    return _loop(command, robot, duration, source)


def drive(
    controller: Controller,
    robot: SimulatedRobot,
    duration: float = 600.0,
    sense: Callable[[Observation], Observation] = lambda seen: seen,
    watch: Callable[[Observation, Decision], None] = lambda seen, decision: None,
) -> Run:
    """Let `controller` drive at 20 Hz until it stops for good, or as in `demonstrate`.

    Args:
        sense: Alters each observation on its way to the controller.
        watch: Is shown each observation and decision.
    """
    statuses: Counter[Status] = Counter()
    decision, give_up_at = Decision(AT_REST, Status.IDLE), robot.time + _GIVE_UP_S

    def command(seen: Observation) -> _Command | None:
        nonlocal decision, give_up_at
        if seen.time > give_up_at:
            return None
        decision = controller.step(sense(seen))
        watch(seen, decision)
        statuses[decision.status] += 1
        if decision.status is Status.DRIVING:
            give_up_at = seen.time + _GIVE_UP_S
        elif decision.status.holds:
            give_up_at = min(give_up_at, seen.time + _COAST_S)
        return decision.velocity, decision.steering

    run = _loop(command, robot, duration, "simulated run")
    return replace(run, status=decision.status, reason=decision.reason, statuses=statuses)


def _loop(
    command: Callable[[Observation], _Command | None],
    robot: SimulatedRobot,
    duration: float,
    source: str,
) -> Run:
    rows, thinned, crossed = [], [], False
    scans: list[Scan] = []
    scanned_at = (math.inf, math.inf, math.inf)
    for step in range(max(round(duration / PERIOD), 3)):
        seen = robot.observe()
        if step % 2 == 0:
            rows.append((robot.time, *robot.pose, *robot.odometry, *robot.velocity, robot.steering))
            if seen.points is not None:
                thinned.append(thin_points(seen.points).astype(np.float16))
                latest, (x, y, yaw) = Scan(robot.time, seen.points), seen.pose
                if (
                    math.dist((x, y), scanned_at[:2]) >= _SCAN_EVERY_M
                    or abs(yaw - scanned_at[2]) >= _SCAN_EVERY_RAD
                ):
                    scans.append(latest)
                    scanned_at = seen.pose
        crossed = robot.world is not None and robot.world.crossed(robot.pose)
        sent = command(seen)
        if (sent is None or crossed or robot.collided) and len(rows) > 1:
            break
        robot.command(*sent or (AT_REST, None))
        robot.advance(PERIOD)
    if scans and scans[-1] is not latest:
        scans.append(latest)
    table, points = np.array(rows), np.array(thinned) if thinned else None
    vy = table[:, 8] if robot.settings.wheels == "omni" and table[:, 8].any() else None
    steering = table[:, 10] if robot.settings.wheels == "ackermann" else None
    motion = Demonstration(
        table[:, 0],
        table[:, 1:4],
        table[:, [7, 9]],
        points,
        None,
        source,
        "odom",
        robot.lidar,
        vy=vy,
        steering=steering,
    )
    return Run(motion, replace(motion, pose=table[:, 4:7], scans=tuple(scans)), robot.collided, crossed)
