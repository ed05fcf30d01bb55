"""Tell from speech how someone sounds or is."""
