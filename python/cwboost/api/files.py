"""Saving and loading."""

from cwboost.storage.files import load, save

__all__ = ["load", "save"]
