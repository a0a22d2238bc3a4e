"""The one way in which this package compiles a hot loop, and the geometry that such loops share."""

import math
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from dmpl_ros.compiler import CodeCache, QuickCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
_ALWAYS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "pipeline_class": QuickCompiler}
_AS_HELPER: dict[str, Any] = {"_nrt": False, "forceinline": True}
_NOT_FOR_PYTHON: dict[str, Any] = {"no_cpython_wrapper": True}


@cache
def _fingerprint(path: Path) -> int:
    """Sum up a file that holds compiled code, with each such file of this package that it imports."""
    source = path.read_text("utf-8") if path.is_file() else ""
    if "numba" not in source and ".compiled " not in source:
        return 0
    imported = re.findall(r"^from dmpl_ros\.([\w.]+) import", source, re.MULTILINE)
    sums = [_fingerprint(Path(__file__).parent / f"{name.replace('.', '/')}.py") for name in imported]
    return zlib.crc32(f"{source}{sums}".encode())


def _cached(function: Function, **options: Any) -> Function:
    # numba checks only the function's own file, so after an upgrade it would go on running the old code
    # of whatever that calls. The cache is filed under this name.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename)):08x}"
    dispatcher = numba.njit(**options, **_ALWAYS)(function)
    dispatcher._cache = CodeCache(function)
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk.

    NaN and infinity keep their meaning: the only liberty taken is to fuse multiplies with adds.
    The lock is released so that a refit in the background cannot hold up the control loop.
    """
    return _cached(function, nogil=True)


def inlined(function: Function) -> Function:
    """Compile a helper of hot loops. It may not make arrays, which spares counting references to them."""
    return cast(Function, numba.njit(**_AS_HELPER, **_NOT_FOR_PYTHON, **_ALWAYS)(function))


def inlined_or_called(function: Function) -> Function:
    """Compile a helper as `inlined` does, for Python to call as well."""
    return _cached(function, **_AS_HELPER)


@compiled
def cos_sin(angle: float) -> tuple[float, float]:
    """Give an angle's cosine and sine to 1e-7. Unlike the C library's, a loop over this vectorises."""
    half = 0.5 * angle - math.pi * np.floor(angle * (0.5 / math.pi) + 0.5)
    z = half * half
    sin = 1 / 120 + z * (-1 / 5040 + z * (1 / 362880 + z * (-1 / 39916800 + z * (1 / 6227020800))))
    sin = half * (1 + z * (-1 / 6 + z * sin))
    cos = 1 / 24 + z * (-1 / 720 + z * (1 / 40320 + z * (-1 / 3628800 + z * (1 / 479001600))))
    cos = 1 + z * (-1 / 2 + z * cos)
    return 1 - 2 * sin * sin, 2 * sin * cos


@compiled
def wrapped(angle: float) -> float:
    """Bring one angle into [-pi, pi), inside compiled code."""
    return angle - 2 * math.pi * np.floor(angle * (0.5 / math.pi) + 0.5)


@compiled
def bearing(x: float, y: float) -> float:
    """Give atan2(y, x) to 2e-5. Unlike the C library's, a loop over this vectorises."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-30)
    z = ratio * ratio
    octant = ratio * (0.999866 + z * (-0.3302995 + z * (0.180141 + z * (-0.085133 + z * 0.0208351))))
    quadrant = octant if abs(x) >= abs(y) else math.pi / 2 - octant
    return math.copysign(quadrant if x >= 0 else math.pi - quadrant, y)


@compiled
def along_arc(
    x: float, y: float, yaw: float, forward: float, left: float, turn: float
) -> tuple[float, float, float]:
    """Give the pose after going some metres `forward` and `left`, while turning evenly by `turn`."""
    cos, sin = cos_sin(yaw + turn / 2)
    chord = 1 - turn * turn / 24
    return x + chord * (forward * cos - left * sin), y + chord * (forward * sin + left * cos), yaw + turn
