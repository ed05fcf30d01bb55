"""Recordings, labels and folds."""
