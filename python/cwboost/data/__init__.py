"""From users' frames to the typed columns that the engine reads."""
