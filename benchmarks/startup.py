"""The whole process of `mlgen unpack` on a small dump, against `python -c "import numpy"`.

Run it as `python benchmarks/startup.py`.
"""

import os
import subprocess
import sys
import tempfile
import time

from records import DUMPS, TARGET
from targets import Row, print_table

ROUNDS = 10
CASES = {"rte_ml_op": "dpdk_mldev", "sima_ev_tess_config_v1": "sima_ev"}


def seconds(arguments: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> list[Row]:
    commands = {"import numpy": ["-c", "import numpy"]}
    for name, schema in CASES.items():
        dump = str(DUMPS / f"{name}.{TARGET}.bin")
        commands[name] = ["-m", "mlgen", "unpack", schema, name, dump, "-t", TARGET]
    with tempfile.TemporaryDirectory() as cache:
        # The first round compiles the bytecode that an installation would already have.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [
            {name: seconds(arguments, environment) for name, arguments in commands.items()}
            for _ in range(1 + ROUNDS)
        ]
    best = {name: min(times[name] for times in rounds[1:]) for name in commands}
    print("\nWhole process")
    for name, taken in best.items():
        print(f"{name:32}{taken * 1e3:9.0f} ms")
    return [
        Row(f"`mlgen unpack` of `{name}` / `import numpy`", best[name] / best["import numpy"], 0, 3)
        for name in CASES
    ]


if __name__ == "__main__":
    print_table(main())
