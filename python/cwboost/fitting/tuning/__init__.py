"""The self-tuning fit, from sums over rows."""
