"""The addresses of users' C functions."""

import ctypes
import re
from typing import Any

from scipy import LowLevelCallable

from cwboost import _core

_CFunction: Any = ctypes._CFuncPtr  # type: ignore[attr-defined]  # noqa: SLF001


def address_of(role: str, function: Any, signature: str) -> int:
    """Where a ctypes function, numba cfunc or `LowLevelCallable` of that signature lies."""
    function = getattr(function, "ctypes", function)
    if isinstance(function, _CFunction) and function.argtypes is None:
        # As it comes from a shared library, with no types to check.
        return ctypes.cast(function, ctypes.c_void_p).value or 0
    if not isinstance(function, _CFunction | LowLevelCallable):
        raise TypeError(
            f"{role} must be a ctypes function, a numba cfunc or a scipy.LowLevelCallable, "
            f"not {function!r}."
        )
    wrapped: Any = LowLevelCallable(function)
    if _plain(wrapped.signature) != _plain(signature) or wrapped.user_data is not None:
        raise TypeError(
            f"{role} must be {signature}, without user data, but it is {wrapped.signature}."
        )
    return _core.capsule_address(tuple.__getitem__(wrapped, 0))


def _plain(signature: str) -> str:
    return re.sub(r"(long)+", "int64_t", re.sub(r"const|\s", "", signature))
