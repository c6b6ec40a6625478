"""Builds the C extension. Everything else is in pyproject.toml."""

from pathlib import Path

import numpy as np
from setuptools import Extension, setup

COMPILE_FLAGS = [
    "-std=c11",
    "-O3",
    # The same source gives the same bits only if the compiler neither fuses nor reorders.
    "-fno-fast-math",
    "-ffp-contract=off",
    "-fno-math-errno",
    # Kernels interleave vectors on purpose. GCC would regroup them and run out of registers.
    "-fno-tree-ter",
    "-Wno-ignored-optimization-argument",  # Clang has no such pass
    "-fvisibility=hidden",
    "-fno-plt",
    "-pthread",
    "-Wall",
    "-Wextra",
]


def sources(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path("csrc").glob(pattern))


setup(
    ext_modules=[
        Extension(
            # threadpoolctl finds the pool by this file name.
            "ascend_ops._ascend_ops",
            sources=sources("*/*.c"),
            depends=sources("*/*.h"),
            include_dirs=["csrc", np.get_include()],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=COMPILE_FLAGS,
            extra_link_args=["-pthread"],
            libraries=["m"],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
