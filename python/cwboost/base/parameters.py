"""scikit-learn's nested parameters, for arguments that are frozen objects or dicts."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, clone

from cwboost.base.checks import unknown


def _key_name(key: object) -> str:
    return ":".join(map(str, key)) if isinstance(key, tuple) else str(key)


def _parts(value: Any) -> dict[str, Any]:
    if isinstance(value, type):
        return {}
    if hasattr(value, "get_params"):
        return dict(value.get_params(deep=False))
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return {_key_name(k): v for k, v in value.items()} if isinstance(value, Mapping) else {}


def _nested(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    for name, part in _parts(value).items():
        yield f"{path}__{name}", part
        yield from _nested(f"{path}__{name}", part)


def _below(name: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    return {k.removeprefix(f"{name}__"): v for k, v in changes.items() if k.startswith(f"{name}__")}


def _changed(path: str, value: Any, changes: Mapping[str, Any]) -> Any:
    """A copy of `value` with the changes, which are checked as by its constructor."""
    if hasattr(value, "get_params"):
        return clone(value).set_params(**changes)
    if not (parts := _parts(value)):
        raise ValueError(f"{path} is {value!r}, which has no parameters to set. Pass an object.")
    new = {name: part for name, part in changes.items() if name in parts}
    left = {key: part for key, part in changes.items() if key not in parts}
    for name in sorted(parts, key=len, reverse=True):  # a column's name may hold "__"
        if below := _below(name, left):
            new[name] = _changed(f"{path}__{name}", new.get(name, parts[name]), below)
            left = {key: part for key, part in left.items() if not key.startswith(f"{name}__")}
    for key in left:
        raise unknown(f"parameter of {path}", key, parts)
    if isinstance(value, Mapping):
        return {key: new.get(_key_name(key), part) for key, part in value.items()}
    return dataclasses.replace(value, **new)


class NestedParameters(BaseEstimator):  # type: ignore[misc]
    """An estimator in which searches reach `loss__power`, `learner__df` or `terms__age__df`.

    Setting one replaces the loss, learner or dict, as the caller and fitted models may share it.
    """

    def _plain_arguments(self) -> dict[str, Any]:
        """Those into which scikit-learn itself does not reach."""
        return {k: v for k, v in _parts(self).items() if not hasattr(v, "get_params")}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; if `deep`, also those of losses, learners and estimators among them."""
        parameters: dict[str, Any] = super().get_params(deep)
        for name, value in self._plain_arguments().items() if deep else ():
            parameters.update(_nested(name, value))
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, by the names that `get_params` gives."""
        super().set_params(**{k: v for k, v in parameters.items() if "__" not in k})
        plain = self._plain_arguments()
        for name, value in plain.items():
            if changes := _below(name, parameters):
                setattr(self, name, _changed(name, value, changes))
        inner = {k: v for k, v in parameters.items() if "__" in k}
        super().set_params(**{k: v for k, v in inner.items() if k.partition("__")[0] not in plain})
        return self
