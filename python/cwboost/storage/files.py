"""Writing and reading model files."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path

import msgspec
import numpy as np

from cwboost import __version__
from cwboost.storage import schema, schema_1
from cwboost.storage.arrays import unpacked_bytes
from cwboost.storage.migration import migrate

VERSION = 2
MAX_BYTES = 2**30
MAX_UNPACKED_BYTES = 2**32
MAX_NESTING = 64
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def checksum(record: msgspec.Struct) -> str:
    """Of the values, not the text, so that a file may be indented or have its keys sorted."""
    return hashlib.sha256(msgspec.msgpack.encode(record, order="deterministic")).hexdigest()


def _replace(path: Path, text: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                os.close(os.open(path, os.O_WRONLY))  # renaming would not ask for its permission
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise ValueError(f"{what} {size:,} bytes, and the limit is {limit:,}")


def _encode(content: schema.Content) -> bytes:
    _check_size(unpacked_bytes(content), MAX_UNPACKED_BYTES, "its arrays take")
    # A trip through the schema gives each value the type that it will have when it is read.
    draft = msgspec.json.encode(content, enc_hook=lambda value: value.tolist())  # NumPy's types
    content = msgspec.json.decode(draft, type=schema.Content)
    text = msgspec.json.encode(
        schema.File("cwboost", VERSION, __version__, checksum(content), content)
    )
    _check_size(len(text) + 1, MAX_BYTES, "it takes")
    return text + b"\n"


def write(content: schema.Content, path: Path) -> None:
    try:
        text = _encode(content)
    except (ValueError, msgspec.MsgspecError) as error:
        raise ValueError(f"A file cannot hold this model: {error}.") from None
    write_bytes(text, path)


def write_bytes(text: bytes, path: Path) -> None:
    """A file at `path` stays there until the new one is whole. A pipe or device is written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(text)
    else:
        _replace(path.resolve(), text)


def _nesting(text: bytes) -> int:
    brackets = np.frombuffer(_STRING.sub(b"", text).translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))


def read(path: Path) -> schema.Content:
    """The content of a file of any format, as that of the newest."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        _check_size(size, MAX_BYTES, "it has")
        text = file.read(size)
    if _nesting(text) > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    found: schema.File | schema_1.File
    try:
        version = msgspec.json.decode(text, type=schema.Header).version
        if version == VERSION:
            found = msgspec.json.decode(text, type=schema.File)
        elif version == 1:
            found = msgspec.json.decode(text, type=schema_1.File)
        else:
            raise ValueError(
                f"it has format {version}, but cwboost {__version__} reads formats 1 to {VERSION}. "
                "If the file is newer, upgrade cwboost"
            )
    except msgspec.MsgspecError as error:
        raise ValueError(f"it is damaged, or not a cwboost model ({error})") from None
    if checksum(found.model) != found.checksum:
        raise ValueError("it was edited or damaged after it was saved: the checksum differs")
    content = found.model if isinstance(found, schema.File) else migrate(found.model)
    _check_size(unpacked_bytes(content), MAX_UNPACKED_BYTES, "its arrays take")
    return content
