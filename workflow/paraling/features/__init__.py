"""From audio to frames, and from frames to one vector per clip."""
