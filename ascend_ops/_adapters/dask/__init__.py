"""Dask: `graph.py` builds the graph that runs a call block by block, and `checks.py` checks it."""
