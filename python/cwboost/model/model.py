"""The public face of a fitted model: plots, tables and files, each done in its own module."""

from .fitted import FittedModel


class Model(FittedModel):
    """A fitted model without its training rows. It predicts, rewinds, explains, plots and saves."""
