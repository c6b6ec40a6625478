"""Other array libraries. A test is skipped where its library is not installed."""
