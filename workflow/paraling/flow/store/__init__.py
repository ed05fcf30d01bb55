"""Where each work file is, and its format."""
