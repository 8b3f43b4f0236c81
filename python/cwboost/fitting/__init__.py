"""The two solvers, which turn planned terms into a model."""
