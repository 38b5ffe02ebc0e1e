"""Export as people use it."""

import csv
import io
import json
import os
import struct
import subprocess
import sys

import pytest
from support import missing, require_module

import mlgen

SCHEMA = """
types:
  enum state: {values: {IDLE: 0, BUSY: 1}}
  struct point: {fields: [int16_t x, int16_t y]}
  struct job:
    fields:
      - uint64_t id
      - enum state state
      - struct point points[2]
      - char name[8]
      - union: {select: state, fields: ["int32_t left": {when: BUSY}]}
  struct frame: {fields: [uint8_t n, "struct point points[]": {count: n}]}
  struct note: {fields: [uint8_t n, "char text[]": {count: n}]}
"""
TOP = 2**64 - 1
TARGET = "x86_64-linux"


def job(id=0, state=0, name=b"", left=0):
    return struct.pack("<QI4h8si", id, state, 1, -2, 3, -4, name, left)


JOBS = job(TOP, 1, b"first", -7) + job(5, 9, b"second")


@pytest.fixture
def schema(write_schema):
    return write_schema(SCHEMA)


@pytest.fixture
def unpack(cli, schema):
    return lambda data, *options, type="job": cli(
        "unpack", schema, type, "-", "-t", TARGET, *options, stdin=data
    )


def table_of(result):
    pa = require_module("pyarrow")
    return (
        require_module("pyarrow.parquet").ParquetFile(pa.BufferReader(result.stdout_bytes)).read()
    )


def test_csv_is_flat_and_its_header_is_text(unpack):
    points = "points[0].x,points[0].y,points[1].x,points[1].y"
    assert unpack(JOBS, "--format", "csv").stdout.splitlines() == [
        f"'@index,'@address,id,state,{points},name,'@bytes,left",
        f'0,0x0,{TOP},BUSY,1,-2,3,-4,"first",,-7',
        '1,0x20,5,9,1,-2,3,-4,"second",0x00000000,',
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1", "\r=1", "'x", '="é"'])
def test_text_stays_text_in_a_spreadsheet(unpack, text):
    data = job(state=1, name=text.encode(), left=-1)
    output = unpack(data, "--format", "csv", "--fields", "name,left").stdout_bytes.decode()
    assert list(csv.reader(io.StringIO(output, newline="")))[1] == ["'" + text, "-1"]


def test_a_lone_empty_cell_is_not_an_empty_line(unpack):
    assert unpack(JOBS, "--format", "csv", "--fields", "left").stdout == 'left\n-7\n""\n'


@pytest.mark.parametrize("repeats", [1, 5000])
def test_fields_and_where_mean_the_same_for_small_and_large_inputs(unpack, repeats):
    options = JOBS * repeats, "--fields", "points.y, id,@index", "--where", "id < 9", "--format"
    indexes = range(1, 2 * repeats, 2)
    expected = [{"points": [{"y": -2}, {"y": -4}], "id": 5, "@index": i} for i in indexes]
    assert json.loads(unpack(*options, "json").stdout) == expected
    assert list(map(json.loads, unpack(*options, "jsonl").stdout.splitlines())) == expected
    assert unpack(*options, "csv").stdout.splitlines() == [
        "points[0].y,points[1].y,id,'@index",
        *(f"-2,-4,5,{i}" for i in indexes),
    ]
    assert table_of(unpack(*options, "parquet")).to_pylist() == expected


def test_fields_prune_the_tree(unpack):
    assert unpack(job(7), "--fields", "id").stdout == "job [0] at 0x0\n└─ id  7\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fields", "nmae"], "did you mean 'name'?"),
        (["--fields", "points.z"], "unknown member of struct point 'z'"),
        (["--fields", "id.x"], "'id' is not a struct or a union"),
        (["--fields", "points[0]"], "name the whole array"),
        (["--fields", ""], "the list of fields is empty"),
        (["--fields", "id", "--format", "hex"], "cannot choose fields"),
        (["--follow"], "cannot follow"),
        (["--where", "1 / (id - 5)"], "record 1 at 0x20: --where has no value: division by zero"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_file(unpack, tmp_path, options, message):
    result = unpack(JOBS, "-o", tmp_path / "out.csv", *options)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not list(tmp_path.glob("*out*"))


def test_no_records_still_give_the_columns(unpack):
    options = JOBS, "--where", "id == 1", "--fields", "id", "--format"
    assert unpack(*options, "csv").stdout == "id\n"
    assert table_of(unpack(*options, "parquet")).to_pydict() == {"id": []}


def test_a_flexible_array_is_one_column(unpack):
    data = struct.pack("<Bx4hBx", 2, 1, 2, 3, 4, 0)
    options = data, "--fields", "n,points.y", "--format"
    lines = unpack(*options, "csv", type="frame").stdout.splitlines()
    assert list(csv.reader(lines))[1:] == [["2", '[{"y":2},{"y":4}]'], ["0", "[]"]]
    notes = b"\2=1\0\1a", "--fields", "text", "--format"
    assert unpack(*notes, "csv", type="note").stdout == 'text\n"\'=1"\n""\n"a"\n'
    points = table_of(unpack(*options, "parquet", type="frame"))["points"].to_pylist()
    assert points == [[{"y": 2}, {"y": 4}], []]
    assert table_of(unpack(*notes, "parquet", type="note"))["text"].to_pylist() == ["=1", "", "a"]


def test_records_from_packets_say_which(unpack):
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    capture = header + struct.pack("<4I", 86400, 0, len(JOBS), len(JOBS)) + JOBS
    options = capture, "--frame-offset", 0, "--fields", "@packet,@time,id", "--format"
    expected = json.loads(unpack(*options, "json").stdout)
    assert [(r["@packet"], r["@time"][:10]) for r in expected] == [(1, "1970-01-02")] * 2
    lines = unpack(*options, "csv").stdout.splitlines()[1:]
    assert lines == [",".join(map(str, record.values())) for record in expected]
    assert table_of(unpack(*options, "parquet")).to_pylist() == expected


def run(schema, data, *options, prelude="", **streams):
    program = f"import sys; {prelude}from mlgen.cli import main; main()"
    arguments = ["unpack", schema, "job", "-", "-t", TARGET, *options]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], input=data, check=False, **streams
    )


