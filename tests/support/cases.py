"""A call written down with stand-ins for its arrays, so that a test can choose what they are."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import ascend_ops as ao

SHAPE = (6, 5)
_TOP_K = 2


def _whole(shape, axis):
    return shape


def _rows(shape, axis):
    return tuple(np.delete(shape, axis).tolist())


def _entries(shape, axis):
    return tuple(min(n, _TOP_K) if i == axis % len(shape) else n for i, n in enumerate(shape))


@dataclasses.dataclass(frozen=True, eq=False)
class Input:
    """Stands for an array. `draw` and `shape` are given the data's shape and its class axis."""

    draw: Callable  # (generator, its own shape, the data's shape, axis) to values
    shape: Callable = _whole
    is_learned: bool = False
    dtype: Callable = lambda floats: floats  # its own dtype, from that of the data

    def fixed(self):
        return dataclasses.replace(self, is_learned=False)


def _floats(low, high, shape=_whole):
    return Input(lambda rng, size, *_: rng.uniform(low, high, size), shape, is_learned=True)


def _selector(draw, shape, dtype):
    return Input(draw, shape, dtype=lambda _: dtype)


def _consecutive_classes(rng, size, shape, axis):
    first = rng.integers(shape[axis], size=_rows(shape, axis))
    return np.moveaxis(first[..., None] + np.arange(size[axis]), -1, axis) % shape[axis]


def _mostly_true(rng, size, *_):
    """The first is true, so that a mean has something to divide by."""
    mask = np.asarray(rng.random(size) < 0.7)
    mask.reshape(-1)[:1] = True
    return mask


X, Y = _floats(-3, 3), _floats(-3, 3)
P = _floats(0.01, 0.99)
LOG_P, LOG_Q = _floats(-3, -0.1), _floats(-3, -0.1)
ROW = _floats(0.05, 0.95, lambda shape, axis: shape[-1:])
NUMBER = _floats(0.2, 0.8, lambda shape, axis: ())
TWO_WEIGHTS = _floats(-2, 2, lambda shape, axis: (2,))
TOP_LOG_P = _floats(-3, -1, _entries)
TOP_CLASSES = _selector(_consecutive_classes, _entries, np.int32)
LABELS = _selector(lambda rng, size, shape, axis: rng.integers(0, shape[axis], size), _rows, "i4")
INDICES = _selector(lambda rng, size, *_: rng.integers(0, 3, size), _whole, np.int32)
MASK, ROW_MASK = _selector(_mostly_true, _whole, bool), _selector(_mostly_true, _rows, bool)
# With these, a sweep over the float dtypes covers every width of index too.
INDICES_AS_WIDE = dataclasses.replace(
    INDICES, dtype=lambda floats: "u1" if floats.name == "bfloat16" else f"i{floats.itemsize}"
)


class _Slot(NamedTuple):
    place: int


def _replace(value, kind, replacement):
    if isinstance(value, kind):
        return replacement(value)
    if isinstance(value, list):
        return [_replace(item, kind, replacement) for item in value]
    if isinstance(value, tuple):
        return tuple([_replace(item, kind, replacement) for item in value])
    return value


class Case:
    """`case(*arrays, **options)` makes the call, with an array for each distinct `Input`."""

    def __init__(self, function, arguments):
        places = {}

        def slot_of(each):
            return _Slot(places.setdefault(each, len(places)))

        self.function = function
        self.arguments = {name: _replace(each, Input, slot_of) for name, each in arguments.items()}
        self.inputs = [*places]
        self.learned = tuple(place for each, place in places.items() if each.is_learned)
        self.axis = arguments.get("axis", -1)

    def arrays(self, dtype=np.float32, shape=SHAPE, seed=0):
        rng = np.random.default_rng(seed)
        return [self._draw(each, rng, np.dtype(dtype), shape) for each in self.inputs]

    def _draw(self, each, rng, dtype, shape):
        values = each.draw(rng, each.shape(shape, self.axis), shape, self.axis)
        return np.asarray(values).astype(each.dtype(dtype), order="C")

    def around(self, *data):
        """Give the arrays for a call whose float inputs are taken from `data`, in turn."""
        shape, spare, arrays = np.shape(data[0]), iter(data), []
        for each in self.inputs:
            if not each.is_learned:
                arrays.append(self._draw(each, np.random.default_rng(0), None, shape))
            elif each.shape is _whole:
                arrays.append(next(spare))
            else:
                arrays.append(next(spare)[tuple(map(slice, each.shape(shape, self.axis)))])
        return arrays

    def of(self, *data, **options):
        return self(*self.around(*data), **options)

    def bind(self, *arrays, **options):
        """Give the first argument, which may be positional only, and the others by name."""
        named = {
            name: _replace(value, _Slot, lambda slot: arrays[slot.place])
            for name, value in self.arguments.items()
        }
        named.update(options)
        return named.pop(next(iter(self.arguments))), named

    def __call__(self, *arrays, **options):
        first, others = self.bind(*arrays, **options)
        return self.function(first, **others)

    def backward(self, upstream, *arrays, **options):
        first, others = self.bind(*arrays, **options)
        return ao.backward(self.function, upstream, first, **others)

    def through(self, wrap, dtype=np.float32, **options):
        """Make the call with each array passed through `wrap`, as to another library's type."""
        return self(*map(wrap, self.arrays(dtype)), **options)
