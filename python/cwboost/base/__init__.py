"""Argument checks, threads and types, which every layer uses."""
