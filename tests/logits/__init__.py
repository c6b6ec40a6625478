"""The functions of logits other than KL, and the comparison of two models."""
