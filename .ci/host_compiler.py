"""Lets Python under Wine run a Linux compiler: `host_compiler.py COMPILER ARGUMENT...`.

Wine can start a Linux program, but can neither wait for it nor read its output. So the output and
the exit status come back in files.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def on_host(argument: object) -> str:
    """Translate any path in an argument. Wine shows the host's root as Z:."""
    text = re.sub(r"[Zz]:(?=/)", "", str(argument).replace("\\", "/"))
    return re.sub(r"[Cc]:(?=/)", f"{os.environ['WINEPREFIX']}/drive_c", text)


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
    folder = Path(name)
    output, errors, status = (shlex.quote(on_host(folder / each)) for each in ("1", "2", "status"))
    (folder / "script").write_text(
        f"cd {shlex.quote(on_host(Path.cwd()))}\n"
        f"{shlex.join(map(on_host, sys.argv[1:]))} >{output} 2>{errors}\n"
        f"echo $? >{status}.new; mv {status}.new {status}\n",
        newline="\n",
    )
    subprocess.run(
        ["cmd", "/c", "start", "/unix", "/bin/sh", on_host(folder / "script")], check=True
    )
    while not (folder / "status").exists():
        time.sleep(0.05)
    sys.stdout.buffer.write((folder / "1").read_bytes())
    sys.stderr.buffer.write((folder / "2").read_bytes())
    sys.exit(int((folder / "status").read_text()))
