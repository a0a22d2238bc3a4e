"""`KernelDensity.log_density` beside its peers, and beside the processor's own limit."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from benchmarks.harness import show
from benchmarks.timing import side_by_side
from benchmarks.workloads import SPREADS, Workload, wandering, workload
from dmpl_ros import KernelDensity, fit
from dmpl_ros.compiled import compiled
from dmpl_ros.geometry import Array
from dmpl_ros.simd import WIDTH, load, summed

# The kernel was tuned on seed 0.
SEED = 2027
# Samples, queries, and the least ratio to the fastest peer for near and for far queries.
JOBS = (
    (2_000, 296, {"near": 10, "far": 3}),
    (10_000, 20_000, {"near": 30, "far": 15}),
    (100_000, 20_000, {"near": 100, "far": 50}),
)
_RECORDINGS = ("nav2_mcap_odom_only", "ackermann_gps_nav", "tb3_real_spikes")
_TRIAL_PAIRS = 4_000_000


def _compare(label: str, load: Workload, target: float | None, against: str = "") -> bool:
    """Try every peer on a share of the queries, then time the fastest that agrees, and ours, on all."""
    from benchmarks.peers import PEERS

    samples, queries = ((each - load.samples.mean(axis=0)) / load.bandwidth for each in load[::2])
    few = max(_TRIAL_PAIRS // len(samples), 50)
    exact = logsumexp(-0.5 * cdist(queries[:few], samples, "sqeuclidean"), axis=1)
    peers = {name: make(samples) for name, make in PEERS.items() if name.startswith(against)}
    agreeing = {
        name: peer for name, peer in peers.items() if np.abs(peer(queries[:few]) - exact).max() < 0.05
    }
    trial = side_by_side({name: partial(peer, queries[:few]) for name, peer in agreeing.items()}, 0.03)
    fastest = min(trial, key=trial.__getitem__)

    density = KernelDensity(load.samples, load.bandwidth)
    ours = (
        density.log_density(load.queries)
        + np.log(len(samples))
        + np.log(np.sqrt(2 * np.pi) * load.bandwidth).sum()
    )
    assert np.abs(ours - peers[fastest](queries)).max() < 0.05, f"{fastest} disagrees"
    error = np.abs(ours[:few] - exact).max()
    times = side_by_side(
        {"peer": partial(peers[fastest], queries), "ours": partial(density.log_density, load.queries)}
    )
    ratio = times["peer"] / times["ours"]
    figure = f"{1e3 * times['ours']:.3g} ms, {ratio:.1f}x {fastest.split()[0]}, error {error:.0e}"
    wanted = f"{target}x, 1e-3 nats" if target else "1e-3 nats"
    return show(label, figure, wanted, ratio >= (target or 0) and error <= 1e-3)


def kernel() -> bool:
    """The three sizes, in 3, 6 and 12 dimensions, with queries near the data and far from it."""
    rng, verdicts = np.random.default_rng(SEED), []
    for samples, queries, targets in JOBS:
        drive = wandering(samples, rng)
        for dimensions in (3, 6, 12):
            for name, spread in SPREADS.items():
                label = f"{queries:,} queries, {samples:,} samples, {dimensions}-D, {name}"
                # No model makes far queries in 12 dimensions.
                target = None if (dimensions, name) == (12, "far") else targets[name]
                verdicts.append(_compare(label, workload(drive, dimensions, queries, spread, rng), target))
    small = workload(wandering(2_000, rng), 6, 296, 1.0, rng)
    verdicts.append(_compare("296 queries, 2,000 samples, 6-D, near", small, 30, "SciPy"))
    for name in _RECORDINGS:
        if (bag := Path(os.environ.get("DMPL_TEST_DATA", ""), "bags", name)).exists():
            real = workload(fit(bag).demonstrations[0], 6, 296, 1.0, rng)
            verdicts.append(_compare(f"296 queries, {name} ({len(real.samples)} samples)", real, 3))
    return all(verdicts)


@compiled
def _multiply_adds(values: Array, rounds: int) -> float:
    """Keep the multipliers full: ten independent chains of multiply-adds."""
    k = load(values, 0)
    a, b, c, d, e, f, g, h, i, j = k + 1, k + 2, k + 3, k + 4, k + 5, k + 6, k + 7, k + 8, k + 9, k + 10
    for _ in range(rounds):
        a, b, c, d, e = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k
        f, g, h, i, j = f * k + k, g * k + k, h * k + k, i * k + k, j * k + k
    return summed(a + b + c + d + e + f + g + h + i + j)


def limit() -> bool:
    """With bandwidths so wide that nothing can be skipped, compare with bare multiply-adds."""
    rng, values, rounds = np.random.default_rng(SEED), np.full(WIDTH, 0.5, np.float32), 100_000
    samples, bandwidth, queries = workload(wandering(4_096, rng), 6, 2_000, 1.0, rng)
    jobs = {
        "bare": partial(_multiply_adds, values, rounds),
        "dense": partial(KernelDensity(samples, 1e3 * bandwidth).log_density, queries),
    }
    for job in jobs.values():
        job()
    times = side_by_side(jobs)
    # A pair needs a multiply-add for each dimension, and three for the exponential.
    least = (6 + 3) * times["bare"] / (10 * WIDTH * rounds)
    pair = times["dense"] / (len(samples) * len(queries))
    return show(
        "nothing skipped, 6-D, per query and centre",
        f"{1e9 * pair:.3f} ns, {pair / least:.1f}x the multiply-adds alone",
    )


def ours_alone() -> None:
    """Time our own jobs, for `narrow` to run in a process of its own."""
    from benchmarks.step import SCENES, our_steps

    rng = np.random.default_rng(SEED)
    jobs, counts = {}, {}
    for samples, queries, _ in JOBS:
        load = workload(wandering(samples, rng), 6, queries, 1.0, rng)
        jobs[f"{queries:,} queries, {samples:,} samples"] = partial(
            KernelDensity(*load[:2]).log_density, load.queries
        )
    for name, make in SCENES.items():
        scene = make("kde")
        jobs[f"{name} step"], counts[f"{name} step"] = our_steps(scene), len(scene.observations)
    for job in jobs.values():
        job()
    for name, seconds in side_by_side(jobs).items():
        show(f"128-bit vectors: {name}", f"{1e3 * seconds / counts.get(name, 1):.3g} ms")


def narrow() -> bool:
    """Compile for 128-bit vectors with no fused multiply-add, as a stand-in for a small ARM computer."""
    environment = os.environ | {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2,+popcnt"}
    code = "from benchmarks.kernel import ours_alone; ours_alone()"
    return subprocess.run([sys.executable, "-c", code], env=environment, check=False).returncode == 0
