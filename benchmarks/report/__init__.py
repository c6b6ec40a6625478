"""A run's results on the console, in JSON, and in the manual."""
