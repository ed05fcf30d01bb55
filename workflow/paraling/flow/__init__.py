"""The plan of jobs and paths, their fingerprints, and how they are dispatched."""
