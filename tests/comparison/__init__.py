"""`compare_logits` and its report."""
