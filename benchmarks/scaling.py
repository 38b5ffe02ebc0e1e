"""How the CPU time and the peak memory of `mlgen build` grow from 500 structs to 5,000.

Run it as `python benchmarks/scaling.py`. The status is 1 if either grows more than 12 times.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SMALL, LARGE = 500, 5000
MAX_RATIO = 12
ROUNDS = 2

_ENUM = """\
  enum state_{group}:
    values: {{IDLE_{group}: 0, BUSY_{group}: 1, FAILED_{group}: 2}}
  typedef uint32_t handle_{group}:
  struct header_{group}:
    packed: true
    endian: big
    fields: [uint16_t kind_{group}, uint32_t length]
"""
# Names differ from struct to struct, so that no cache flatters the larger schema.
_STRUCT = """\
  struct message_{i}:
    doc: Message {i} of the device's protocol.
    fields:
      - struct header_{group} header
      - handle_{group} owner_{i}: {{doc: Who sent message {i}.}}
      - uint8_t state: {{enum: state_{group}}}
      - uint32_t urgent_{i}:1
      - uint32_t priority:{width}
      - uint16_t used_{i}: {{max: SLOTS_{group}}}
      - int64_t slots_{i}[SLOTS_{group}]: {{count: used_{i}}}
      - char name[{length}]
      - struct message_{next} *next
      - union:
          fields: [uint64_t cookie_{i}, void *context]
    rules:
      - check: state != BUSY_{group} || used_{i} > 0
        message: a busy message uses a slot
"""
_GROUP = 10  # structs: one header, and the messages that share it


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def schema(structs: int) -> str:
    groups = range(structs // _GROUP)
    messages = structs - len(groups)
    parts = ["mlgen: 1\nconstants:\n", *(f"  SLOTS_{g}: {2 + g % 7}\n" for g in groups), "types:\n"]
    parts += (_ENUM.format(group=group) for group in groups)
    for i in range(messages):
        sizes = {"width": 2 + i % 9, "length": 8 + i % 50}
        parts.append(_STRUCT.format(i=i, group=i // (_GROUP - 1), next=(i + 1) % messages, **sizes))
    return "".join(parts)


def build(structs: int) -> Cost:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "protocol.yaml")
        path.write_text(schema(structs), "utf-8")
        command = [sys.executable, "-m", "mlgen", "build", str(path), "-t", "x86_64-linux"]
        child = os.posix_spawn(sys.executable, [*command, "-o", f"{directory}/out"], os.environ)
        _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"the build of {structs} structs failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, peak_bytes / 2**20)


def main() -> int:
    rounds = [(build(SMALL), build(LARGE)) for _ in range(ROUNDS)]
    small, large = (min(costs) for costs in zip(*rounds, strict=True))
    ratio = Cost(large.seconds / small.seconds, large.mebibytes / small.mebibytes)
    print("| Structs | CPU seconds | Peak MiB |\n|---|--:|--:|")
    for label, cost in ((f"{SMALL:,}", small), (f"{LARGE:,}", large), ("Ratio", ratio)):
        print(f"| {label} | {cost.seconds:.1f} | {cost.mebibytes:.1f} |")
    return int(max(ratio) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
