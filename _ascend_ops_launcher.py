"""Starts the `ascend-ops` command. It lies outside the package, to run before that is imported."""

import signal
import sys
from types import FrameType

_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")  # Windows lacks the last.


def launch() -> None:
    # A signal that the parent chose to ignore, as nohup does, stays ignored.
    numbers = [getattr(signal, name) for name in _STOPPING_SIGNALS if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]

    def handle_all(handler: "signal._HANDLER") -> None:
        for number in numbers:
            signal.signal(number, handler)

    def stop(number: int, frame: FrameType | None) -> None:
        """Exit with a shell's status for the signal. Unwinding removes half-written files."""
        handle_all(signal.SIG_IGN)
        sys.exit(128 + number)

    # There is nothing to clean up yet, and an import can turn an exception into a traceback.
    handle_all(signal.SIG_DFL)
    from ascend_ops._cli import main

    handle_all(stop)
    sys.exit(main())
