"""The plan of jobs, their keys and files, and the workers that run them."""
