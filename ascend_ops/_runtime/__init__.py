"""Process-wide settings: threads, CPUs, threadpoolctl and the environment."""
