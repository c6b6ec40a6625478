"""What each operator computes, on every back end, length, layout and dtype."""
