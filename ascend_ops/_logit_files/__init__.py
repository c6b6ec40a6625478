"""Files of logits, behind `ascend-ops compare`. A new format goes in `formats.FORMATS`."""
