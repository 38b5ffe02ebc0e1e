"""The catalog against what C compilers answered for the vendors' own headers."""

import json
import re
from functools import cache

import numpy
import pytest
from support import ROOT

import mlgen

ANSWERS = {
    (path.stem, target): types
    for path in sorted((ROOT / "tests" / "data" / "abi").glob("*.json"))
    for target, types in json.loads(path.read_text("utf-8"))["targets"].items()
}
REQUIRED = {
    "dpdk_mldev": {"rte_ml_op", "rte_ml_buff_seg"},
    "odp_ml": {"odp_ml_compl_param_t"},
    "sima_plugin": {"SimaPluginLogicalInput", "SimaPluginQuantSpec"},
    "sima_ev": {"sima_ev_tiled_desc", "sima_ev_tensor_desc", "sima_ev_tess_config_v1"},
}
pytestmark = pytest.mark.parametrize(("schema", "target"), ANSWERS)
load = cache(mlgen.load)


def samples(schema, target):
    module = load(schema, target)
    found = {name: s for name, s in ANSWERS[schema, target].items() if hasattr(module, name)}
    assert found.keys() >= REQUIRED[schema]
    for name, sample in found.items():
        yield module, name, sample


def steps(path):
    return [int(step) if step.isdigit() else step for step in re.findall(r"\w+", path)]


def by_item(value, step):
    return value[step]


def by_attribute(value, step):
    return value[step] if isinstance(step, int) else getattr(value, step)


def follow(value, path, get):
    for step in path:
        value = get(value, step)
    return value


def assign(root, path, value, get):
    *outer, last = steps(path)
    parent = follow(root, outer, get)
    if get is by_attribute and isinstance(last, str):
        setattr(parent, last, value)
    else:
        parent[last] = value


def test_size_alignment_and_offsets_are_the_compilers(schema, target):
    for module, name, sample in samples(schema, target):
        cls, dtype = getattr(module, name), getattr(module.dtypes, name)
        assert (sample["size"], sample["align"]) == (cls.SIZE, cls.ALIGN), name
        assert getattr(module.constructs, name).sizeof() == dtype.itemsize == sample["size"], name
        records = numpy.zeros(1, dtype)
        for path, offset in sample["offsets"].items():
            view = module.dtypes.get_field(records, cls, path)
            assert view.ctypes.data - records.ctypes.data == offset, (name, path)


def test_class_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in samples(schema, target):
        cls, data = getattr(module, name), bytes.fromhex(sample["bytes"])
        # The constructor is what sets a read-only member.
        outermost = {path: v for path, v in sample["values"].items() if path.isidentifier()}
        read, written = cls.unpack(data), cls(**outermost)
        for path, value in sample["values"].items():
            assert follow(read, steps(path), by_attribute) == value, (name, path)
            if path not in outermost:
                assign(written, path, value, by_attribute)
        assert written.pack() == data, name


def test_construct_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in samples(schema, target):
        parser, data = getattr(module.constructs, name), bytes.fromhex(sample["bytes"])
        read, written = parser.parse(data), parser.parse(bytes(len(data)))
        for path, value in sample["values"].items():
            assert follow(read, steps(path), by_item) == value, (name, path)
            assign(written, path, value, by_item)
        assert parser.build(written) == data, name


def test_dtype_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in samples(schema, target):
        cls, dtype = getattr(module, name), getattr(module.dtypes, name)
        data = bytes.fromhex(sample["bytes"])
        read, written = numpy.frombuffer(data, dtype), numpy.zeros(1, dtype)
        for path, value in sample["values"].items():
            assert module.dtypes.get_field(read, cls, path)[0] == value, (name, path)
            module.dtypes.set_field(written, cls, path, value)
        assert written.tobytes() == data, name
