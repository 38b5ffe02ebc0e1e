"""The program: `mlgen` and `python -m mlgen`."""

import gc
import io
import signal
import sys

from mlgen.cli import main
from mlgen.cli.terminal import discard_output


def _terminate(number: int, _frame: object) -> None:
    """Unwinding, unlike dying, removes the draft of an output file."""
    discard_output()
    sys.exit(128 + number)


def run() -> None:
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        # As under PYTHONUNBUFFERED. A raw stream may write only a part, and raise nothing.
        buffered = io.BufferedWriter(io.FileIO(1, "w", closefd=False))
        text = io.TextIOWrapper(buffered, sys.stdout.encoding, sys.stdout.errors)
        sys.stdout = sys.__stdout__ = text  # type: ignore[misc]
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)
    # What is imported lives to the end, so the collector need not walk it, also at exit.
    gc.freeze()
    main(prog_name="mlgen")


if __name__ == "__main__":
    run()
