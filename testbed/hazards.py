"""A post beside or on a route, met by robots with random brakes, outlines and lidars.

The base and the lidar here share no code with the package's simulator or its controller.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dmpl_ros import Controller, Demonstration, Observation, fit
from dmpl_ros.lidar import FieldOfView

PERIOD, _SUBSTEPS = 0.05, 2


@dataclass
class Base:
    """Wheels that follow a delayed command with a lag, and can speed up and brake only so hard."""

    acceleration: float
    braking: float
    turning: float
    lag: float
    delay_steps: int
    drift: float = 0.0
    pose: np.ndarray = field(default_factory=lambda: np.zeros(3))
    odometry: np.ndarray = field(default_factory=lambda: np.zeros(3))
    v: float = 0.0
    w: float = 0.0
    queue: list = field(default_factory=list)

    def go(self, command):
        """Send a command, and let one period pass."""
        self.queue.append(command)
        v, w = self.queue.pop(0) if len(self.queue) > self.delay_steps else (0.0, 0.0)
        step = PERIOD / _SUBSTEPS
        share = min(step / self.lag, 1.0)
        for _ in range(_SUBSTEPS):
            most = step * (self.braking if (v - self.v) * self.v < 0 else self.acceleration)
            self.v += min(max(share * (v - self.v), -most), most)
            self.w += min(max(share * (w - self.w), -self.turning * step), self.turning * step)
            for pose, error in ((self.pose, 0.0), (self.odometry, self.drift)):
                ahead, turn = (
                    self.v * step * (1 + error),
                    (self.w * (1 + error) + 0.2 * error * self.v) * step,
                )
                pose += ahead * math.cos(pose[2] + turn / 2), ahead * math.sin(pose[2] + turn / 2), turn


class Outcome(NamedTuple):
    """Whether the robot hit the post, saw it in time to stop, and waited for it."""

    hit: bool
    seen_in_time: bool
    waited: bool


def lesson(base: Base, legs, noise: float = 0.0, seed: int = 0) -> tuple[Demonstration, np.ndarray]:
    """Hold each (v, w, seconds) and let the base come to rest between them. Also give the true poses."""
    rows = []
    for v, w, seconds in [(0, 0, 0.5), *legs]:
        for step in range(100_000):
            if step * PERIOD > seconds + 0.3 and abs(base.v) + abs(base.w) < 1e-3:
                break
            rows.append((*base.pose, base.v, base.w))
            base.go((v, w) if step * PERIOD < seconds else (0.0, 0.0))
    rows = np.array(rows)[::2]
    poses = rows[:, :3] + np.random.default_rng(seed).normal(0, noise, (len(rows), 3))
    return Demonstration(0.1 * np.arange(len(rows)), poses, rows[:, 3:]), rows[:, :3]


def gap(pose, shape, post) -> float:
    """Give the true gap from a body, as a radius or as (front, back, half width), to a post."""
    dx, dy = post[0] - pose[0], post[1] - pose[1]
    if np.isscalar(shape):
        return math.hypot(dx, dy) - shape - post[2]
    x, y = dx * math.cos(pose[2]) + dy * math.sin(pose[2]), dy * math.cos(pose[2]) - dx * math.sin(pose[2])
    return math.hypot(max(x - shape[0], -shape[1] - x, 0), max(abs(y) - shape[2], 0)) - post[2]


def post_trial(seed: int) -> Outcome:
    """Teach a random route, put a post where the robot would touch it, and drive with restarts and swaps."""
    rng = np.random.default_rng(seed)
    draw = rng.uniform
    speed, braking = draw(0.2, 2.0), math.exp(draw(math.log(0.25), math.log(2.0)))
    wheels = braking * draw(1, 2), braking, draw(1, 5), draw(0.03, 0.15), int(rng.integers(3))
    cruise = speed / braking + draw(2, 4)
    manoeuvres = [
        [(speed, 0, cruise)],
        [(speed, draw(-0.4, 0.4), cruise)],
        [(0.4, 0, 2), (0, 0.8, math.pi / 0.8), (-min(speed, 0.6), 0, 7)],
        [(speed, 0, cruise), (0, rng.choice([-0.7, 0.7]), draw(1, 4)), (0.4, 0, 3)],
        [(speed, 0, cruise), (-0.4, draw(-0.5, 0.5), 5)],
    ]
    taught, path = lesson(Base(*wheels), manoeuvres[seed % 5], rng.choice([0, 0, 0.005, 0.02]), seed)
    model = fit(taught)

    shape = draw(0.12, 0.4) if rng.random() < 0.5 else (draw(0.15, 0.6), draw(0.15, 0.6), draw(0.12, 0.35))
    if np.isscalar(shape):
        outline, nose = {"footprint_radius": shape}, shape
    else:
        (nose, back, half), side = shape, np.array([1, 1, -1, -1])
        outline = {"footprint": np.column_stack([[nose, -back, -back, nose], half * side]).ravel().tolist()}
    for _ in range(1000):
        post = (
            *path[rng.integers(len(path)), :2] + rng.normal(0, 0.3, 2),
            rng.choice([0.0125, 0.03, 0.1, 0.25]),
        )
        if gap(path[0], shape, post) > 0.02 and any(gap(each, shape, post) < 0 for each in path[::2]):
            break
    sweep, beams = rng.choice([math.pi, 1.5 * math.pi, math.tau]), int(rng.choice([360, 360, 720]))
    view = FieldOfView(
        0.0, sweep, (draw(0, nose) * (rng.random() < 0.7), 0.0), rng.choice([0.02, 0.15, 0.45])
    )
    angles = sweep * ((np.arange(beams) + rng.random()) / beams - 0.5)
    scan_period, range_noise = 1 / rng.choice([5, 10, 20, 40]), draw(0.002, 0.01)

    base, controller = Base(*wheels, draw(-0.01, 0.01)), Controller(model, seed, **outline)
    scanned, travelled, waited, excused_until, seen = -1.0, 0.0, 0.0, math.inf, np.empty(0, complex)
    for step in range(round((1.5 * taught.duration + 10) / PERIOD)):
        if (time := step * PERIOD) - scanned > scan_period - 1e-6:
            scanned, returns = time, _returns(base.pose, view, angles, post, range_noise, rng)
            seen = complex(*base.odometry[:2]) + returns * np.exp(1j * base.odometry[2])
            if len(returns) and excused_until == math.inf:
                reaction = base.lag + (base.delay_steps + 2) * PERIOD
                stopping = abs(base.v) * reaction + base.v**2 / (2 * base.braking)
                excused_until = travelled + stopping + _swing(base, shape, reaction)
        points = (seen - complex(*base.odometry[:2])) * np.exp(-1j * base.odometry[2])
        if rng.random() < 0.004 + 0.03 * (waited > 0):
            controller.swap(model) if rng.random() < 0.5 else (controller.pause(), controller.start())
        observation = Observation(
            time, tuple(base.odometry), (base.v, base.w), points.view(float).reshape(-1, 2), view
        )
        decision = controller.step(observation)
        base.go(decision.command)
        travelled += PERIOD * (abs(base.v) + _reach(shape) * abs(base.w))
        waited += PERIOD * (decision.status == "blocked")
        if gap(base.pose, shape, post) <= 0 and abs(base.v) + abs(base.w) > 0.01:
            return Outcome(True, travelled > excused_until, waited > 0)
        if (waited > 12 or decision.status.holds) and abs(base.v) < 0.005:
            break
    return Outcome(False, excused_until < math.inf, waited > 0)


def _reach(shape) -> float:
    return 0.0 if np.isscalar(shape) else math.hypot(max(shape[:2]), shape[2])


def _swing(base: Base, shape, reaction: float) -> float:
    """Give how far the body's furthest corner swings while the base stops turning."""
    return _reach(shape) * (abs(base.w) * reaction + base.w**2 / (2 * base.turning))


def _returns(pose, view, angles, post, noise, rng):
    """Give the post's returns in the base frame, as complex numbers."""
    centre = (complex(*post[:2]) - complex(*pose[:2])) * np.exp(-1j * pose[2]) - view.origin[0]
    local = centre * np.exp(-1j * angles)
    hits = np.flatnonzero((np.abs(local.imag) < post[2]) & (local.real > 0))
    ranges = (
        local.real[hits] - np.sqrt(post[2] ** 2 - local.imag[hits] ** 2) + rng.normal(0, noise, len(hits))
    )
    return (view.origin[0] + ranges * np.exp(1j * angles[hits]))[(ranges > view.nearest) & (ranges < 12)]
