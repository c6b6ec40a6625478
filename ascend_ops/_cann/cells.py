"""Reads the cells of a case list. They are written as Python, but nothing in them is ever run.

Each function raises a ValueError that says what the cell should have been.
"""

import ast
import math
import re
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

_WORDS = {"inf": math.inf, "nan": math.nan, "true": True, "false": False, "none": None}
_FLOATS = {"fp16": "float16", "fp32": "float32", "fp64": "float64", "float": "float32"}
_DTYPES: dict[str, Any] = {
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{name: name for name in ("bool", "float16", "float32", "float64")},
    **_FLOATS,
    **dict.fromkeys(["bfloat16", "bf16"], ml_dtypes.bfloat16),
}

Range = tuple[float | None, ...]  # the lowest and the highest, then values that must appear


class _Words(ast.NodeTransformer):
    """Makes constants of `inf`, `float('inf')` and `TRUE`, and a string of any other bare word."""

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("float"), [ast.Constant(str() | int() | float() as value)], []):
                return ast.Constant(float(value))
        return node


def literal(text: str) -> Any:
    try:
        return ast.literal_eval(_Words().visit(ast.parse(text, mode="eval")))
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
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
        raise ValueError(f"dtypes such as ('float16', 'float16'), from {', '.join(_DTYPES)}")
    return [np.dtype(_DTYPES[name.lower()]) for name in names]


def ranges(text: str) -> list[Range]:
    found = [each or (None, None) for each in _leaves(literal(text or "None"))]
    for each in found:
        if not (
            _is_sequence(each)
            and all(end is None or _is_number(end) for end in each[:2])
            and all(map(_is_number, each[2:]))
        ):
            raise ValueError("a range for each input, such as ((-1, 1), (0, 10))")
    return [tuple(each) * 2 if len(each) == 1 else tuple(each) for each in found]


def attributes(text: str) -> dict[str, Any]:
    found = literal(text or "None") or {}
    if not isinstance(found, dict) or not all(isinstance(name, str) for name in found):
        raise ValueError("a dict, such as {'reduction': 'sum'}")
    # CANN's test kit reserves names with these prefixes for its own use.
    return {name: value for name, value in found.items() if not name.startswith(("!", "#", "@"))}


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
