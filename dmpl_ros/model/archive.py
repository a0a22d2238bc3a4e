"""The model file's container: a versioned `.npz` of numeric arrays and one JSON header."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from dmpl_ros.errors import ModelError
from dmpl_ros.geometry import Array

FORMAT = "dmpl_ros model"
VERSION = 2
MAX_BYTES = 256 * 2**20
_MAX_ARRAYS = 256
_LARGEST = 1e15


def check_size(size: int) -> None:
    """Refuse a file, or the sum of its arrays, that is over the limit."""
    if size > MAX_BYTES:
        raise ModelError(
            f"a model may hold {MAX_BYTES >> 20} MiB at most, and this holds {size / 2**20:.0f} MiB"
        )


def pack(header: dict[str, Any], arrays: dict[str, Array]) -> bytes:
    """Give the bytes of a file that holds `header` and `arrays`."""
    text = json.dumps({"format": FORMAT, "version": VERSION} | header, allow_nan=False)
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8)} | arrays
    buffer = BytesIO()
    np.savez(buffer, **members)
    check_size(buffer.tell())
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    """Give the header and the finite, numeric arrays of a file, or raise `ModelError`."""
    check_size(len(content))
    try:
        with ZipFile(BytesIO(content)) as members:
            check_size(sum(each.file_size for each in members.infolist()))
            names = [name.removesuffix(".npy") for name in members.namelist()]
            if "header" not in names or len(names) > _MAX_ARRAYS:
                raise ModelError("this archive is not a dmpl_ros model")
            header = json.loads(
                _array(members, "header").tobytes(), parse_float=_finite, parse_constant=_finite
            )
            _check_version(header)
            return header, {name: _array(members, name) for name in names if name != "header"}
    except ModelError:
        raise
    # zipfile, its decompressors and numpy's header parser each fail in ways of their own.
    except Exception as error:
        raise ModelError(f"the file is damaged, or is not a dmpl_ros model ({error})") from error


def is_model(path: Path) -> bool:
    """Tell whether a file's header says that it is a model, of any version."""
    try:
        with ZipFile(path) as members:
            check_size(members.getinfo("header.npy").file_size)
            return bool(json.loads(_array(members, "header").tobytes())["format"] == FORMAT)
    except Exception:  # As in `unpack`.
        return False


def _check_version(header: dict[str, Any]) -> None:
    if header["format"] != FORMAT or header["version"] < 1:
        raise ModelError("this archive is not a dmpl_ros model")
    if header["version"] > VERSION:
        raise ModelError(
            f"the model has format version {header['version']}, from a newer dmpl_ros; "
            f"this one reads up to version {VERSION}. Upgrade dmpl_ros."
        )


def _finite(text: str) -> float:
    if not abs(number := float(text)) < _LARGEST:
        raise ValueError(f"the header holds {text}")
    return number


def _array(members: ZipFile, name: str) -> Array:
    """Read an array without trusting its stated shape, for which `np.load` would allocate first."""
    with members.open(f"{name}.npy") as stream:
        np.lib.format.read_magic(stream)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} is not numeric")
        values = np.frombuffer(stream.read(members.getinfo(f"{name}.npy").file_size), dtype)
    if not (np.abs(values, dtype=float) < _LARGEST).all():
        raise ValueError(f"{name} is not finite, or absurdly large")
    return values.reshape(shape, order="F" if fortran_order else "C").copy()
