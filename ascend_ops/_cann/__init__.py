"""CANN's case lists and case folders, behind `ascend-ops golden` and `check`."""
