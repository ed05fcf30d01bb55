"""The error that users are meant to read."""


class ParalingError(ValueError):
    """Bad input. The message names the file, row or key, and what is allowed."""
