"""How long importing DPDK's rte_ethdev.h takes, against compiling it with -g. Needs libdpdk-dev."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True).split()
    importing = ["import", "rte_ethdev.h", "-o", "ethdev.yaml", "--force", "--cc", "gcc", "--"]
    commands = [["gcc", "-g", "-c", "ethdev.c"], [sys.executable, "-m", "mlgen", *importing]]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "ethdev.c").write_text("#include <rte_ethdev.h>\n")
        rounds = [[seconds([*c, *flags], folder) for c in commands] for _ in range(ROUNDS)]
    compiler, importer = map(min, zip(*rounds, strict=True))
    print(f"gcc {compiler:.2f} s, import {importer:.2f} s: {importer / compiler:.1f} times")
