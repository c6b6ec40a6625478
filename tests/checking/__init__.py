"""`ascend_ops.testing` and the commands that check a kernel."""
