"""Kernels for the checker to judge, written in NumPy after the habits of real libraries."""
