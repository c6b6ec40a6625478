"""Reads the cells of a case list. They are written as Python, but nothing in them is ever run.

Each function raises a ValueError that says what the cell should have been.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Sized
from typing import Any

import ml_dtypes
import numpy as np

_WORDS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, "none": None}
_CASTS = {"float": float, "int": int}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}
_LONGEST_REPETITION = 10_000  # characters, if it were written out
_NOT_A_LITERAL = (
    SyntaxError,
    ValueError,
    TypeError,
    KeyError,
    ArithmeticError,
    RecursionError,
    MemoryError,
)

_BITS = (8, 16, 32, 64)
_ALIASES = {
    "bfloat16": ("bf16", "bfp16"),
    "float16": ("f16", "fp16"),
    "float32": ("f32", "fp32", "float"),
    "float64": ("f64", "fp64", "double"),
    **{f"int{bits}": (f"s{bits}",) for bits in _BITS},
    **{f"uint{bits}": (f"u{bits}",) for bits in _BITS},
    "bool": (),
}
_DTYPES = {
    spelling: np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)
    for name, aliases in _ALIASES.items()
    for spelling in (name, *aliases)
}

# The lowest and the highest, with None for a default, then values that must appear.
Range = tuple[float | None, float | None, *tuple[float, ...]]


class _Constants(ast.NodeTransformer):
    """Works out `inf`, `TRUE`, `float('inf')` and `2**10`. Any other bare word becomes a string."""

    def value_of(self, node: ast.AST) -> Any:
        return ast.literal_eval(self.visit(node))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name), [argument], []) if name in _CASTS:
                return ast.Constant(_CASTS[name](self.value_of(argument)))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        left, right = self.value_of(node.left), self.value_of(node.right)
        if isinstance(node.op, ast.Pow):
            math.pow(left, right)  # This overflows at once, where the exact power could take hours.
        for items, count in [(left, right), (right, left)] if isinstance(node.op, ast.Mult) else []:
            if isinstance(items, Sized) and len(repr(items)) * float(count) > _LONGEST_REPETITION:
                raise OverflowError
        result = _ARITHMETIC[type(node.op)](left, right)
        if isinstance(result, int) and not _is_number(result):
            raise OverflowError
        return ast.Constant(result)


def literal(text: str) -> Any:
    try:
        return _Constants().value_of(ast.parse(text, mode="eval"))
    except _NOT_A_LITERAL:
        raise ValueError("numbers, quoted text, tuples, lists or a dict, as in Python") from None


def _is_sequence(value: Any) -> bool:
    return isinstance(value, tuple | list)


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**1023)


def _is_innermost(value: Any) -> bool:
    return not _is_sequence(value) or not any(map(_is_sequence, value))


def _leaves(value: Any, is_leaf: Callable[[Any], bool] = _is_innermost) -> list[Any]:
    """Flatten a cell, in which the tensors of a list input are nested one level deeper."""
    return (
        [value] if is_leaf(value) else [leaf for item in value for leaf in _leaves(item, is_leaf)]
    )


def flag(text: str) -> bool:
    try:
        return {"": True, "true": True, "1": True, "false": False, "0": False}[text.lower()]
    except KeyError:
        raise ValueError("True or False") from None


def shapes(text: str) -> list[tuple[int, ...]]:
    found = _leaves(literal(text))
    for shape in found:
        if not _is_sequence(shape) or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError("shapes with sizes from 0 up, such as ((2, 8), (8,))")
    return [tuple(shape) for shape in found]


def dtypes(text: str) -> list[np.dtype[Any]]:
    names = _leaves(literal(text), lambda value: not _is_sequence(value))
    if not all(isinstance(name, str) and name.lower() in _DTYPES for name in names):
        raise ValueError(f"dtypes such as ('float16', 'float16'), from {', '.join(_ALIASES)}")
    return [_DTYPES[name.lower()] for name in names]


def ranges(text: str) -> list[Range]:
    found: list[Any] = [each or (None, None) for each in _leaves(literal(text or "None"))]
    for each in found:
        if not (
            _is_sequence(each)
            and all(end is None or _is_number(end) for end in each[:2])
            and all(map(_is_number, each[2:]))
        ):
            raise ValueError("a range for each input, such as ((-1, 1), (0, 10))")
    return [(each[0], each[:2][-1], *each[2:]) for each in found]  # One number is both ends.


def attributes(text: str) -> dict[str, Any]:
    found = literal(text or "None") or {}
    if not isinstance(found, dict) or not all(isinstance(name, str) for name in found):
        raise ValueError("a dict, such as {'reduction': 'sum'}")
    # These steer CANN's test kit and its compiler, and are no part of what an operator computes.
    ignored = {name for name in found if name.startswith(("!", "#", "@"))} | {"impl_mode"}
    # The kit reads `depth_in__` as `depth`.
    return {name.removesuffix("_in__"): found[name] for name in found if name not in ignored}


def tolerances(text: str, count: int) -> list[float | None]:
    """Read the first output's `count` tolerances."""
    # Spreadsheets in many languages write a lone number with a decimal comma.
    text = text.replace(",", ".") if re.fullmatch(r"\d+,\d+(e[-+]?\d+)?", text.lower()) else text
    first = _leaves(literal(text or "None"))[0]
    if first is None or first in ((), []):
        return [None] * count
    numbers = [*first][:count] if _is_sequence(first) else [first]
    if len(numbers) < count or not all(n is None or (_is_number(n) and n >= 0) for n in numbers):
        raise ValueError("a number from 0 up" if count == 1 else "pairs such as ((0.001, 0.001),)")
    return numbers
