"""The `ascend-ops` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import sys
from collections.abc import Sequence

from .. import __version__
from .._files.errors import BadInputError, explain
from . import check, compare, golden
from .terminal import BAD_INPUT, complain

_INTERRUPTED = 130  # what a shell reports for Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "ascend-ops", epilog="The exit status is 0 on success, 1 if a check fails, 2 on bad input."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in {"compare": compare, "golden": golden, "check": check}.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names may have any characters.
    try:
        return int(options.run(options))
    except (BadInputError, OSError) as error:
        complain(explain(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
