"""The ways in which a model leaves Python."""

from __future__ import annotations

from os import PathLike
from typing import Any

from cwboost.model.fitted import FittedModel


class Savable:
    def save(self, path: str | PathLike[str], history: bool = True) -> None:
        """Write a JSON file, with no training rows and no code, that `cwboost.load` reads back.

        Parameters
        ----------
        path
            Whatever was there stays until the new file is whole.
        history
            False leaves out the earlier iterations, so the size does not depend on their number.
        """
        from cwboost.api.files import save

        save(self, path, history)


class ExportableModel(Savable, FittedModel):
    pass


class ExportableEstimator(Savable):
    """Saving and exporting, for an estimator that states its fitted parts.

    `load` builds the estimator from its parameters, then calls `adopt(**fitted_parts())`. The parts
    are first checked against the annotations of `adopt`, whose argument names belong to the file
    format: one may be added, with a default, but none renamed.
    """

    def fitted_parts(self) -> dict[str, Any]:
        """The arguments with which `adopt` makes a fresh estimator this fitted one."""
        return {"model": self.model_, "columns": self.columns_}  # type: ignore[attr-defined]
