"""Scores, statistics, comparisons, and what is learnt on devel."""
