"""Which calls are timed, and the ratio that each must reach."""
