"""The self-tuning scikit-learn estimators."""
