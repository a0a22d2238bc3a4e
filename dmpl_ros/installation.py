"""Checking that what dmpl_ros depends on is installed, and works. This module itself needs none of it."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import NamedTuple

_LIBRARIES = (
    *("numpy", "scipy.spatial", "numba", "matplotlib.figure", "PIL.Image", "transforms3d", "jinja2", "tqdm"),
    *("rosbags.highlevel", "lz4.frame", "zstandard", "ruamel.yaml", "threadpoolctl", "packaging.version"),
)
# From Humble to Kilted. nodes/ takes messages through a subscription's handle, which is not public.
_RCLPY_MAJOR_VERSIONS = range(3, 10)
_REINSTALL = "Run the `pip install` line of docs/install.md again, with {python}."


class Finding(NamedTuple):
    """One result of `dmpl doctor`. `level` is `ok`, `note`, or `fault` if the robot will not drive safely."""

    level: str
    subject: str
    text: str


def check_installation() -> list[Finding]:
    """Check the libraries, then the compiled code if they work, then ROS."""
    return [*(library_faults() or [_libraries_in_use(), _compiled_code()]), _ros()]


def library_faults() -> list[Finding]:
    """Name each library that cannot be imported or has an unsuitable version, and say what to do."""
    faults = [text for name in _LIBRARIES if (text := _import_failure(name))]
    with suppress(ImportError):  # A checkout that was never installed has no list of requirements.
        faults += _unsuitable_versions()
    if faults:
        faults.append(_REINSTALL.format(python=sys.executable))
    return [Finding("fault", "install", text) for text in faults]


def _import_failure(module: str) -> str:
    try:
        import_module(module)
    except Exception as error:  # A library that does not suit its neighbours can raise anything.
        cause = " ".join(str(error).split())
        return f"{module.partition('.')[0]} cannot be imported ({type(error).__name__}: {cause})."
    return ""


def _unsuitable_versions() -> Iterator[str]:
    from packaging.requirements import Requirement

    for needed in map(Requirement, metadata.requires("dmpl_ros") or []):
        found = _version(needed.name) if needed.specifier and not needed.marker else None
        if found and not needed.specifier.contains(found, prereleases=True):
            yield f"{needed.name} {found} is installed, but dmpl_ros needs {needed}."


def _version(distribution: str) -> str | None:
    return next((each.version for each in metadata.distributions(name=distribution)), None)


def _libraries_in_use() -> Finding:
    versions = ", ".join(f"{name} {import_module(name).__version__}" for name in ("numpy", "scipy", "numba"))
    return Finding("ok", "install", f"The libraries work: Python {sys.version.split()[0]}, {versions}.")


def _compiled_code() -> Finding:
    from dmpl_ros.compiler import CodeCache
    from dmpl_ros.rewards.kernel import log_kernel_sums

    cache = CodeCache.of(log_kernel_sums)
    if cache.holds_code():
        return Finding("ok", "install", "Compiled code is stored on disk.")
    if cache.cache_path:
        text = "The code is not all compiled yet, so a first start is slow. Run `dmpl compile` to do it now."
    else:
        text = (
            "Compiled code cannot be stored anywhere, so every start will be slow. Run `dmpl compile` while "
            "the install can be written to, or set NUMBA_CACHE_DIR to a folder that can."
        )
    return Finding("note", "install", text)


def _ros() -> Finding:
    if not find_spec("rclpy"):
        text = "ROS was not found. Fitting and simulating work without it, but the nodes need it sourced."
        return Finding("note", "install", text)
    if failure := _import_failure("rclpy.node") or _import_failure("nav_msgs.msg"):
        return Finding("fault", "install", f"{failure} Use the Python that your ROS was built for.")
    version = _version("rclpy") or _version("ros-rclpy")
    if version and int(version.partition(".")[0]) not in _RCLPY_MAJOR_VERSIONS:
        text = f"rclpy {version} is not from Humble to Kilted, for which dmpl_ros is written."
        return Finding("note", "install", text)
    return Finding("ok", "install", f"rclpy {version} works." if version else "rclpy works.")
