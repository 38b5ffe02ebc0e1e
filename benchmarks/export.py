"""`mlgen unpack` to CSV, JSON Lines and Parquet, against a loop with Python's own writers.

Run it as `python benchmarks/export.py`. It needs the `arrow` extra. Both sides run in this process,
from a file to a file, and mlgen's time includes loading the schema.
"""

import csv
import filecmp
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from targets import Row, print_table

import mlgen
from mlgen.cli import main as command_line

SCHEMA, TYPE, TARGET = "dpdk_mldev", "rte_ml_op", "x86_64-linux"
RECORDS = 500_000
ROUNDS = 3


def write_dump(module: Any, path: Path) -> None:
    generator, ops = np.random.default_rng(6), np.zeros(RECORDS, module.dtypes.rte_ml_op)
    for name, limit in {"model_id": 32, "nb_batches": 64, "status": 3}.items():
        ops[name] = generator.integers(limit, size=RECORDS)
    for name in ("mempool", "input", "output"):
        ops[name] = 0x7F00_0000_0000 + 64 * generator.integers(1 << 24, size=RECORDS)
    for name in ("user_u64", "impl_opaque"):
        ops[name] = generator.integers(1 << 64, size=RECORDS, dtype=np.uint64)
    ops.tofile(path)


def dicts(cls: Any, dump: Path) -> Iterator[dict[str, Any]]:
    for index, record in enumerate(cls.iter_unpack(dump.read_bytes())):
        yield {"@index": index, "@address": hex(index * cls.SIZE), **record.to_dict()}


def loop_jsonl(cls: Any, dump: Path, output: Path) -> None:
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with output.open("w", encoding="utf-8", newline="") as file:
        file.writelines(encode(record) + "\n" for record in dicts(cls, dump))


def loop_csv(cls: Any, dump: Path, output: Path) -> None:
    with output.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["'@index", "'@address", *cls().to_dict()])
        writer.writerows(record.values() for record in dicts(cls, dump))


def unpack(dump: Path, output: Path) -> None:
    arguments = ["unpack", SCHEMA, TYPE, str(dump), "-t", TARGET, "-o", str(output)]
    command_line.main(arguments, standalone_mode=False)


def check_agreement(directory: Path) -> None:
    for form in ("csv", "jsonl"):
        if not filecmp.cmp(directory / f"loop.{form}", directory / f"mlgen.{form}", shallow=False):
            raise SystemExit(f"the two {form} files differ")
    batches = pyarrow.parquet.ParquetFile(directory / "mlgen.parquet").iter_batches()
    records = (record for batch in batches for record in batch.to_pylist())
    with (directory / "loop.jsonl").open(encoding="utf-8") as file:
        for record, line in zip(records, file, strict=True):
            for name, shown in json.loads(line).items():
                if record[name] != shown and hex(record[name]) != shown:
                    raise SystemExit(f"Parquet differs in {name} of {line}")


def main() -> list[Row]:
    module = mlgen.load(SCHEMA, TARGET)
    with tempfile.TemporaryDirectory() as name:
        directory, dump = Path(name), Path(name) / "ops.bin"
        write_dump(module, dump)
        writers: dict[str, Callable[[Path], None]] = {
            "loop.csv": partial(loop_csv, module.rte_ml_op, dump),
            "mlgen.csv": partial(unpack, dump),
            "mlgen.parquet": partial(unpack, dump),
            "loop.jsonl": partial(loop_jsonl, module.rte_ml_op, dump),
            "mlgen.jsonl": partial(unpack, dump),
        }
        best = dict.fromkeys(writers, float("inf"))
        for _ in range(ROUNDS):
            for output, write in writers.items():
                (directory / output).unlink(missing_ok=True)
                start = time.perf_counter()
                write(directory / output)
                best[output] = min(best[output], time.perf_counter() - start)
        check_agreement(directory)
    for output, seconds in best.items():
        print(f"{output:14} {seconds:6.2f} s for {RECORDS:,} records")
    return [
        Row("Export CSV: times as fast as a loop", best["loop.csv"] / best["mlgen.csv"], 5),
        Row(
            "Export JSON Lines: times as fast as a loop",
            best["loop.jsonl"] / best["mlgen.jsonl"],
            5,
        ),
        Row(
            "Export Parquet: times as fast as the CSV loop",
            best["loop.csv"] / best["mlgen.parquet"],
            10,
        ),
    ]


if __name__ == "__main__":
    print_table(main())
