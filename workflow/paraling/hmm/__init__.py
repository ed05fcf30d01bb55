"""The semi-continuous HMM."""
