"""What a fitted model says: its effects, tables and report."""
