"""Recipes that chain the estimators, and saved models."""
