"""A simulated base whose wheels lag and slip, and which holds its last command for ever."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from dmpl_ros.compiled import along_arc
from dmpl_ros.geometry import (
    AT_REST,
    IDENTITY,
    Array,
    Pose,
    Twist,
    Velocity,
    as_pose,
    as_velocity,
    compose_pose,
    relative_pose,
    transform_points,
)
from dmpl_ros.lidar import Lidar, Mount, beam_directions, field_of_view
from dmpl_ros.observation import Observation
from dmpl_ros.settings.simulation import RobotSettings
from dmpl_ros.sim.odometry import Odometer
from dmpl_ros.sim.world import World

_SLIP_MEMORY_S = 1.0


class SimulatedRobot:
    """A robot in a world. Without a world it has no lidar and nothing to hit.

    Attributes:
        pose: The true pose.
        odometry: The pose that it reports, which drifts away from the true one.
        velocity: The true (vx, vy, w).
        steering: The true steering angle of an Ackermann base.
        collided: Whether it has ever touched anything.
        beam_layout: The first beam's angle, the angle between beams and their count.
    """

    def __init__(
        self, start: Pose, world: World | None = None, settings: RobotSettings | None = None, seed: int = 0
    ) -> None:
        self.world, self.settings = world, settings or RobotSettings()
        self.time, self.collided = 0.0, False
        self.pose = as_pose(start)
        self.odometry = IDENTITY if self.settings.odometry_from_zero else self.pose
        self.velocity, self.steering = AT_REST, 0.0
        self.mount = Mount(*self.settings.scanner_mount)
        self.beam_layout = (
            -self.settings.sweep / 2,
            self.settings.sweep / self.settings.beams,
            self.settings.beams,
        )
        view = field_of_view(self.mount, *self.beam_layout, self.settings.range_min)
        self.lidar = Lidar("scanner", self.mount, view) if world else None
        self._odometer = Odometer(self.settings, seed)
        self._scan, self._scanned_from, self._scan_due = np.empty((0, 2)), self.odometry, 0.0
        self._rng = np.random.default_rng(seed)
        self._held, self._held_steering = AT_REST, 0.0
        self._in_transit: deque[tuple[float, Velocity, float | None]] = deque()
        self._slip = np.zeros(2)
        self._sensed: Observation | None = None

    @property
    def twist(self) -> Twist:
        """The true (v, w)."""
        return self.velocity[0], self.velocity[2]

    def command(self, twist: Twist | Velocity, steering: float | None = None) -> None:
        """Send the base a (v, w) or a (vx, vy, w). An Ackermann base takes `steering` in place of w."""
        if not self._lost():
            self._in_transit.append((self.time + self.settings.command_delay, as_velocity(twist), steering))

    def advance(self, duration: float) -> None:
        """Let `duration` seconds pass; 0.05 or less keeps the motion accurate."""
        settings = self.settings
        while self._in_transit and self._in_transit[0][0] <= self.time + 1e-9:
            self._receive(*self._in_transit.popleft()[1:])
        forward, left, turn = self._turn_wheels(duration)
        self.pose = along_arc(*self.pose, forward, left, turn)
        self.odometry = self._odometer.advance(self.odometry, forward, left, turn)
        self.time += duration
        if self.world and self.world.clearance(self.pose[0], self.pose[1], self.time) < settings.body_radius:
            self.collided = True

    def restart(self, pose: Pose | None = None) -> None:
        """Switch the robot off, perhaps carry it to `pose`, and switch it on with odometry at zero."""
        self.pose, self.odometry = as_pose(pose or self.pose), IDENTITY
        self.velocity = self._held = AT_REST
        self._in_transit.clear()
        self._sensed, self._scan_due = None, self.time

    def _receive(self, velocity: Velocity, steering: float | None) -> None:
        settings, (vx, vy, w) = self.settings, velocity
        if steering is None:
            steering = math.atan(settings.axle_distance * w / vx) if vx else self._held_steering
        self._held_steering = min(max(steering, -settings.steering_lock), settings.steering_lock)
        vy *= settings.wheels == "omni"
        gain = settings.speed_gain * (math.hypot(vx, vy) >= settings.deadband)
        self._held = gain * vx, gain * vy, settings.turn_gain * w * (abs(w) >= 3 * settings.deadband)

    def _turn_wheels(self, duration: float) -> Pose:
        """Follow the command, and give how far the base goes forwards, left and round."""
        settings, (vx, vy, w) = self.settings, self._held
        kept = math.exp(-duration / _SLIP_MEMORY_S)
        self._slip = kept * self._slip + self._rng.normal(0, settings.wheel_slip * math.sqrt(1 - kept**2), 2)
        slip_v, slip_w = self._slip.tolist()
        # Unequal slip of the wheels also turns the robot.
        goals = vx * (1 + slip_v), vy * (1 + slip_v), w * (1 + slip_v) + math.hypot(vx, vy) * slip_w
        lag = math.exp(-duration / settings.wheel_lag) if settings.wheel_lag else 0.0
        pairs = list(zip(goals, self.velocity, strict=True))
        vx, vy, w = (goal + lag * (now - goal) for goal, now in pairs)
        forward, left, turn = (
            goal * duration + settings.wheel_lag * (1 - lag) * (now - goal) for goal, now in pairs
        )
        if settings.wheels == "ackermann":
            reach = settings.steering_speed * duration
            self.steering += min(max(self._held_steering - self.steering, -reach), reach)
            curvature = math.tan(self.steering) / settings.axle_distance * (1 + slip_w)
            w, turn = vx * curvature, forward * curvature
        self.velocity = vx, vy, w
        return forward, left, turn

    def ranges(self) -> Array:
        """Give the lidar's ranges, infinite where there is no return."""
        if self.world is None:
            return np.full(self.settings.beams, np.inf)
        cos, sin = math.cos(self.pose[2]), math.sin(self.pose[2])
        directions = beam_directions(self.mount, *self.beam_layout) @ np.array([[cos, sin], [-sin, cos]])
        origin = np.array(compose_pose(self.pose, (self.mount.x, self.mount.y, 0.0)))
        exact = self.world.ranges(origin, directions, self.settings.max_range, self.time)
        exact[exact < self.settings.range_min] = np.inf
        return exact + self._rng.normal(0, self.settings.range_noise, len(exact))

    def observe(self) -> Observation:
        """Give the latest that has arrived from the robot's sensors."""
        if self._sensed and self._lost():
            return replace(self._sensed, time=self.time, age=self.time - self._sensed.time)
        self._sensed = self._sense()
        return self._sensed

    def _lost(self) -> bool:
        return bool(self.settings.message_loss) and self._rng.random() < self.settings.message_loss

    def _sense(self) -> Observation:
        twist = self.velocity if self.settings.wheels == "omni" else self.twist
        if self.lidar is None:
            return Observation(self.time, self.odometry, twist)
        rate = self.settings.scan_rate
        if self.time >= self._scan_due - 1e-9 or not rate:
            ranges = self.ranges()
            hits = np.flatnonzero(ranges < np.inf)
            directions = beam_directions(self.mount, *self.beam_layout).take(hits, axis=0)
            points = self._scan = directions * ranges[hits, None] + self.mount[:2]
            self._scanned_from, self._scan_due = self.odometry, self.time + (1 / rate if rate else 0.0)
        else:
            # Between scans the last one is moved by odometry, as the controller's node does.
            points = transform_points(relative_pose(self.odometry, self._scanned_from), self._scan)
        return Observation(self.time, self.odometry, twist, points, self.lidar.view)
