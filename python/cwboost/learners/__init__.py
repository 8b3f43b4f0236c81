"""The base-learners."""
