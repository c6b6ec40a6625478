"""Builds the C extension. Everything else is in pyproject.toml."""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import PlatformError

HEADER = Path("csrc/include/ascend_ops.h")
IS_WINDOWS = sys.platform == "win32"
# Free-threaded Python has no stable ABI.
IS_ABI3 = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Without this, setuptools adds the flags that Python itself was built with, and the machine code
# would differ from one Python to the next.
os.environ.setdefault("CFLAGS", "")

if sys.platform == "darwin" and "ARCHFLAGS" not in os.environ:
    # python.org's Python would build for two architectures at once, but each needs kernels for
    # different instruction sets.
    os.environ["ARCHFLAGS"] = f"-arch {platform.machine()}"
    system = sysconfig.get_platform().rpartition("-")[0]
    os.environ.setdefault("_PYTHON_HOST_PLATFORM", f"{system}-{platform.machine()}")


def setting(name: str) -> list[str]:
    """Read the words that csrc/build.mk adds to a variable."""
    lines = re.findall(rf"^{name} \+= (.*)", Path("csrc/build.mk").read_text(), re.MULTILINE)
    return " ".join(lines).split()


def windows_compiler() -> Any:
    """Drive Clang as on Unix. Unless CC names another, it is the one in the ziglang package."""
    from distutils.unixccompiler import UnixCCompiler  # setuptools provides it

    arch = {"win-amd64": "x86_64", "win-arm64": "aarch64"}.get(sysconfig.get_platform(), "x86")
    zig = [sys.executable, "-m", "ziglang", "cc", "-target", f"{arch}-windows-gnu"]
    command = [
        word.strip('"') for word in shlex.split(os.environ.get("CC", ""), posix=False)
    ] or zig
    command += os.environ.get("CFLAGS", "").split()
    compiler = UnixCCompiler()
    compiler.set_executables(compiler_so=command, linker_so=[*command, "-shared"])
    return compiler


def find_back_ends(compiler: list[str]) -> list[str]:
    """Ask the compiler which instruction sets its target has, or say which compiler to use."""
    probe = [*compiler, "-w", "-E", "-P", "-Icsrc", "-x", "c", "csrc/platform/probe.h"]
    try:
        answer = subprocess.run(probe, capture_output=True, text=True, errors="replace")
        names = answer.stdout.partition("back ends:")[2].split()
        if answer.returncode == 0 and names:
            return names
        lines = answer.stderr.splitlines() or ["it gave no reason"]
        reason = next((line for line in lines if "error" in line), lines[-1])
    except OSError as error:
        reason = str(error)
    if IS_WINDOWS:
        advice = "unset CC and install ziglang, or set CC to llvm-mingw's clang"
    elif sys.platform == "darwin":
        advice = "use Apple's Clang (xcode-select --install), with one -arch in ARCHFLAGS"
    else:
        advice = "set CC to GCC 10 or Clang 13, or later"
    name = os.environ.get("CC") or ("ziglang" if IS_WINDOWS else compiler[0])
    raise PlatformError(f"{name} cannot build ascend_ops; {advice} ({reason})")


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
        if IS_WINDOWS:
            self.compiler = windows_compiler()
            self.compiler.set_include_dirs(self.include_dirs)
        self.back_ends = find_back_ends(self.compiler.compiler_so)
        self.compiler.compile = partial(self.compile_all, self.compiler.compile)
        super().build_extensions()

    def get_libraries(self, ext: Extension) -> list[str]:
        # On Windows the extension names Python's library by its path.
        return [] if IS_WINDOWS else [*super().get_libraries(ext), "m"]

    def variants_of(self, source: str) -> list[list[tuple[str, str]]]:
        """List each compilation's macros. A kernels.c has one per back end and precision."""
        if Path(source).name != "kernels.c":
            return [[]]
        return [
            [("BACK_END", back_end), ("PRECISION", bits)]
            for back_end, bits in product(self.back_ends, ["32", "64"])
        ]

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
        ordered = sorted(sources, key=lambda source: -len(self.variants_of(source)))
        jobs = [(source, macros) for source in ordered for macros in self.variants_of(source)]
        with ThreadPoolExecutor(self.parallel or os.cpu_count()) as compilers:
            return list(compilers.map(compile_one, *zip(*jobs, strict=True)))


def files(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path("csrc").rglob(pattern))


def link_arguments() -> list[str]:
    if not IS_WINDOWS:
        return ["-pthread"]
    version = "3" if IS_ABI3 else f"3{sys.version_info.minor}t"
    return [str(Path(sys.base_prefix, "libs", f"python{version}.lib"))]


setup(
    ext_modules=[
        Extension(
            # threadpoolctl finds the pool by this file name.
            "ascend_ops._ascend_ops",
            sources=files("*.c"),
            depends=files("*.h") + files("build.mk"),
            include_dirs=["csrc", np.get_include()],
            define_macros=[
                ("Py_LIMITED_API", "0x030B0000") if IS_ABI3 else ("Py_GIL_DISABLED", "1")
            ],
            extra_compile_args=setting("CORE_FLAGS"),
            extra_link_args=link_arguments(),
            py_limited_api=IS_ABI3,
        )
    ],
    cmdclass={"build_ext": IncrementalBuild},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if IS_ABI3 else {},
)
