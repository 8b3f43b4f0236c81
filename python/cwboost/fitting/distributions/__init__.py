"""Fitting all the parameters of a distribution."""
