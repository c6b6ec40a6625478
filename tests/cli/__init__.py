"""The `ascend-ops` command."""
