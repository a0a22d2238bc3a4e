"""Closed loops in the simulator: a scripted driver teaching, or a controller driving."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dmpl_ros.control.controller import Controller
from dmpl_ros.control.decision import Decision, Status
from dmpl_ros.demonstration import SAMPLE_PERIOD, Demonstration
from dmpl_ros.features.thinning import thin_points
from dmpl_ros.geometry import AT_REST, Twist
from dmpl_ros.observation import Observation
from dmpl_ros.sim.drivers import Driver
from dmpl_ros.sim.robot import SimulatedRobot

PERIOD = SAMPLE_PERIOD / 2
# A run ends when the controller has stood still for this long, and the robot then coasts to rest.
_GIVE_UP_S = 20.0
_COAST_S = 1.0


@dataclass(frozen=True, eq=False)
class Run:
    """What happened in a closed loop.

    Attributes:
        drive: The true motion, in the form of a demonstration.
        crossed: Whether it passed the world's finish line.
        status: The controller's last status; None for a scripted driver.
        reason: The controller's last reason for standing still.
        statuses: How many steps had each status.
    """

    drive: Demonstration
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
    return _loop(lambda seen: None if driver.done else driver.command(seen), robot, duration, source)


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

    def command(seen: Observation) -> Twist | None:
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
        return decision.command

    run = _loop(command, robot, duration, "simulated run")
    return Run(run.drive, run.collided, run.crossed, decision.status, decision.reason, statuses)


def _loop(
    command: Callable[[Observation], Twist | None], robot: SimulatedRobot, duration: float, source: str
) -> Run:
    rows, scans, crossed = [], [], False
    for step in range(max(round(duration / PERIOD), 3)):
        seen = robot.observe()
        if step % 2 == 0:
            rows.append((robot.time, *robot.pose, *robot.twist))
            if seen.points is not None:
                scans.append(thin_points(seen.points).astype(np.float16))
        crossed = robot.world is not None and robot.world.crossed(robot.pose)
        twist = command(seen)
        if (twist is None or crossed or robot.collided) and len(rows) > 1:
            break
        robot.command(twist or (0.0, 0.0))
        robot.advance(PERIOD)
    table, points = np.array(rows), np.array(scans) if scans else None
    motion = Demonstration(
        table[:, 0], table[:, 1:4], table[:, 4:], points, None, source, "odom", robot.lidar
    )
    return Run(motion, robot.collided, crossed)
