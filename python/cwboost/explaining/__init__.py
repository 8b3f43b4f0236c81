"""What a fitted model says, as tables, and edits to it."""
