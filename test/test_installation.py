import os
import subprocess
import sys

import pytest

from dmpl_ros import installation
from dmpl_ros.cli.main import main

CAUSE = "module 'coverage.types' has no attribute 'Tracer'"
DMPL = "import sys; from dmpl_ros.cli.main import main; sys.exit(main())"


def run(code, *words, **environment):
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


@pytest.fixture
def broken_numba(tmp_path):
    """A numba that fails as the real one does beside an old coverage."""
    (tmp_path / "numba.py").write_text(f"raise AttributeError({CAUSE!r})")
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])}


def test_an_import_shows_the_real_cause(broken_numba):
    assert CAUSE in run("from dmpl_ros import correct", **broken_numba).stderr.splitlines()[-1]


def test_a_command_names_the_broken_library_and_the_remedy(broken_numba, tmp_path):
    done = run(DMPL, "demo", "-o", tmp_path / "demo", **broken_numba)
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert f"numba cannot be imported (AttributeError: {CAUSE})" in done.stderr
    assert "pip install" in done.stderr


def test_the_doctor_finds_a_broken_library(broken_numba):
    done = run(DMPL, "doctor", **broken_numba)
    assert done.returncode == 1 and done.stdout.startswith("FAULT install  numba cannot be imported")


def test_the_doctor_checks_an_install_without_ros():
    done = run("import sys; sys.modules['rclpy'] = None; " + DMPL, "doctor", "--install")
    assert done.returncode == 0 and "The libraries work" in done.stdout and "ROS was not found" in done.stdout


def test_a_library_that_is_too_old_is_a_fault(tmp_path, monkeypatch):
    for name, more in (("dmpl_ros-1", "Requires-Dist: scipy>=1.11\n"), ("scipy-1.8.0", "")):
        (folder := tmp_path / f"{name}.dist-info").mkdir()
        (folder / "METADATA").write_text("Name: {}\nVersion: {}\n".format(*name.split("-")) + more)
    monkeypatch.syspath_prepend(tmp_path)
    assert (
        installation.library_faults()[0].text == "scipy 1.8.0 is installed, but dmpl_ros needs scipy>=1.11."
    )


def test_after_compiling_a_drive_compiles_nothing(tmp_path):
    assert main(["compile"]) == 0
    forbidden = "from dmpl_ros.compiler import QuickCompiler; QuickCompiler.compile_extra = None; "
    done = run(forbidden + DMPL, "demo", "-o", tmp_path)
    assert done.returncode == 0, done.stderr
