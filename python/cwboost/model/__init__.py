"""Fitted models, which hold no training rows."""
