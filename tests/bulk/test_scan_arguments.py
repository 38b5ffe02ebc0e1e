"""Counts and strides often come out of a header that numpy read, as integers that wrap."""

import numpy as np
import pytest
from support import require_module

import mlgen

RECORDS, SIZE = 2000, 64


@pytest.fixture
def op():
    return mlgen.load("dpdk_mldev", "x86_64-linux").rte_ml_op


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "ops.bin"
    path.write_bytes(np.random.default_rng(6).bytes(RECORDS * SIZE))
    return path


@pytest.mark.parametrize("number", [np.int16, np.uint16, np.uint64])
def test_a_numpy_count_does_not_wrap(op, dump, number):
    array = mlgen.scan(op, dump, count=number(1500)).array()
    assert array.tobytes() == dump.read_bytes()[: 1500 * SIZE]


@pytest.mark.parametrize("number", [np.uint8, np.int16, np.uint64])
def test_a_numpy_stride_does_not_wrap(op, dump, number):
    chunks = mlgen.scan(op, dump, stride=number(2 * SIZE)).chunks()
    slots = np.frombuffer(dump.read_bytes(), np.uint8).reshape(-1, 2 * SIZE)
    assert b"".join(chunk.tobytes() for chunk in chunks) == slots[:, :SIZE].tobytes()


def test_a_record_is_not_taken_for_its_class(op, dump):
    with pytest.raises(TypeError, match="expected a record class"):
        mlgen.scan(op(), dump)


def test_a_numpy_stride_does_not_wrap_between_partitions(dump):
    require_module("dask")
    options = {"target": "x86_64-linux", "format": "raw", "partition_bytes": 25_600}
    frame = mlgen.read_dask("dpdk_mldev", "rte_ml_op", dump, stride=np.uint16(SIZE), **options)
    assert frame["@address"].compute().tolist() == list(range(0, RECORDS * SIZE, SIZE))
