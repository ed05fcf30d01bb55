"""Cluster-based frame pruning."""
