"""The examples in the docstrings, the manual and the notebook."""
