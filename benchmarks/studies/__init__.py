"""Measurements that are no row of a suite. Each module is a command."""
