"""Classifiers and regressors over one vector per clip."""
