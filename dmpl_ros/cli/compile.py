"""`dmpl compile`: do at install time what the first fit and the first drive would wait for."""

from argparse import ArgumentParser, Namespace

from dmpl_ros.errors import DmplError


def add_arguments(parser: ArgumentParser) -> None:
    """There are no options."""
    parser.epilog = "Run it on the robot's own computer, after installing and after each upgrade."


def run(arguments: Namespace) -> int:
    """Rehearse each job, and say where the compiled code went."""
    from dmpl_ros.compiler import CodeCache
    from dmpl_ros.evaluation.rehearsal import REHEARSALS
    from dmpl_ros.rewards.kernel import log_kernel_sums

    if not CodeCache.of(log_kernel_sums).cache_path:
        raise DmplError(
            "neither the install nor ~/.cache can be written to. Run this as the user who installed "
            "dmpl_ros, or set NUMBA_CACHE_DIR to a folder that can be written to."
        )
    for number, (job, rehearse) in enumerate(REHEARSALS.items(), 1):
        print(f"Compiling {number} of {len(REHEARSALS)}: {job}.", flush=True)
        rehearse()
    if not CodeCache.of(log_kernel_sums).holds_code():
        raise DmplError("the compiled code could not be stored. Check that the disk is not full.")
    print("The compiled code is stored, and later starts will use it.")
    return 0
