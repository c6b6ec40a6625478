"""`python -m ascend_ops` is the `ascend-ops` command."""

from _ascend_ops_launcher import launch

if __name__ == "__main__":
    launch()
