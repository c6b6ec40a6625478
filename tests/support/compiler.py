"""Compile a test's C helper for this machine."""

import os
import shlex
import subprocess
import sys

ZIG = [sys.executable, "-m", "ziglang", "cc"]


def build_shared_library(source, library, *flags):
    is_windows = sys.platform == "win32"
    compiler = shlex.split(os.environ.get("CC", ""), posix=not is_windows)
    compiler = compiler or (ZIG if is_windows else ["cc"])
    flags += ("-Wl,--export-all-symbols",) if is_windows else ("-fPIC", "-lm")
    subprocess.run([*compiler, "-shared", source, "-o", library, *flags], check=True)
