"""Tests written in C, which CI builds, and the check of the extension's machine code."""
