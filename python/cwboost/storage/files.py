"""Writing and reading model files."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cwboost import __version__
from cwboost.model.fitted import FittedModel
from cwboost.storage import schema
from cwboost.storage.models import describe_model, restore_model

VERSION = 1
MAX_BYTES = 2**30
MAX_NESTING = 32
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def checksum(record: schema.Record) -> str:
    """Of the values, not the text, so that a file may be indented or have its keys sorted."""
    return hashlib.sha256(msgspec.msgpack.encode(record, order="deterministic")).hexdigest()


def _replace(path: Path, text: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _describe(model: Any) -> schema.Model | schema.Linked:
    if isinstance(model, FittedModel):
        return describe_model(model)
    from cwboost.api.multitarget.state import (
        to_state,  # it imports scikit-learn, which takes a second
    )

    about, links = to_state(model)
    return schema.Linked(about, [describe_model(link) for link in links])


def _restore(record: schema.Model | schema.Linked) -> Any:
    if isinstance(record, schema.Model):
        return restore_model(record)
    from cwboost.api.multitarget.state import from_state

    links = [restore_model(link) for link in record.links]
    try:
        return from_state(record.about, links)
    except (KeyError, TypeError) as error:
        raise ValueError(f"its links are described wrongly ({error})") from None


def _encode(record: schema.Model | schema.Linked) -> bytes:
    # A trip through the schema gives each value the type that it will have when it is read.
    draft = msgspec.json.encode(record, enc_hook=lambda value: value.tolist())  # NumPy's types
    try:
        record = msgspec.json.decode(draft, type=type(record))
    except msgspec.ValidationError as error:
        raise ValueError(f"This model has a value that a file cannot hold ({error}).") from None
    return msgspec.json.encode(
        schema.File("cwboost", VERSION, __version__, checksum(record), record)
    )


def save(model: Any, path: str | os.PathLike[str], history: bool = True) -> None:
    """Write a model. Whatever was at `path` stays there until the new file is whole."""
    text = _encode(_describe(model)) + b"\n"
    if len(text) > MAX_BYTES:
        raise ValueError(f"The model takes {len(text):,} bytes; a file's limit is {MAX_BYTES:,}.")
    _replace(Path(path).resolve(), text)


def _nesting(text: bytes) -> int:
    brackets = np.frombuffer(_STRING.sub(b"", text).translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(2 * opens.view(np.int8) - 1, dtype=np.int32).max(initial=0))


def _decode(path: Path) -> schema.Model | schema.Linked:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_BYTES:
            raise ValueError(f"it has {size:,} bytes, and the limit is {MAX_BYTES:,}")
        text = file.read(size)
    if _nesting(text) > MAX_NESTING:
        raise ValueError(f"it is nested deeper than the limit of {MAX_NESTING}")
    try:
        version = msgspec.json.decode(text, type=schema.Header).version
        if version != VERSION:
            raise ValueError(
                f"it has format {version}, but cwboost {__version__} reads format {VERSION}. "
                "If the file is newer, upgrade cwboost"
            )
        content = msgspec.json.decode(text, type=schema.File)
    except msgspec.MsgspecError as error:
        raise ValueError(f"it is damaged, or not a cwboost model ({error})") from None
    if checksum(content.model) != content.checksum:
        raise ValueError("it was edited or damaged after it was saved: the checksum differs")
    return content.model


def load(path: str | os.PathLike[str]) -> Any:
    """Read a file that a model's `save` wrote. No code in it is run.

    Returns
    -------
    Model or a multi-target model
        It predicts, rewinds, explains and plots, but cannot train on.

    Examples
    --------
    >>> import pandas as pd
    >>> from cwboost import boost_linear
    >>> data = pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 3, 5, 7]})
    >>> boost_linear(data, target="y", learning_rate=0.5).save("line.json")
    >>> load("line.json").predict(pd.DataFrame({"x": [10]})).round(3)
    array([21.])
    """
    try:
        return _restore(_decode(Path(path)))
    except ValueError as error:
        reason = str(error).removesuffix(".")
        raise ValueError(f"Cannot load {os.fspath(path)}: {reason}.") from None
