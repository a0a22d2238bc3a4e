import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.driving import line

from dmpl_ros import load_model
from dmpl_ros.cli.main import COMMANDS, main


def write_csv(path, drive):
    np.savetxt(
        path, np.column_stack([drive.time, drive.pose]), delimiter=",", header="t,x,y,yaw", comments=""
    )
    return str(path)


def test_fit_takes_several_files_and_corrects(tmp_path, capsys):
    files = [write_csv(tmp_path / "a.csv", line(4)), write_csv(tmp_path / "b.csv", line(4, origin=(2, 0)))]
    assert main(["fit", *files, "-o", str(tmp_path / "m.npz")]) == 0
    assert "2 episode(s)" in capsys.readouterr().out
    assert load_model(tmp_path / "m.npz").features.spine.length == pytest.approx(6, abs=0.15)
    assert main(["fit", files[1], "--correct", str(tmp_path / "m.npz"), "-o", str(tmp_path / "n.npz")]) == 0
    assert load_model(tmp_path / "n.npz").describe()["corrections"] == 1


def test_a_refusal_names_the_file_and_writes_nothing(tmp_path, capsys):
    assert main(["fit", str(tmp_path / "gone"), "-o", str(tmp_path / "m.npz")]) == 2
    assert "gone" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_recording_is_never_overwritten_by_a_model(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", line())
    before = (tmp_path / "a.csv").read_bytes()
    assert main(["fit", path, "-o", path]) == 2
    assert "not overwritten" in capsys.readouterr().err
    assert (tmp_path / "a.csv").read_bytes() == before


def test_only_a_model_is_overwritten_and_no_other_archive(tmp_path):
    path, other, model = write_csv(tmp_path / "a.csv", line()), tmp_path / "data.npz", str(tmp_path / "m.npz")
    np.savez(other, header=np.arange(3))
    assert main(["fit", path, "-o", str(other)]) == 2 and np.load(other)["header"].tolist() == [0, 1, 2]
    assert [main(["fit", path, "-o", model]) for _ in range(2)] == [0, 0]


def test_the_demo_repeats_its_route_and_leaves_its_files(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    assert "finished" in capsys.readouterr().out
    assert {each.name for each in tmp_path.iterdir()} == {"route.npz", "demo.png", "report.html"}


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from dmpl_ros.cli.main import command_parser\n"
        f"for name in {list(COMMANDS)}: command_parser(name).format_help()\n"
        "print(sorted({'numpy', 'numba', 'scipy', 'matplotlib', 'rosbags', 'rclpy'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_the_lidar_demo_crosses_and_animates(tmp_path):
    assert main(["demo", "--lidar", "-o", str(tmp_path)]) == 0
    with Image.open(tmp_path / "demo.gif") as animation:
        assert animation.n_frames > 50
