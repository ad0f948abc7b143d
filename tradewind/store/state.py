"""Saved state: nested dicts whose leaves are numpy arrays or plain values. Never pickle."""

from __future__ import annotations

import io
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from tradewind.errors import StoreError

State = dict[str, Any]

_ARRAY = 1
_OUTLINE = "outline.msgpack"
_dtypes: dict[np.dtype, np.dtype] = {}


def pack(state: State) -> bytes:
    """State as one message."""

    def inline(array: np.ndarray) -> bytes:
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        return buffer.getvalue()

    return _encode(state, inline)


def unpack(message: bytes) -> State:
    return msgspec.msgpack.decode(message, ext_hook=lambda _, data: _read_array(io.BytesIO(data)))


def save(path: Path, state: State) -> None:
    """Replace a file with the state, so that a crash leaves the old file or the new one."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:

                def attach(array: np.ndarray) -> bytes:
                    name = f"{len(archive.filelist)}.npy"
                    with archive.open(name, "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
                    return name.encode()

                archive.writestr(_OUTLINE, _encode(state, attach))
            file.flush()
            os.fsync(file.fileno())
        replace_for_good(draft, path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StoreError(f"cannot write {path}: {error.strerror}") from error


def replace_for_good(draft: Path, path: Path) -> None:
    """A new name outlasts a power cut only once its folder is on disk too."""
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def load(path: Path) -> State:
    """Read what `save` wrote. The archive's checksums reveal any damage."""
    try:
        with zipfile.ZipFile(path) as archive:

            def attached(_: int, name: memoryview) -> np.ndarray:
                with archive.open(bytes(name).decode()) as member:
                    return _read_array(member)

            return msgspec.msgpack.decode(archive.read(_OUTLINE), ext_hook=attached)
    except Exception as error:  # damage surfaces as nearly any error of zipfile, numpy or msgspec
        raise StoreError(f"cannot read {path}: {error}") from error


def _read_array(file: IO[bytes]) -> np.ndarray:
    array = np.lib.format.read_array(file)
    # numba knows a record type by the object's address, and keeps each new one for good.
    return array.view(_dtypes.setdefault(array.dtype, array.dtype))


def _encode(state: State, store_array: Callable[[np.ndarray], bytes]) -> bytes:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return msgspec.msgpack.Ext(_ARRAY, store_array(value))
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"state cannot hold a {type(value).__name__}")

    return msgspec.msgpack.encode(state, enc_hook=convert)
