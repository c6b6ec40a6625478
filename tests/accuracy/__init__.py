"""Evidence for the error bounds: quick tests, and the sweeps of `make accuracy`."""
