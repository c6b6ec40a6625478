"""Builds the C extension. Everything else is in pyproject.toml."""

import hashlib
import os
import platform
import re
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

HEADER = Path("csrc/include/ascend_ops.h")


def setting(name: str) -> list[str]:
    """Read the words that csrc/build.mk adds to a variable."""
    lines = re.findall(rf"^{name} \+= (.*)", Path("csrc/build.mk").read_text(), re.MULTILINE)
    return " ".join(lines).split()


def variants_of(source: str) -> list[list[tuple[str, str]]]:
    """List the macros of each compilation of a file."""
    if Path(source).name != "kernels.c":
        return [[]]
    back_ends = setting(f"BACK_ENDS_{platform.machine()}") + setting("BACK_ENDS")
    return [
        [("BACK_END", back_end), ("PRECISION", bits)]
        for back_end, bits in product(back_ends, ["32", "64"])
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

    def run(self) -> None:
        super().run()
        folder = Path(self.get_ext_fullpath(self.extensions[0].name)).with_name("include")
        folder.mkdir(exist_ok=True)
        shutil.copy(HEADER, folder)

    def build_extensions(self) -> None:
        self.compiler.compile = partial(self.compile_all, self.compiler.compile)
        super().build_extensions()

    def compile_all(
        self, compile_files: Callable[..., list[str]], sources: list[str], **options: Any
    ) -> list[str]:
        def compile_one(source: str, macros: list[tuple[str, str]]) -> str:
            own = options | {"macros": options["macros"] + macros}
            # Each set of flags has its own folder, in a place that outlives pip's temporary one.
            flags = [self.compiler.compiler_so, self.compiler.include_dirs]
            flags += [own[name] for name in ("macros", "include_dirs", "extra_postargs")]
            folder = f"build/objects/{hashlib.sha256(repr(flags).encode()).hexdigest()[:12]}"
            target = Path(*self.compiler.object_filenames([source], output_dir=folder))
            if self.force or not is_current(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                compile_files([source], **own | {"output_dir": folder})
            return str(target)

        # The kernels take longest, so they go first.
        ordered = sorted(sources, key=lambda source: -len(variants_of(source)))
        jobs = [(source, macros) for source in ordered for macros in variants_of(source)]
        with ThreadPoolExecutor(self.parallel or os.cpu_count()) as compilers:
            return list(compilers.map(compile_one, *zip(*jobs, strict=True)))


def files(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path("csrc").rglob(pattern))


setup(
    ext_modules=[
        Extension(
            # threadpoolctl finds the pool by this file name.
            "ascend_ops._ascend_ops",
            sources=files("*.c"),
            depends=files("*.h") + files("build.mk"),
            include_dirs=["csrc", np.get_include()],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            extra_compile_args=setting("CORE_FLAGS"),
            extra_link_args=["-pthread"],
            libraries=["m"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": IncrementalBuild},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
