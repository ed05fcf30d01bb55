"""The config model. Light to import."""
