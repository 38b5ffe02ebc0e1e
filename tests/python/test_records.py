"""Generated classes: storage, errors, the JSON shape and rules."""

import re

import pytest

import mlgen

RULED = """
params:
  uint32_t max_id: {}
types:
  enum kind:
    values: {A: 0, B: 1}
  struct r:
    fields:
      - uint8_t magic: {equals: 7}
      - uint8_t spare: {reserved: true}
      - uint8_t kind: {enum: kind}
      - uint8_t n
      - int8_t sizes[2]: {count: n, min: 1}
      - int8_t id
      - int8_t step: {default: 1}
    rules:
      - check: kind != B || id <= max_id
      - check: id / step != -1
"""


def test_union_arms_share_storage(m):
    record = m.mixed(real=1.0)
    assert record.word == 0x3F800000
    record.octets[0][0] = 5
    assert (record.word, record.at.x) == (0x3F800005, 5)
    record.at.x = -1
    assert m.mixed.unpack(record.pack()).word == 0x3F8000FF


def test_change_deep_in_an_arm_is_packed():
    cls = mlgen.load("sima_ev", "aarch64-linux").sima_ev_tess_config_v1
    config = cls()
    config.output.physical.tiled.rank = 3
    assert cls.unpack(config.pack()).output.physical.tiled.rank == 3


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("state", 256),
        ("next", -1),
        ("ratio", 1e60),
        ("weight", "1"),
        ("name", "1234567"),
        ("grid[1][2]", 1 << 15),
        ("many", [1]),
        ("points[1].y", 0.5),
        ("origin", 3),
        ("word", 1 << 32),
        ("octets[1][0]", 256),
    ],
)
def test_value_that_does_not_fit_names_its_field(m, path, value):
    with pytest.raises(mlgen.FieldError) as caught:
        exec(f"r.{path} = value; r.pack()", {"r": m.mixed(), "value": value})  # noqa: S102
    assert caught.value.field == path


def test_buffers_of_the_wrong_size_are_refused(m):
    with pytest.raises(ValueError, match="8 bytes, not 7"):
        m.point.unpack(bytes(7))
    with pytest.raises(ValueError, match="3 bytes are left over"):
        m.point.iter_unpack(bytes(11))
    with pytest.raises(ValueError, match="do not fit"):
        m.point().pack_into(bytearray(8), 1)


def test_read_only_member_is_set_only_by_the_constructor(load):
    record = load("types: {struct r: {fields: [{uint8_t id: {readonly: true}}]}}").r(id=4)
    with pytest.raises(AttributeError, match="id is read-only"):
        record.id = 5
    assert record.pack() == b"\4"


def test_json_shape(m):
    record = m.mixed(state=1, mode=13, ratio=float("-inf"), name=b"\xff", next=16)
    record.detail.progress = 9
    expected = {
        "ready": False,
        "state": "BUSY",
        "mode": ["POLL", "EVENT", 8],
        "ratio": "-inf",
        "name": [255, 0, 0, 0, 0, 0],
        "next": "0x10",
        "word": 0,
        "at": {"x": 0, "y": 0},
        "detail": {"progress": 9},
    }
    assert [item for item in record.to_dict().items() if item[0] in expected] == [*expected.items()]
    record.state = 77
    assert record.to_dict()["detail"] == {"@bytes": "0900000000000000"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"origin": {"yy": 1}}, "origin.yy: struct point has no such member; did you mean 'y'?"),
        ({"state": "DONE"}, "state: 'DONE' is not in state"),
        ({"word": 1, "real": 2.0}, "disagrees with"),
        ({"state": "BUSY", "detail": {"reason": "x"}}, "detail.reason: this arm is not"),
        ({"weight": ".5e-00001"}, "weight: expected a number"),
    ],
)
def test_from_dict_refuses_with_the_cause(m, data, message):
    with pytest.raises(mlgen.FieldError, match=re.escape(message)):
        m.mixed.from_dict(data)


@pytest.mark.parametrize(
    ("values", "broken"),
    [
        ({}, []),
        ({"magic": 1, "spare": 1}, [("magic", "equals"), ("spare", "reserved")]),
        ({"kind": 9}, [("kind", "enum")]),
        ({"n": 1}, [("sizes[0]", "min")]),
        ({"n": 3, "sizes": [1, 1]}, [("sizes", "count")]),
        ({"kind": 1, "id": 6}, [("", "kind != B || id <= max_id")]),
        ({"step": 0}, [("", "id / step != -1")]),
        ({"id": -1, "step": 2}, []),  # C truncates to 0, where Python would floor to -1.
    ],
)
def test_violations(load, values, broken):
    assert [(v.field, v.rule) for v in load(RULED).r(**values).violations(max_id=5)] == broken


def test_rule_is_skipped_only_where_it_reaches_a_missing_param(load):
    cls = load(RULED).r
    assert cls(kind=0).violations() == []
    assert [violation.skipped for violation in cls(kind=1).violations()] == [True]
    with pytest.raises(TypeError, match="max_idd"):
        cls().violations(max_idd=1)
