"""The public face of a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cwboost.api.model_plots import PlottedModel
from cwboost.base.typing import Data, Name
from cwboost.explaining import edits
from cwboost.explaining.bands import Bandings
from cwboost.model.additive import AdditiveModel
from cwboost.model.history import Snapshot


class Model(PlottedModel):
    """A fitted model without its training rows. It predicts, explains, plots, edits and saves.

    An edit returns a new model, which lists it in `edits` and has no earlier iterations.
    """

    def _with(self, edited: AdditiveModel) -> Model:
        return Model(Snapshot(edited, self.iteration), self.n_jobs)

    def drop(self, names: Name | Sequence[Any]) -> Model:
        """Replace effects by their training means.

        Parameters
        ----------
        names
            A feature, an interaction or a base-learner, or a list of them. A feature takes its
            interactions with it, and its column is no longer needed.
        """
        return self._with(edits.drop(self.additive, names))

    def set_effect(self, name: Name | Sequence[Name], values: Any) -> Model:
        """Set the effects of some levels or bands, on the score's scale, as `effect` gives them.

        Parameters
        ----------
        name
            A factor, a banded number, or an interaction of such.
        values
            A dict by level, by a band's label or by a value in it; for an interaction, by tuples
            of these in the order of `name`. Or a list with an effect for each level or band.
        """
        return self._with(edits.set_effect(self.additive, name, values))

    def rebalance(self, data: Data, y: Any = None, *, sample_weight: Any = None) -> Model:
        """Move the intercept so that the predictions of `data` add up to its targets.

        `y` and `sample_weight` are needed if they are not the model's columns of `data`.
        """
        return self._with(edits.rebalance(self._sample(data, y, sample_weight)))

    def banded(self, bands: Bandings, data: Data, *, sample_weight: Any = None) -> Model:
        """A model of steps, which predicts exactly what its `rating_table` says.

        Parameters
        ----------
        bands
            As for `effect_table`: the most bands, or by feature that number or the cut points.
        data, sample_weight
            Rows, such as the training rows. A band gets the mean effect over its weight or
            exposure, and one without rows the effect at its middle.
        """
        return self._with(edits.banded(self._sample(data, None, sample_weight), bands))
