"""How Python's arguments reach the core, and how results and errors come back."""
