"""Each layout of a corpus, read into one kind of table."""
