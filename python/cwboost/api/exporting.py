"""The ways in which a model leaves Python."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cwboost
from cwboost.base.checks import listed
from cwboost.base.typing import Name
from cwboost.data.values import label_of
from cwboost.export.description import Formulas
from cwboost.export.formula import Value
from cwboost.model.fitted import FittedModel

if TYPE_CHECKING:
    import onnx


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"to_{name} needs {error.name}. Install it with: pip install 'cwboost[{name}]'",
            name=error.name,
        ) from error


class Exportable:
    def require_exportable(self) -> None:
        """Raise unless its fitted parts alone give its predictions."""

    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        """What is exported, by the name of each score, class or target."""
        raise NotImplementedError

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

    def to_sql(self, dialect: str, type: str = "response", *, score: Any = None) -> str:
        """One SQL expression that predicts from columns named as the features.

        Parameters
        ----------
        dialect
            `"duckdb"`, `"postgres"` or `"sqlite"`.
        type
            `"response"`, `"link"` or `"class"`, as for `Model.predict`.
        score
            Which class, quantile or target, if there are several.
        """
        with _extra("sql"):
            from cwboost.export.sql import write_sql

        self.require_exportable()
        writer = Formulas()
        found = {label_of(name): value for name, value in self.formulas(writer, type).items()}
        if score is None and len(found) == 1:
            score = next(iter(found))
        if score is None or label_of(score) not in found:
            raise ValueError(f"score must be one of {listed(found)}, not {score!r}.")
        return write_sql(found[label_of(score)], writer.features, dialect)

    def to_onnx(self, type: str = "response") -> onnx.ModelProto:
        """An ONNX model with a 1-D input for each feature, of doubles or of strings for a factor.

        Its output has a value for each row, or a column for each class, quantile or target.
        """
        with _extra("onnx"):
            from cwboost.export.onnx_graph import write_onnx

        self.require_exportable()
        writer = Formulas()
        return write_onnx(list(self.formulas(writer, type).values()), writer.features)


class ExportableModel(Exportable, FittedModel):
    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        return writer.predictions(self.additive, type)

    def to_excel(self, path: str | PathLike[str], base: Mapping[Name, Any] | None = None) -> None:
        """Write `rating_table(base)` as a workbook, with the model's summary and edits."""
        with _extra("excel"):
            from cwboost.export.workbook import workbook
        from cwboost.explaining.rating import rating_table
        from cwboost.storage.files import write_bytes

        model, about = self.additive, self.describe()
        about.pop("Edits", None)
        write_bytes(workbook(rating_table(model, base), about, model.edits), Path(path))


class ExportableEstimator(Exportable):
    """Saving and exporting, for an estimator that states its fitted parts.

    `load` builds the estimator from its parameters, then calls `adopt(**fitted_parts())`. The parts
    are first checked against the annotations of `adopt`, whose argument names belong to the file
    format: one may be added, with a default, but none renamed.
    """

    def require_exportable(self) -> None:
        from sklearn.utils.validation import check_is_fitted

        if getattr(cwboost, name := type(self).__name__, None) is not type(self):
            raise TypeError(
                f"{name} may predict by code of its own, so it can be neither saved nor exported. "
                "Use pickle, or its model_."
            )
        check_is_fitted(self)

    def fitted_parts(self) -> dict[str, Any]:
        """The arguments with which `adopt` makes a fresh estimator this fitted one."""
        return {"model": self.model_, "columns": self.columns_}  # type: ignore[attr-defined]

    def formulas(self, writer: Formulas, type: str) -> dict[Any, Value]:
        model: ExportableModel = self.model_  # type: ignore[attr-defined]
        found = model.formulas(writer, type)
        if type == "class" or not hasattr(self, "classes_"):
            return found
        # A classifier's columns follow its sorted classes, which need not be its model's order.
        labels = self.classes_.tolist()
        if len(found) > 1:
            return {label: found[label] for label in labels}
        if len(labels) == 2 and labels[0] in found:
            return {labels[1]: float(type == "response") - found[labels[0]]}
        return found
