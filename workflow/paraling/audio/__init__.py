"""Reading, measuring and changing audio."""
