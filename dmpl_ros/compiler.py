"""Making numba compile sooner, and keep what it compiled on a robot whose disk is read-only or loses power.

This uses private parts of numba, which is why requirements.txt bounds its version.
Other users of numba in the same process are compiled and cached as usual.
"""

import gc
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from llvmlite import binding
from numba.core import caching, codegen, compiler, lowering

from dmpl_ros.progress_bar import Tally

_PYTHON_WRAPPER, _FUNCTION, _ENVIRONMENT = "_ZN7cpython", "_ZN", "NumbaEnv"
_DAMAGED = (EOFError, pickle.UnpicklingError)
_compiling = Tally("Compiling for this computer, which happens only once", "functions")


class _Library(codegen.JITCodeLibrary):
    """The code of one function. A helper, which Python cannot call, gets no machine code of its own.

    numba copies each helper into its callers and optimises it there, so its own would never run. Three
    in four functions are helpers, most of them numba's own, such as `min` and `np.empty`.
    """

    _is_helper = False

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration and not function.name.startswith(_PYTHON_WRAPPER):
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        names = [each.name for each in self._final_module.functions if not each.is_declaration]
        self._is_helper = any(name.startswith(_FUNCTION) for name in names) and not any(
            name.startswith(_PYTHON_WRAPPER) for name in names
        )
        if not self._is_helper:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_helper:
            self._finalized = True
            # numba goes on to store a pointer in each of these variables, so they have to exist.
            variables = self._get_module_for_linking().global_variables
            self._final_module: Any = binding.parse_assembly(
                "\n".join(str(each) for each in variables if _ENVIRONMENT in each.name)
            )
        super()._finalize_final_module()


@contextmanager
def _replaced(owner: type, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class QuickCompiler(compiler.Compiler):
    """numba's pipeline, without the work whose result is never used. numba runs one at a time."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        with (
            _compiling.one_more(),
            _replaced(codegen.JITCPUCodegen, "_library_class", _Library),
            # This wrapper is for passing a function as a value, which no code here does.
            _replaced(lowering.BaseLower, "create_cfunc_wrapper", lambda _: None),
            _without_garbage_collection(),
        ):
            return super().compile_extra(function)


class _InstalledLocator(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        """Accept the folder even if it cannot be written to."""


class _InstalledFiles(caching.CompileResultCacheImpl):
    _locator_classes = [_InstalledLocator]


class _InstalledCache(caching.FunctionCache):
    _impl_class = _InstalledFiles


class CodeCache(caching.NullCache):
    """A function's compiled code on disk. If none can be read or written, it is compiled at each start.

    numba alone uses one folder, which it must be able to write to. This also reads what `dmpl compile`
    left in an install that has since become read-only, unless NUMBA_CACHE_DIR names another place.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _writable(self) -> Any:
        try:
            return caching.FunctionCache(self._function)
        except RuntimeError:  # No folder can be written to.
            return caching.NullCache()

    @cached_property
    def _installed(self) -> Any:
        try:
            return caching.NullCache() if os.getenv("NUMBA_CACHE_DIR") else _InstalledCache(self._function)
        except RuntimeError:  # The function has no source file.
            return caching.NullCache()

    @staticmethod
    def of(compiled: Any) -> "CodeCache":
        """Give the cache of a function that is marked `compiled`."""
        return compiled._cache

    @property
    def cache_path(self) -> str | None:
        """The folder to which new code is written, if there is one."""
        return self._writable.cache_path

    def holds_code(self) -> bool:
        """Say whether this version of the function has been compiled and stored."""
        return bool(self._first(lambda cache: cache.cache_path and cache._cache_file._load_index()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        return self._first(lambda cache: cache.load_overload(signature, context))

    def _first(self, read: Callable[[Any], Any]) -> Any:
        for cache in (self._writable, self._installed):
            with suppress(OSError, *_DAMAGED):
                if found := read(cache):
                    return found
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            try:
                self._writable.save_overload(signature, result)
            except _DAMAGED:
                self._writable.flush()
                self._writable.save_overload(signature, result)
