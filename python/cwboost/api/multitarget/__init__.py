"""Several targets: models that arrange single-target regressors as links."""
