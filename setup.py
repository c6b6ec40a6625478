"""Builds the C extension. Everything else is in pyproject.toml."""

import functools
import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

COMPILE_FLAGS = [
    "-std=c11",
    "-O3",
    # Python's own flags ask for debug information, which would be nine tenths of the extension.
    "-g0",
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
    "-MMD",  # lists the headers of each object beside it
]


def is_current(target: Path) -> bool:
    """Tell whether an object is newer than its source and every header that it included."""
    try:
        inputs = target.with_suffix(".d").read_text().partition(": ")[2].replace("\\\n", "").split()
        return all(Path(name).stat().st_mtime <= target.stat().st_mtime for name in inputs)
    except FileNotFoundError:
        return False


class IncrementalBuild(build_ext):
    """Compiles files side by side, and only those that changed. Setuptools does neither."""

    def build_extensions(self) -> None:
        self.compiler.compile = functools.partial(self.compile_changed, self.compiler.compile)
        super().build_extensions()

    def compile_changed(
        self, compile_files: Callable[..., list[str]], sources: list[str], **options: Any
    ) -> list[str]:
        # Each set of flags has its own folder, in a place that outlives pip's temporary one.
        flags = [self.compiler.compiler_so, self.compiler.include_dirs]
        flags += [options[name] for name in ("macros", "include_dirs", "extra_postargs")]
        folder = f"build/objects/{hashlib.sha256(repr(flags).encode()).hexdigest()[:12]}"
        objects: list[str] = self.compiler.object_filenames(sources, output_dir=folder)

        def compile_one(source: str, target: str) -> None:
            if self.force or not is_current(Path(target)):
                Path(target).parent.mkdir(parents=True, exist_ok=True)
                compile_files([source], **options | {"output_dir": folder})

        with ThreadPoolExecutor(self.parallel or os.cpu_count()) as compilers:
            list(compilers.map(compile_one, sources, objects))
        return objects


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
    cmdclass={"build_ext": IncrementalBuild},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
