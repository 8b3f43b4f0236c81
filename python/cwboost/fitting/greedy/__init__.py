"""The greedy path, one small step at a time."""
