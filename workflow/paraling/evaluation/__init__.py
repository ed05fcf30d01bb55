"""Metrics, statistics, and what is learnt on devel."""
