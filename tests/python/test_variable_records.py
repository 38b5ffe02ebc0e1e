"""Records whose size follows from a count or a length."""

import copy
import importlib
import struct
import subprocess
import sys

import construct
import pytest

import mlgen

WIRE = """
types:
  struct point:
    fields: [uint8_t x, uint8_t y]
  struct early:
    fields:
      - uint32_t id
      - uint8_t n
      - uint16_t v[]: {count: n, max: 100}
    rules: ["n == 0 || v[0] != 101"]
  struct framed:
    length: total
    fields:
      - uint16_t total
      - uint8_t n
      - struct point points[0]: {count: n}
  struct named:
    fields:
      - int64_t n
      - char name[]: {count: n}
  struct filled:
    length: total
    fields: [uint16_t total, "uint16_t v[]"]
  struct skipping:
    length: words * 2
    fields: [uint8_t words]
  struct shaped:
    fields:
      - uint8_t rank
      - uint8_t sizes[3]: {count: rank}
"""
EARLY = struct.pack("<IBx3H", 7, 3, 1, 2, 3)
FRAMED = struct.pack("<HB2B3s", 8, 1, 4, 5, b"gap")
SAMPLES = [
    ("early", EARLY, {"id": 7, "n": 3, "v": [1, 2, 3]}),
    ("early", struct.pack("<IB3s", 7, 0, b"pad"), {"id": 7, "n": 0, "v": []}),
    ("framed", FRAMED, {"total": 8, "n": 1, "points": [{"x": 4, "y": 5}]}),
    ("named", struct.pack("<q5s", 5, b"ab\0cd"), {"n": 5, "name": "ab"}),
    ("filled", struct.pack("<3HB", 7, 1, 2, 9), {"total": 7, "v": [1, 2]}),
    ("skipping", b"\2abc", {"words": 2}),
]


@pytest.fixture
def wire(load):
    return load(WIRE)


@pytest.fixture
def constructs(wire):
    return importlib.import_module(f"{wire.__name__}.constructs")


@pytest.mark.parametrize(("name", "data", "values"), SAMPLES)
def test_every_byte_survives(wire, constructs, name, data, values):
    cls, parser = getattr(wire, name), construct.GreedyRange(getattr(constructs, name))
    record = cls.unpack(data)
    assert (record.to_dict(), record.pack(), record.violations()) == (values, data, [])
    assert cls.from_dict({**values, "@packet": 1, "@time": ""}) == copy.copy(record)
    assert cls.unpack_from(b"?" + data + b"?", 1) == record
    assert [r.pack() for r in cls.iter_unpack(data * 3)] == [data] * 3
    assert parser.build(parser.parse(data * 3)) == data * 3
    outer = construct.Struct("r" / getattr(constructs, name), "end" / construct.Byte)
    assert outer.compile().parse(data + b"\5").end == 5
    assert outer.build({"r": record, "end": 5}) == data + b"\5"


@pytest.mark.parametrize(
    ("name", "values", "data"),
    [
        ("early", {"id": 7, "v": [1, 2, 3]}, EARLY),
        ("filled", {"v": [5]}, struct.pack("<2H", 4, 5)),
        ("named", {"name": "é"}, struct.pack("<q2s", 2, "é".encode())),
        ("shaped", {"sizes": [8, 9]}, bytes([2, 8, 9, 0])),
    ],
)
def test_what_is_left_out_is_filled_in(wire, constructs, name, values, data):
    cls = getattr(wire, name)
    assert cls(**values).pack() == cls.from_dict(values).pack() == data
    assert getattr(constructs, name).build(values) == data


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("early", {"n": 2, "v": [1]}),
        ("filled", {"total": 8, "v": [5]}),
        ("named", {"n": 1, "name": "ab"}),
        ("named", {"n": 1 << 60, "name": "ab"}),
        ("shaped", {"rank": 1, "sizes": [8, 9]}),
    ],
)
def test_what_is_given_must_agree(wire, constructs, name, values):
    with pytest.raises(mlgen.FieldError):
        getattr(wire, name)(**values).pack()
    with pytest.raises(mlgen.FieldError):
        getattr(wire, name).from_dict(values)
    with pytest.raises(construct.ConstructError):
        getattr(constructs, name).build(values)


def test_only_a_count_that_was_left_out_follows_the_entries(wire):
    made, read = wire.early(id=7, v=[1, 2]), wire.early.unpack(EARLY)
    made.v.append(3)
    assert (repr(made), made.pack()) == ("early(id=7, n=3, v=[1, 2, 3])", EARLY)
    read.v.append(4)
    made.n = 1
    for record in (read, made):
        with pytest.raises(mlgen.FieldError, match="but its count is"):
            record.pack()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("named", struct.pack("<q", 1 << 60), "past the limit"),
        ("named", struct.pack("<q", -1), "negative"),
        ("filled", bytes(2), "length 0 is below"),
        ("framed", struct.pack("<HB3x", 6, 2), "below the 7 bytes"),
        ("early", EARLY + EARLY[:-1], "offset 12: .* is 12 bytes, not 11"),
    ],
)
def test_impossible_sizes_name_their_cause(wire, name, data, cause):
    with pytest.raises(ValueError, match=cause):
        list(getattr(wire, name).iter_unpack(data))


def test_rules_reach_the_entries(wire):
    found = wire.early(v=[101, 99]).violations()
    assert [(v.field, v.rule) for v in found] == [("v[0]", "max"), ("", "n == 0 || v[0] != 101")]


@pytest.mark.parametrize("member", ["struct early e", "struct filled f[2]"])
def test_a_variable_record_cannot_be_a_member(load, member):
    with pytest.raises(mlgen.MlgenError, match="varies in size"):
        load(f'{WIRE}  struct outer:\n    fields: ["{member}"]\n')


def test_an_uncounted_flexible_array_stays_empty_and_may_be_nested(load):
    m = load("""
        types:
          struct inner: {fields: [uint8_t n, "uint8_t v[]"]}
          struct outer: {fields: [struct inner i, uint8_t after]}
    """)
    assert m.outer.unpack(b"\1\2").to_dict() == {"i": {"n": 1, "v": []}, "after": 2}
    with pytest.raises(mlgen.FieldError, match="entries"):
        m.inner(v=[1]).pack()


def test_the_command_line_packs_and_unpacks_a_stream(cli, write_schema):
    arguments = (write_schema(WIRE), "early", "-", "-t", "x86_64-linux")
    stream = cli("pack", *arguments, stdin='{"id": 7, "v": [1, 2, 3]}\n{"id": 8}\n').stdout_bytes
    assert stream == EARLY + struct.pack("<I4x", 8)
    lines = cli("unpack", *arguments, "--format", "jsonl", stdin=stream).stdout
    assert cli("pack", *arguments, stdin=lines).stdout_bytes == stream


def test_generated_code_passes_strict_checks(cli, write_schema, tmp_path):
    built = cli("build", write_schema(WIRE, "wire"), "-t", "x86_64-linux", "-o", tmp_path / "out")
    assert built.exit_code == 0
    for tool in (["ruff", "check"], ["mypy", "--strict"]):
        pytest.importorskip(tool[0])
        command = [sys.executable, "-m", *tool, "out/wire/__init__.py", "out/wire/constructs.py"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout
