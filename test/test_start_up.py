import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import dmpl_ros
from dmpl_ros.compiled import inlined
from dmpl_ros.compiler import QuickCompiler

CALL = "from dmpl_ros.compiled import wrapped as f; print(f(1.0), sum(f.stats.cache_hits.values()))"
COMPILED, LOADED = "1.0 0\n", "1.0 1\n"
# Permissions do not stop root, so this refuses writing as a read-only disk does.
READ_ONLY = """
import os, sys
def refuse(event, values):
    if event == "open" and values[2] & (os.O_WRONLY | os.O_RDWR) or event == "os.mkdir":
        raise OSError(30, "Read-only file system")
sys.addaudithook(refuse)
"""


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "dmpl_ros").mkdir()
    for name in ("__init__.py", "compiled.py", "compiler.py", "progress_bar.py"):
        shutil.copy(Path(dmpl_ros.__file__).with_name(name), folder)
    return folder


def run(package, code):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(package.parent / "cache")
    command = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True)


def test_compiled_code_is_cached_even_if_the_install_cannot_be_written_to(package):
    (package / "__pycache__").touch()  # A file in the way stops root too.
    assert [run(package, CALL) for _ in range(2)] == [COMPILED, LOADED]
    assert list((package.parent / "cache").rglob("*.nbc"))


def test_a_read_only_disk_works_and_uses_what_was_compiled_at_install_time(package):
    outputs = [run(package, code) for code in (READ_ONLY + CALL, CALL, READ_ONLY + CALL)]
    assert outputs == [COMPILED, COMPILED, LOADED]


def test_files_that_a_power_cut_left_empty_are_compiled_and_stored_again(package):
    run(package, CALL)
    for stored in package.glob("__pycache__/*.nb?"):
        stored.write_bytes(b"")
    assert [run(package, CALL) for _ in range(2)] == [COMPILED, LOADED]


def test_an_upgrade_of_a_helper_reaches_its_callers_in_unchanged_files(package):
    header = "from dmpl_ros.compiled import compiled\n"
    (package / "caller.py").write_text(
        f"{header}from dmpl_ros.helper import limit\n@compiled\ndef speed(): return limit()"
    )
    for limit in (2, 1):
        (package / "helper.py").write_text(f"{header}@compiled\ndef limit(): return {limit}")
        assert int(run(package, "from dmpl_ros.caller import speed; print(speed())")) == limit


def test_a_users_own_numba_code_can_share_helpers_with_ours():
    double = inlined(lambda x: 2 * x)

    def job(values):
        return double(np.cumprod(values)[-1])

    values = np.array([2, 3], np.int16)
    assert numba.njit(pipeline_class=QuickCompiler)(job)(values) == 12
    assert numba.njit(job)(values) == 12
    assert numba.njit(lambda function: function(1))(numba.cfunc("int64(int64)")(lambda x: x + 1)) == 2
    assert gc.isenabled()
