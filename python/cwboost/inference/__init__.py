"""Intervals and tests, from a joint penalised refit of all the terms that were offered."""
