"""The program: `mlgen` and `python -m mlgen`."""

import gc
import signal
import sys

from mlgen.cli import main


def run() -> None:
    # Unwinding, unlike dying, removes the draft of an output file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # What is imported lives to the end, so the collector need not walk it, also at exit.
    gc.freeze()
    main(prog_name="mlgen")


if __name__ == "__main__":
    run()
