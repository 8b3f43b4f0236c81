"""The ways in which a model leaves Python."""

from __future__ import annotations

from os import PathLike

from cwboost.model.fitted import FittedModel


class ExportableModel(FittedModel):
    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, with no training rows and no code, for `cwboost.load`."""
        from cwboost.api.files import save

        save(self, path)
