"""What was measured in a row, and whether that passes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log2
from statistics import geometric_mean, median

OURS = "ascend_ops"
FLOOR = "floor"
ONE_THREAD = "one thread"
NP_ADD = "np.add"
OUR_KL = "our KL"
BASELINE = "baseline"
COMPILERS = ("torch.compile", "Numba")
SPECIALISTS = (*COMPILERS, "NumKong", "oneDNN", "ONNX Runtime")
PEERS = ("NumPy", "PyTorch", "JAX", "Dask", "MKL", *SPECIALISTS)

FLOOR_FROM_SIZE = 250_000
FLOOR_MARGIN = 1.2
# The longest that our call may take, as a multiple of each of these contenders' times. 1.1 allows
# for noise where both may run the same code.
LIMITS = {ONE_THREAD: 1.1, BASELINE: 1.1, NP_ADD: 1.5, OUR_KL: 2.0}


@dataclass
class Result:
    suite: str
    operator: str
    case: str
    dtype: str
    size: int
    target: float
    samples: dict[str, dict[str, list[float]]]
    """Seconds per call, by library and idiom."""
    peak_bytes: dict[str, int] = field(default_factory=dict)
    allowed_bytes: int | None = None
    floor_margin: float = FLOOR_MARGIN

    def _fastest_samples(self, library: str) -> list[float]:
        return min(self.samples[library].values(), key=median)

    def seconds(self, library: str = OURS) -> float:
        return median(self._fastest_samples(library))

    def spread(self, library: str = OURS) -> float:
        """Return the samples' median distance from their median, as a fraction of it."""
        middle = self.seconds(library)
        return median(abs(sample - middle) for sample in self._fastest_samples(library)) / middle

    def multiple_of(self, library: str) -> float | None:
        return self.seconds() / self.seconds(library) if library in self.samples else None

    @property
    def fastest_peer(self) -> str | None:
        return min((peer for peer in PEERS if peer in self.samples), key=self.seconds, default=None)

    @property
    def ratio(self) -> float | None:
        return self.seconds(self.fastest_peer) / self.seconds() if self.fastest_peer else None

    @property
    def verdict(self) -> str:
        """Return "pass", "floor" (under target but near the floor), "short", or "" if no peer."""
        if any((self.multiple_of(name) or 0) > limit for name, limit in LIMITS.items()):
            return "short"
        if self.allowed_bytes is not None and self.peak_bytes[OURS] > self.allowed_bytes:
            return "short"
        if self.ratio is None and self.samples.keys() & {ONE_THREAD, BASELINE, OUR_KL}:
            return "pass"
        if self.ratio is not None and self.ratio >= self.target:
            return "pass"
        floor = self.multiple_of(FLOOR)
        if floor is not None and floor <= self.floor_margin:
            return "floor"
        return "" if self.ratio is None else "short"


def mean_ratio(results: Iterable[Result]) -> float | None:
    ratios = [result.ratio for result in results if result.ratio is not None]
    return geometric_mean(ratios) if ratios else None


def size_name(size: int) -> str:
    """Name a size as a power of two, if it is within 1% of one."""
    power = round(log2(size))
    return f"2^{power}" if abs(size / 2**power - 1) < 0.01 else str(size)


def duration(seconds: float) -> str:
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))
    scale, unit = next((pair for pair in units if seconds >= 0.9995 * pair[0]), (1e-9, "ns"))
    return f"{seconds / scale:.3g} {unit}"
