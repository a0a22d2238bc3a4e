"""Every timed job beside its peer and its target: `make bench`, or `make bench ARGS="PART..."`."""

import os
import subprocess
import sys

from benchmarks.timing import use_one_core

_CORES = os.sched_getaffinity(0)


def _module(name: str) -> bool:
    """Run a benchmark that has several processes, and so gets every core back."""
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    return (
        subprocess.run(command, check=False, preexec_fn=lambda: os.sched_setaffinity(0, _CORES)).returncode
        == 0
    )


def recordings() -> bool:
    """Reading and writing bags."""
    return _module("recordings")


def nodes() -> bool:
    """The nodes, beside one that only passes messages on."""
    return _module("nodes")


if __name__ == "__main__":
    use_one_core()
    from benchmarks.commands import commands, first_start, simulator
    from benchmarks.harness import run_parts
    from benchmarks.kernel import kernel, limit, narrow
    from benchmarks.step import default_steps, long_lessons, nav2_batch, whole_steps

    run_parts(
        kernel,
        limit,
        nav2_batch,
        default_steps,
        whole_steps,
        long_lessons,
        narrow,
        commands,
        first_start,
        simulator,
        recordings,
        nodes,
    )
