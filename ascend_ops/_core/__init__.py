"""The operators as Python sees them: their registry, their descriptions, and calls of them."""
