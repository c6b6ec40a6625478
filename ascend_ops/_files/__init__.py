"""What the commands need of files: reading .npy, and writing without losing anything."""
