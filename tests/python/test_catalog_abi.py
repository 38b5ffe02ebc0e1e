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
pytestmark = pytest.mark.parametrize(("schema", "target"), ANSWERS)
load = cache(mlgen.load)


def samples(schema, target):
    """Every recorded type: one that the schema lacks fails each test."""
    module = load(schema, target)
    for name, sample in ANSWERS[schema, target].items():
        yield module, name, sample


def filled_samples(schema, target):
    """The largest types are recorded with only their size and alignment."""
    return [found for found in samples(schema, target) if "bytes" in found[2]]


def text_of(module, name, path):
    """For a path to one character, the path of its char array and the index."""
    if found := re.fullmatch(r"(.*)\[(\d+)\]", path):
        records = numpy.zeros(1, getattr(module.dtypes, name))
        array = module.dtypes.get_field(records, getattr(module, name), found[1])
        if array.dtype.kind == "S" and array.ndim == 1:
            return found[1], int(found[2])
    return None


def contents(module, name, sample):
    """The sample's values, with each char array as the text before its NUL, and its bytes.

    The compiler also set characters after the NUL. No text can write those, so they are cleared.
    """
    values, data = {}, bytearray.fromhex(sample["bytes"])
    for path, value in sample["values"].items():
        if text := text_of(module, name, path):
            array, index = text
            if index == len(values.setdefault(array, "")):
                values[array] += chr(value)
            else:
                data[sample["offsets"][path]] = 0
        else:
            values[path] = value
    return values, bytes(data)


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
        for path, offset in sample.get("offsets", {}).items():
            if text := text_of(module, name, path):
                # Text is read as a copy, so see where a written character lands.
                marked = numpy.zeros(1, dtype)
                module.dtypes.set_field(marked, cls, text[0], "." * text[1] + "X")
                assert marked.tobytes().index(b"X") == offset, (name, path)
            else:
                view = module.dtypes.get_field(records, cls, path)
                assert view.ctypes.data - records.ctypes.data == offset, (name, path)


def test_class_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in filled_samples(schema, target):
        cls, data = getattr(module, name), bytes.fromhex(sample["bytes"])
        values, expected = contents(module, name, sample)
        # The constructor is what sets a read-only member.
        outermost = {path: v for path, v in values.items() if path.isidentifier()}
        read, written = cls.unpack(data), cls(**outermost)
        for path, value in values.items():
            assert follow(read, steps(path), by_attribute) == value, (name, path)
            if path not in outermost:
                assign(written, path, value, by_attribute)
        assert written.pack() == expected, name
        assert read.pack() == data, name


def test_construct_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in filled_samples(schema, target):
        parser, data = getattr(module.constructs, name), bytes.fromhex(sample["bytes"])
        values, expected = contents(module, name, sample)
        read, written = parser.parse(data), parser.parse(bytes(len(data)))
        for path, value in values.items():
            assert follow(read, steps(path), by_item) == value, (name, path)
            assign(written, path, value, by_item)
        assert parser.build(written) == expected, name


def test_dtype_reads_values_and_writes_bytes(schema, target):
    for module, name, sample in filled_samples(schema, target):
        cls, dtype = getattr(module, name), getattr(module.dtypes, name)
        values, expected = contents(module, name, sample)
        read = numpy.frombuffer(bytes.fromhex(sample["bytes"]), dtype)
        written = numpy.zeros(1, dtype)
        for path, value in values.items():
            found = module.dtypes.get_field(read, cls, path)[0]
            if isinstance(value, str):
                found = found.decode()
            assert found == value, (name, path)
            module.dtypes.set_field(written, cls, path, value)
        assert written.tobytes() == expected, name
