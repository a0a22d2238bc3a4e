import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.recordings import assert_is_drive, problems, read

from dmpl_ros.errors import RecordingError
from testbed.scripted_bags import Drive

DRIVE = Drive()


def rows(scale=(1, 1, 1, 1), end=""):
    table = (np.array([t, *DRIVE.pose(t)]) * scale for t in DRIVE.times(10))
    return "".join(",".join(f"{number:.4f}" for number in row) + f"{end}\n" for row in table)


CLEAN = "t,x,y,yaw\n" + rows()
LINES = CLEAN.splitlines(keepends=True)
AS_SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs, mark and CRLF": "\ufeff" + CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "capitals and spaces": CLEAN.upper().replace(",", " , "),
    "other order": "".join(",".join(line.strip().split(",")[::-1]) + "\n" for line in LINES),
    "title and empty rows": 'Run 3, "Monday\n\n' + CLEAN.replace("\n", "\n,,,\n\n"),
    "header repeated": "".join([*LINES[:50], LINES[0], *LINES[50:]]),
    "newest first": "".join([LINES[0], *LINES[:0:-1]]),
    "units": "Time (ms),x [cm],y_mm,theta (deg)\n" + rows((1000, 100, 1000, 180 / np.pi)),
    "row of units": LINES[0] + "[s],cm,-,deg\n" + rows((1, 100, 1, 180 / np.pi)),
    "unmarked degrees": LINES[0] + rows((1, 1, 1, 180 / np.pi)),
    "missing values": "".join([*LINES[:50], "4.85,,NaN,#N/A\n", *LINES[50:]]),
}


@pytest.fixture
def reading_of(tmp_path):
    def saved(text, **options):
        (tmp_path / "drive.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read(tmp_path / "drive.csv", **options)

    return saved


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_same_drive(reading_of, name):
    assert_is_drive(reading_of(AS_SAVED[name]), DRIVE, 1e-3)


def test_episodes_are_told_apart_and_commands_checked(reading_of):
    reading = reading_of("t,x,y,yaw,v,w,episode\n" + rows(end=",0.41,0,a") + rows(end=",0.41,0,b"))
    assert len(reading.demonstrations) == 2
    assert reading.demonstrations[1].action[[25, 65]] == pytest.approx(
        np.array([[0.4, 0], [0.3, 0.5]]), abs=2e-3
    )
    assert "does not match v,w" in problems(reading)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,x,y\n0,0,0\n", "no column yaw"),
        ("t,x,y,yaw\n", "no rows"),
        ("t,x,x,y,yaw\n", "two columns named x"),
        (CLEAN.replace("5.0000", "five"), "line 52: t is 'five'"),
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (LINES[0] + '0.5,"1,200",0,0', "thousands separator"),
        (LINES[0] + rows((1e9, 1, 1, 1)), "t must be in seconds"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (LINES[0] + "".join(f"{2 * n},{n},0,0\n" for n in range(45_000)), "limit of 24 hours"),
    ],
    ids=range(9),
)
def test_what_cannot_be_read_is_refused_with_the_cause(reading_of, text, cause):
    with pytest.raises(RecordingError, match=rf"drive\.csv: .*{cause}"):
        reading_of(text)


@settings(max_examples=150)
@given(
    edits=st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)),
            st.integers(0, 400),
            st.sampled_from(["", "\n", '"', ",", "\0", "1e300", "-", "inf", "99999999", "e-300"])
            | st.text(max_size=5),
        ),
        max_size=8,
    )
)
def test_damage_gives_a_drive_or_a_refusal(tmp_path_factory, edits):
    text, path = CLEAN, tmp_path_factory.getbasetemp() / "damaged.csv"
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    path.write_bytes(text.encode())
    try:
        assert read(path).demonstrations
    except RecordingError as error:
        assert str(path) in str(error)
