"""Threads, signals, settings and memory."""
