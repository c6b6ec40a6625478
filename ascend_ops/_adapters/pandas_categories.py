"""pandas: `one_hot` reads a Categorical as its codes, the positions of its categories."""

import operator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._core.call import Call


def with_codes(call: Call) -> Call:
    """Turn a call on categorical data into the same call on integers."""
    x = call.operands.get("x")
    categories = _categories_of(x)
    if categories is None:
        return call
    depth = call.operands.get("depth", len(categories))
    policy, ignored = call.options["out_of_range"], call.options["ignore_index"]
    # A call with no indices makes the extension validate depth, out_of_range and ignore_index.
    encode = call.operator.function
    depth = encode([], depth, out_of_range=policy, ignore_index=ignored).shape[-1]
    if ignored is not None:
        ignored = _ignored_code(operator.index(ignored), categories)
    codes = _codes_of(x)
    # A missing value has the code -1, which must neither wrap nor raise.
    call = call.with_operands({"x": codes, "depth": depth}).with_options(ignore_index=ignored)
    if policy == "raise":
        passed = np.where(codes == ignored, -1, codes)
        _check_range(
            Call.bind(encode, passed, depth, out_of_range=policy, ignore_index=-1), categories
        )
    return call.with_options(out_of_range="off")


def _categories_of(x: Any) -> Any:
    """Return the categories that all of `x` shares, or None if it is to be read as numbers."""
    dtypes = list(x.dtypes) if isinstance(x, pd.DataFrame) else [getattr(x, "dtype", None)]
    found = [dtype.categories for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)]
    if not found:
        return None
    # Comparing the dtypes would not do: that overlooks the categories' order.
    if len(found) == len(dtypes) and all(found[0].equals(other) for other in found):
        return found[0]
    if all(other.equals(pd.RangeIndex(len(other))) for other in found):
        return None  # Each value is its own code, so the columns agree all the same.
    described = [getattr(dtype, "categories", dtype) for dtype in dtypes]
    raise ValueError(
        "x must have the same categories in the same order in every column, or none in any; got "
        f"{dict(zip(x.columns, described, strict=True))}. Convert the columns to one "
        "CategoricalDtype, or encode them one by one"
    )


def _codes_of(x: Any) -> NDArray[Any]:
    if isinstance(x, pd.DataFrame):
        return np.stack([_codes_of(column) for _, column in x.items()], axis=1)
    return np.asarray(getattr(x, "array", x).codes)


def _ignored_code(ignored: int, categories: Any) -> int | None:
    if 0 <= ignored < len(categories):
        return ignored
    if ignored in categories.tolist():
        raise ValueError(
            f"ignore_index must be a code when x is categorical; got {ignored}, which is the "
            f"category with code {categories.tolist().index(ignored)}"
        )
    return None


def _check_range(call: Call, categories: Any) -> None:
    try:
        call.check()
    except ValueError as error:
        position, allowed = vars(error)["position"], vars(error)["allowed"]
        code = call.operands["x"][position]
        raise ValueError(
            f"x has category {categories.tolist()[code]!r} at position {position}, "
            f"whose code is {code}; {allowed}"
        ) from None
