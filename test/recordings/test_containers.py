import hashlib
import re
import shutil
import sqlite3
import struct

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from support.recordings import assert_is_drive, problems, read

from dmpl_ros.errors import RecordingError
from dmpl_ros.recordings.containers import mcap
from testbed.scripted_bags import EPOCH, Drive, Entry, write_bag

DRIVE = Drive()
FORMATS = [
    ("sqlite3", ""),
    ("sqlite3", "file"),
    ("sqlite3", "message"),
    ("mcap", ""),
    ("mcap", "file"),
    ("mcap", "message"),
    ("mcap", "storage"),
    ("ros1", ""),
    ("ros1", "bz2"),
    ("ros1", "lz4"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The one drive in every format, as the file that holds its messages."""
    found = {}
    for storage, compression in FORMATS:
        path = tmp_path_factory.mktemp("bag") / ("drive.bag" if storage == "ros1" else "drive")
        unknown = [Entry(EPOCH, "/battery", "std_msgs/msg/Float32", {})]
        topics = DRIVE.mount(), DRIVE.odometry(), DRIVE.commands(), DRIVE.scans(beams=1200), unknown
        write_bag(path, *topics, storage=storage, compression=compression)
        found[storage, compression] = path if path.is_file() else next(path.glob("drive.*"))
    return found


def fingerprint(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", FORMATS, ids="-".join)
def test_every_format_gives_the_drive_as_a_folder_or_a_bare_file(files, kind):
    before = fingerprint(files[kind].parent)
    for path in (files[kind], files[kind].parent):
        reading = read(path, with_points=True)
        assert_is_drive(reading, DRIVE)
        assert not reading.problems
    assert fingerprint(files[kind].parent) == before


@pytest.mark.parametrize("kind", FORMATS, ids="-".join)
def test_a_cut_off_file_gives_its_start_and_says_so(files, kind, tmp_path):
    content = files[kind].read_bytes()
    cut = tmp_path / files[kind].name
    cut.write_bytes(content[: int(0.7 * len(content))])
    reading = read(cut, with_points=True)
    (found,) = reading.demonstrations
    assert 5 < found.duration < DRIVE.duration
    assert found.pose[:, :2] == pytest.approx(DRIVE.pose(found.time)[:, :2], abs=1e-3)
    assert "cut off" in problems(reading)


def test_a_database_cut_before_the_top_of_its_tree_is_read_page_by_page(tmp_path):
    drive = Drive([(160.0, 0.3, 0.1)])
    file = next(write_bag(tmp_path / "long", drive.odometry()).glob("*.db3"))
    file.write_bytes(file.read_bytes()[:1_000_000])
    with pytest.raises(sqlite3.DatabaseError):
        sqlite3.connect(file).executescript("PRAGMA writable_schema = ON; SELECT data FROM messages LIMIT 1")
    assert read(file).demonstrations[0].duration > 50


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_the_log_of_a_killed_writer_is_settled_without_touching_the_bag(files, tmp_path, journal):
    live, left = tmp_path / "live", tmp_path / "left"
    shutil.copytree(files["sqlite3", ""].parent, live)
    database = sqlite3.connect(live / "drive.db3", isolation_level=None)
    database.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA cache_size = 1;")
    if journal == "WAL":  # Committed, but only in the log.
        database.executescript("ALTER TABLE messages RENAME TO old; PRAGMA wal_checkpoint(TRUNCATE);")
        database.execute("ALTER TABLE old RENAME TO messages")
    else:  # In the database, but never committed.
        database.executescript("BEGIN; UPDATE messages SET data = zeroblob(length(data));")
    shutil.copytree(live, left)
    database.close()
    before = fingerprint(left)
    assert_is_drive(read(left), DRIVE)
    assert fingerprint(left) == before


def split_bag(tmp_path):
    folder, poses = tmp_path / "split", list(DRIVE.odometry())
    folder.mkdir()
    for part in range(12):
        piece = write_bag(tmp_path / f"piece{part}", poses[21 * part : 21 * part + 21])
        next(piece.glob("*.db3")).rename(folder / f"run_{part}.db3")
    return folder


def test_the_parts_of_a_split_bag_are_joined_in_numeric_order(tmp_path):
    assert_is_drive(read(split_bag(tmp_path)), DRIVE)


def test_a_missing_part_is_reported(tmp_path):
    folder = split_bag(tmp_path)
    names = ", ".join(path.name for path in folder.iterdir())
    (folder / "metadata.yaml").write_text(f"rosbag2_bagfile_information:\n  relative_file_paths: [{names}]")
    (folder / "run_11.db3").unlink()
    assert "only 11 of the 12 files" in problems(read(folder))


def test_a_folder_gives_each_bag_once_and_reports_the_useless(files, tmp_path):
    for name in ("a", "deeper/b", "discarded/c", ".hidden"):
        shutil.copytree(files["mcap", ""].parent, tmp_path / name)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "empty.db3").touch()
    reading = read(tmp_path, tmp_path / "a")
    assert [each.source for each in reading.demonstrations] == [f"{tmp_path}/a", f"{tmp_path}/deeper/b"]
    assert "empty.db3 is empty; left out" in problems(reading)


def test_marks_that_mean_something_in_a_uri_do_not_in_a_path(files, tmp_path):
    assert_is_drive(read(shutil.copy(files["sqlite3", ""], tmp_path / "run #1?%41.db3")), DRIVE)


def test_a_chunk_that_claims_a_terabyte_is_refused_unopened(tmp_path):
    chunk = struct.pack("<16xQII4sQ", 2**40, 0, 4, b"zstd", 100) + zstandard.compress(bytes(2**20)).ljust(100)
    (tmp_path / "bomb.mcap").write_bytes(mcap.MAGIC + struct.pack("<BQ", 6, len(chunk)) + chunk)
    with pytest.raises(RecordingError, match=r"bomb\.mcap: over the limit"):
        read(tmp_path / "bomb.mcap")


def test_a_bag_that_lists_too_many_messages_is_refused_unread(tmp_path):
    write_bag(tmp_path / "bag", DRIVE.odometry())
    metadata = tmp_path / "bag" / "metadata.yaml"
    metadata.write_text(re.sub(r"message_count: \d+", "message_count: 20000001", metadata.read_text()))
    with pytest.raises(RecordingError, match="over the limit of 20,000,000 messages"):
        read(tmp_path / "bag")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.mcap", b"hello" * 50, "not a bag"),
        ("x.db3.zstd", zstandard.compress(bytes(2**24)), "is empty"),
        ("x.png", b"\x89PNG\0\0\xff", "neither a bag nor"),
        ("absent", None, "no such file"),
    ],
    ids=["text", "zeros", "image", "absent"],
)
def test_what_is_no_recording_is_refused_by_name(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(RecordingError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


@settings(max_examples=150)
@given(kind=st.sampled_from(FORMATS), random=st.randoms(use_true_random=True), hits=st.integers(0, 300))
def test_damage_gives_a_drive_or_a_refusal(files, tmp_path_factory, kind, random, hits):
    content = bytearray(files[kind].read_bytes())
    reach = random.choice([200, 20_000, len(content)])
    for _ in range(hits):
        start, length = random.randrange(min(reach, len(content))), random.choice([1, 1, 1, 8, 64])
        content[start : start + length] = random.choice(
            [random.randbytes(length), b"\xff" * length, bytes(length)]
        )
    path = tmp_path_factory.getbasetemp() / f"damaged-{files[kind].name}"
    path.write_bytes(content[: random.choice([None, random.randrange(len(content))])])
    try:
        assert read(path, with_points=random.random() < 0.3).demonstrations
    except RecordingError as error:
        assert str(path) in str(error)
