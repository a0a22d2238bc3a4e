"""A supervisor in closed loop on made-up clocks, and plain stand-ins for the messages that it reads."""

import math
from types import SimpleNamespace as Fields

import numpy as np

from dmpl_ros import Controller
from dmpl_ros.geometry import AT_REST, as_velocity
from dmpl_ros.settings.nodes import SupervisorSettings
from dmpl_ros.settings.simulation import NO_DRIFT
from dmpl_ros.sim.robot import SimulatedRobot
from dmpl_ros.supervision.clock import Instant
from dmpl_ros.supervision.person import Wiring
from dmpl_ros.supervision.supervisor import Supervisor

PERIOD = 0.05


def header(time, frame):
    return Fields(stamp=Fields(sec=int(time), nanosec=round(time % 1 * 1e9)), frame_id=frame)


def _place(pose):
    turn = Fields(x=0.0, y=0.0, z=math.sin(pose[2] / 2), w=math.cos(pose[2] / 2))
    return Fields(x=pose[0], y=pose[1], z=0.0), turn


def odometry(time, pose, twist=AT_REST, frame="odom"):
    (position, turn), (vx, vy, w) = _place(pose), as_velocity(twist)
    return Fields(
        header=header(time, frame),
        child_frame_id="base_link",
        pose=Fields(position=position, orientation=turn),
        twist=Fields(linear=Fields(x=vx, y=vy), angular=Fields(z=w)),
    )


def transform(time, parent, child, pose):
    shift, turn = _place(pose)
    link = Fields(
        header=header(time, parent), child_frame_id=child, transform=Fields(translation=shift, rotation=turn)
    )
    return Fields(transforms=[link])


def scan(time, ranges=(5.0, 5.0, 5.0, 5.0), frame="base_link", time_increment=0.0):
    layout = {
        "angle_min": 0.0,
        "angle_increment": math.tau / len(ranges),
        "range_min": 0.05,
        "range_max": 10.0,
    }
    return Fields(
        header=header(time, frame), ranges=np.array(ranges), time_increment=time_increment, **layout
    )


class Loop:
    """`base` turns each command that is sent into the one that the wheels get."""

    def __init__(self, model, simulated_time=False, controller=None, **settings):
        self.supervisor = Supervisor(SupervisorSettings(**{"autostart": True} | settings), simulated_time)
        self.supervisor.pilot.adopt(controller or Controller(model), "taught.npz")
        self.senses, self.base = self.supervisor.pilot.senses, lambda command: command[:3]
        self.robot, self.now, self.sent = (
            SimulatedRobot((0.0, 0.0, 0.0), None, NO_DRIFT),
            Instant(1000.0, 0.0),
            [],
        )

    @property
    def status(self):
        return self.supervisor.decision.status

    def send(self, command):
        if command is not None:
            self.sent.append(command)
            self.robot.command(self.base(command))

    def teleop(self, command, wiring=Wiring.RELAYED):
        self.send(self.supervisor.hear_person(command, wiring, self.now))

    def start(self):
        self.supervisor.start(self.now)
        self.send(self.supervisor.step(self.now))
        return self.supervisor.start_reply()

    def run(self, seconds, odometry_every=1, lag=0.0, with_scan=False, steady_period=PERIOD, each_step=None):
        statuses = set()
        for step in range(round(seconds / PERIOD)):
            self.robot.advance(PERIOD)
            self.now = Instant(self.now.ros + PERIOD, self.now.steady + steady_period)
            if odometry_every and step % odometry_every == 0:
                self.senses.odometry.hear(
                    odometry(self.now.ros - lag, self.robot.pose, self.robot.twist), self.now
                )
            if with_scan:
                self.senses.lidars[0].hear(scan(self.now.ros), self.now)
            if each_step:
                each_step(step)
            self.send(self.supervisor.step(self.now))
            statuses.add(self.status)
        return statuses
