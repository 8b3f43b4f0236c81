"""Refits of a model under other weights, and what they tell about it."""