def test_parquet_refuses_a_terminal(schema):
    if not hasattr(os, "openpty"):
        missing("a pseudo-terminal")
    ends = os.openpty()
    done = run(schema, JOBS, "--format", "parquet", stdout=ends[1])
    for end in ends:
        os.close(end)
    assert (done.returncode, b"write it to a file with -o" in done.stderr) == (2, True)


def test_only_parquet_needs_pyarrow(schema):
    hidden = "sys.modules['pyarrow'] = None; "
    for form, lines in [("jsonl", 10_000), ("csv", 10_001)]:
        assert (
            run(schema, JOBS * 5000, "--format", form, prelude=hidden).stdout.count(b"\n") == lines
        )
    done = run(schema, JOBS, "--format", "parquet", prelude=hidden)
    assert done.returncode == 2
    assert b"in your checkout of mlgen, run: pip install '.[arrow]'" in done.stderr


@pytest.fixture
def scan(schema, tmp_path):
    require_module("pyarrow")
    (tmp_path / "jobs.bin").write_bytes(JOBS)
    return mlgen.scan(mlgen.load(schema, TARGET).job, tmp_path / "jobs.bin")


def test_arrow_keeps_the_structure(scan):
    pa = require_module("pyarrow")
    types = {field.name: field.type for field in pa.table(scan).schema}
    assert types["points"] == pa.list_(pa.struct({"x": pa.int16(), "y": pa.int16()}), 2)
    assert types["id"] == types["@index"] == types["@address"] == pa.uint64()


def test_duckdb_takes_the_stream(scan):
    query = 'SELECT id, state, points[2].y, "left" FROM scan ORDER BY "@index"'
    rows = require_module("duckdb").sql(query).fetchall()
    assert rows == [(TOP, "BUSY", -4, -7), (5, "9", -4, None)]


def test_polars_takes_the_stream(scan):
    frame = require_module("polars").DataFrame(scan)
    assert frame.select("id", "state", "left").rows() == [(TOP, "BUSY", -7), (5, "9", None)]


def test_pandas_takes_the_stream(scan):
    frame = require_module("pandas").DataFrame.from_arrow(scan)
    assert frame[["id", "name"]].to_dict("list") == {"id": [TOP, 5], "name": ["first", "second"]}


def test_a_pointer_is_64_bits_on_every_target(cli, write_schema):
    schema = write_schema("types: {struct link: {fields: [void *next]}}")
    options = "-t", "powerpc-linux", "--format", "parquet"
    pointers = table_of(cli("unpack", schema, "link", "-", *options, stdin=b"\xff\0\0\1"))["next"]
    assert (str(pointers.type), pointers.to_pylist()) == ("uint64", [0xFF000001])
