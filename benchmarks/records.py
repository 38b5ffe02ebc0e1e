"""How long it takes to unpack one record and read every field, with mlgen and with its peers.

Run it as `python benchmarks/records.py`. To add a type or a peer, extend `CASES`.
"""

import ctypes
import platform
import struct
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import construct

import mlgen

TARGET = "x86_64-linux"
DUMPS = Path(__file__).parent.parent / "examples" / "dumps"
ROUNDS = 25
SAMPLE_SECONDS = 0.02

Reader = Callable[[bytes], tuple[Any, ...]]


@dataclass(frozen=True)
class Case:
    schema: str
    type: str
    readers: Callable[[Any], dict[str, Reader]]  # given mlgen's class; "mlgen" is the baseline


def attribute_reader(unpack: Callable[[bytes], Any], paths: list[str]) -> Reader:
    """Written-out attribute reads, as in a user's code, so that no loop is timed with them."""
    fields = ", ".join(f"record.{path}" for path in paths)
    namespace: dict[str, Any] = {"unpack": unpack}
    exec(f"def read(data):\n record = unpack(data)\n return ({fields},)", namespace)  # noqa: S102
    reader: Reader = namespace["read"]
    return reader


def op_readers(generated: Any) -> dict[str, Reader]:
    before = "model_id nb_batches reserved mempool input output".split()
    arms, after = ["user_u64", "user_ptr"], ["status", "impl_opaque"]
    u16, u32, u64 = construct.Int16ul, construct.Int32ul, construct.Int64ul
    plain = construct.Struct(
        "model_id" / u16,
        "nb_batches" / u16,
        "reserved" / u32,
        "mempool" / u64,
        "input" / u64,
        "output" / u64,
        "user" / construct.Union(0, "user_u64" / u64, "user_ptr" / u64),
        "status" / u32,
        construct.Padding(4),
        "impl_opaque" / u64,
        construct.Padding(8),
    )

    # Union is construct's slowest part here, so it is also timed with the first arm alone.
    one_arm = construct.Struct(
        *("user_u64" / u64 if m.name == "user" else m for m in plain.subcons)
    )

    class User(ctypes.LittleEndianUnion):
        _fields_ = [(arm, ctypes.c_uint64) for arm in arms]

    class Op(ctypes.LittleEndianStructure):
        _fields_ = [
            ("model_id", ctypes.c_uint16),
            ("nb_batches", ctypes.c_uint16),
            ("reserved", ctypes.c_uint32),
            ("mempool", ctypes.c_uint64),
            ("input", ctypes.c_uint64),
            ("output", ctypes.c_uint64),
            ("user", User),
            ("status", ctypes.c_uint32),
            ("impl_opaque", ctypes.c_uint64),
        ]
        _anonymous_ = ["user"]

    flat = [*before, *arms, *after]
    nested = [*before, *(f"user.{arm}" for arm in arms), *after]
    unpack_tuple = struct.Struct("<HHIQQQQI4xQ8x").unpack

    def bare(data: bytes) -> tuple[Any, ...]:
        model, batches, reserved, pool, source, sink, user, status, opaque = unpack_tuple(data)
        return model, batches, reserved, pool, source, sink, user, user, status, opaque

    return {
        "mlgen": attribute_reader(generated.unpack, flat),
        "construct": attribute_reader(plain.parse, nested),
        "construct, no Union": attribute_reader(one_arm.parse, [*before, arms[0], arms[0], *after]),
        "construct, compiled": attribute_reader(plain.compile().parse, nested),
        "ctypes": attribute_reader(Op.from_buffer_copy, flat),
        "struct, a bare tuple": bare,
    }


CASES = [Case("dpdk_mldev", "rte_ml_op", op_readers)]


def seconds_each(read: Reader, records: list[bytes]) -> float:
    """CPU time, which other processes disturb less than they do the clock on the wall."""
    start = time.process_time()
    for record in records:
        read(record)
    return (time.process_time() - start) / len(records)


def best_times(readers: dict[str, Reader], records: list[bytes]) -> dict[str, float]:
    """The readers take turns, in samples of equal duration, so a busy spell hits all alike."""
    batches = {}
    for name, read in readers.items():
        one_pass = seconds_each(read, records * 500) * len(records)
        batches[name] = records * max(1, round(SAMPLE_SECONDS / one_pass))
    rounds = [
        {name: seconds_each(read, batches[name]) for name, read in readers.items()}
        for _ in range(ROUNDS)
    ]
    return {name: min(times[name] for times in rounds) for name in readers}


def run(case: Case) -> None:
    generated = getattr(mlgen.load(case.schema, TARGET), case.type)
    dump, size = (DUMPS / f"{case.type}.{TARGET}.bin").read_bytes(), generated.SIZE
    records = [dump[start : start + size] for start in range(0, len(dump), size)]
    readers = case.readers(generated)
    expected = list(map(readers["mlgen"], records))
    for name, read in readers.items():
        if list(map(read, records)) != expected:
            sys.exit(f"{name} and mlgen disagree on {case.type}")
    times = best_times(readers, records)
    print(f"\n{f'{case.type}, {size} bytes':24}{'ns a record':>12}{'time / mlgen':>14}")
    for name, seconds in times.items():
        print(f"{name:24}{seconds * 1e9:12,.0f}{seconds / times['mlgen']:14.2f}")


if __name__ == "__main__":
    print(f"Python {platform.python_version()}, construct {construct.__version__}")
    for case in CASES:
        run(case)
