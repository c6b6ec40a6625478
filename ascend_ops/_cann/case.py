"""One row of a case list, checked: an operator, its tensors, and where their files lie."""

import hashlib
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.call import Call
from .._core.description import Plan
from ..testing._standards import CloseTolerance
from . import cells
from .case_list import Row
from .operators import Arrays, CannOperator, usual_range

Shape = tuple[int, ...]

_MOST_ELEMENTS = 2**36  # about ten minutes' work
_ATTRIBUTE_COLUMNS = ("attributes", *(f"attributes{number}" for number in range(1, 10)))


class Input(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape
    values: tuple[float, ...]  # the lowest and the highest, then any that must appear
    fixed: NDArray[Any] | None  # the contents, if the case list determines them

    def stand_in(self) -> NDArray[Any]:
        return np.broadcast_to(
            np.zeros((), self.dtype) if self.fixed is None else self.fixed, self.shape
        )


@dataclass(frozen=True)
class Case:
    name: str
    operator: CannOperator
    inputs: list[Input]
    attributes: dict[str, Any]
    dtype: np.dtype[Any]
    shape: Shape  # as the list gives it, which for one number may have axes of length 1
    elements: int  # a measure of the work
    close: CloseTolerance

    @property
    def folder(self) -> str:
        """The case's folder name, as in CANN's test kit, with no way out of the parent folder."""
        safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", self.name).strip("._") or "case"
        if safe == self.name and len(safe) <= 120:
            return safe
        return f"{safe[:96]}-{hashlib.sha256(self.name.encode()).hexdigest()[:12]}"

    @property
    def input_files(self) -> list[str]:
        return [f"input_{i}_{each.dtype.name}.bin" for i, each in enumerate(self.inputs)]

    @property
    def golden_file(self) -> str:
        shape = "x".join(map(str, self.shape)) or "scalar"
        return f"golden_0_{self.dtype.name}__shape_{shape}.bin"

    def call(self, arrays: Arrays) -> Call:
        return self.operator.call(arrays, self.attributes, self.dtype)


def read_case(row: Row, operator: CannOperator) -> Case:
    name = row.name
    if "\N{REPLACEMENT CHARACTER}" in name:
        raise row.error("testcase_name", f"holds {name!r}; expected a name, saved as UTF-8")
    if row.text("manual_input_binaries") not in ("", "()", "[]", "None"):
        raise row.error("manual_input_binaries", "is not supported; put the files under --data")
    given = _read_attributes(row, operator)
    attributes = {key: value for key, value in given.items() if key in operator.attributes}
    listed_shape = _read_output_shape(row)
    if "depth" in operator.inputs and "depth" not in given:
        given["depth"] = _find_depth(row, operator, listed_shape, attributes.get("axis", -1))
    inputs = _read_inputs(row, operator, given)
    dtype = _read_dtypes(row, "output_dtypes", 1)[0] if row.text("output_dtypes") else None
    plan = _plan(row, operator, inputs, attributes, dtype)

    shape = plan.result_shape if listed_shape is None else listed_shape
    if shape != plan.result_shape and not math.prod(shape) == math.prod(plan.result_shape) == 1:
        raise row.error("output_shapes", f"holds {shape}; the inputs give {plan.result_shape}")
    elements = max(math.prod(plan.shape), math.prod(shape))
    _check_size(row, elements)
    return Case(name, operator, inputs, attributes, plan.dtype, shape, elements, _read_close(row))


def _check_size(row: Row, elements: int) -> None:
    if elements > _MOST_ELEMENTS:
        # The count may be too large for a float, and too long to print in full.
        cause = f"gives {Decimal(elements):.3g} elements; expected at most {_MOST_ELEMENTS:,}"
        raise row.error("input_shapes", cause)


def _read_attributes(row: Row, operator: CannOperator) -> dict[str, Any]:
    known = operator.attributes + operator.inputs
    given: dict[str, Any] = {}
    for column in _ATTRIBUTE_COLUMNS:
        given |= row.read(column, cells.attributes)
        if unknown := sorted(given.keys() - known):
            raise row.error(column, f"names {unknown[0]!r}; expected only {', '.join(known)}")
    return given


def _read_output_shape(row: Row) -> Shape | None:
    text = row.text("output_shapes")
    # In CANN's test kit, these mean that the shape is to be inferred.
    if text in ("", "None") or text.startswith(("ELEWISE", "REDUCE")):
        return None
    found = row.read("output_shapes", cells.shapes)
    if len(found) != 1:
        raise row.error("output_shapes", f"holds {len(found)} shapes; expected 1")
    return found[0]


def _find_depth(row: Row, operator: CannOperator, shape: Shape | None, axis: Any) -> float:
    """Take `one_hot`'s depth from a range of one value, or else from the output's shape."""
    ranges = _read_ranges(row, operator, len(operator.inputs))
    low, high, *_ = ranges[operator.inputs.index("depth")]
    if low is not None and low == high:
        return int(low) if float(low).is_integer() else float(low)
    if shape is None:
        raise row.error("attributes", "has no depth; expected it here or in output_shapes")
    is_valid = isinstance(axis, int) and -len(shape) <= axis < len(shape)
    return shape[axis] if is_valid else 0  # `_plan` reports a bad axis later.


def _omits_depth(row: Row, operator: CannOperator) -> bool:
    """CANN's own list for `one_hot` gives a dtype to each input but `depth`."""
    listed = len(row.read("input_dtypes", cells.dtypes))
    return "depth" in operator.inputs and listed == len(operator.inputs) - 1


def _read_dtypes(row: Row, column: str, count: int) -> list[np.dtype[Any]]:
    found = row.read(column, cells.dtypes)
    if len(found) not in (1, count):
        raise row.error(column, f"holds {len(found)} entries; expected one, or one for each tensor")
    return found * (count // len(found))


def _read_ranges(row: Row, operator: CannOperator, count: int) -> list[cells.Range]:
    """A single range applies to every input. Of several, the last ones may be left out."""
    found = row.read("input_data_ranges", cells.ranges)
    if len(found) > count:
        cause = f"holds {len(found)} ranges; expected at most one for each of the {count} inputs"
        raise row.error("input_data_ranges", cause)
    if len(found) == 1:
        return found * count
    if len(found) == count - 1 and _omits_depth(row, operator):  # The ranges go with the dtypes.
        found.insert(operator.inputs.index("depth"), (None, None))
    return found + [(None, None)] * (count - len(found))


def _read_inputs(row: Row, operator: CannOperator, given: dict[str, Any]) -> list[Input]:
    shapes = row.read("input_shapes", cells.shapes)
    names = operator.inputs * len(shapes) if operator.takes_list else operator.inputs
    if len(shapes) != len(names):
        raise row.error("input_shapes", f"holds {len(shapes)} shapes; expected {', '.join(names)}")
    _check_size(row, max(map(math.prod, shapes)))
    if _omits_depth(row, operator):
        dtypes = row.read("input_dtypes", cells.dtypes)
        dtypes.insert(names.index("depth"), np.dtype(np.int32))
    else:
        dtypes = _read_dtypes(row, "input_dtypes", len(shapes))
    ranges = _read_ranges(row, operator, len(shapes))
    inputs = []
    for name, dtype, shape, (low, high, *extras) in zip(names, dtypes, shapes, ranges, strict=True):
        usual = usual_range(operator, name, given)
        values = (usual[0] if low is None else low, usual[1] if high is None else high, *extras)
        contents = given.get(name)
        fixed = None if contents is None else _fixed(row, name, contents, dtype, shape)
        inputs.append(Input(dtype, shape, values, fixed))
    return inputs


def _fixed(row: Row, name: str, contents: Any, dtype: np.dtype[Any], shape: Shape) -> NDArray[Any]:
    try:
        if (given := np.asarray(contents)).dtype.kind not in "biuf":
            raise ValueError
        with np.errstate(over="raise", invalid="raise"):
            array = given.astype(dtype)
        if dtype.kind in "biu" and array.tolist() != given.tolist():
            raise ValueError
        if array.size in (1, math.prod(shape)):
            return array.reshape(() if array.size == 1 else shape)
        return np.broadcast_to(array, shape)
    except (TypeError, ValueError, ArithmeticError):
        cause = f"gives {name} as {contents!r:.60}; expected {dtype.name} values of shape {shape}"
        raise row.error("attributes", cause) from None


def _plan(
    row: Row,
    operator: CannOperator,
    inputs: list[Input],
    attributes: dict[str, Any],
    dtype: np.dtype[Any] | None,
) -> Plan:
    """Have the operator check the case. One column is added at a time, to tell which is wrong."""
    steps = {
        "input_shapes": ({}, None),
        "attributes": (attributes, None),
        "output_dtypes": (attributes, dtype),
    }
    for column, step in steps.items():
        try:
            plan = operator.call([each.stand_in() for each in inputs], *step).plan()
        except (TypeError, ValueError, MemoryError, OverflowError) as error:
            raise row.error(column, error) from None
    return plan


def _read_close(row: Row) -> CloseTolerance:
    rtol, share = row.read("precision_tolerances", lambda text: cells.tolerances(text, 2))
    (atol,) = row.read("absolute_precision", lambda text: cells.tolerances(text, 1))
    return CloseTolerance(rtol, share) if atol is None else CloseTolerance(rtol, share, atol)
