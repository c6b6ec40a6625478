"""Names for CANN's integer attributes."""

from enum import IntEnum


class Reduction(IntEnum):
    """How `kl_div` and `kl_div_with_logits` combine their terms."""

    NONE = 0
    MEAN = 1
    SUM = 2
    BATCHMEAN = 3


class EltwiseMode(IntEnum):
    """How `eltwise` combines its inputs."""

    PRODUCT = 0
    SUM = 1
    MAX = 2
