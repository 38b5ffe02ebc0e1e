"""Classes, constructs and dtypes keep every byte, and agree."""

import copy
import io
import pickle
import random

import construct
import numpy
import pytest
from sampling import leaves, noise

import mlgen


@pytest.mark.parametrize("target", ["x86_64-linux", "s390x-linux"])
@pytest.mark.parametrize(
    ("schema", "name"),
    [(None, "mixed"), ("dpdk_mldev", "rte_ml_op"), ("sima_ev", "sima_ev_tensor_desc")],
)
def test_random_bytes_survive_and_decoders_agree(mixed_path, schema, name, target):
    module = mlgen.load(schema or mixed_path, target)
    cls, parser, dtype = (getattr(x, name) for x in (module, module.constructs, module.dtypes))
    for data in noise(cls.SIZE):
        record, parsed, array = cls.unpack(data), parser.parse(data), numpy.frombuffer(data, dtype)
        assert record.pack() == parser.build(parsed) == array.copy().tobytes() == data
        assert cls.from_dict(record.to_dict()).to_dict() == record.to_dict()
        for path, value, other in leaves(record, parsed):
            third = module.dtypes.get_field(array, cls, path).tolist()[0]
            if isinstance(third, bytes):
                third = third.decode(errors="surrogateescape")
            assert value == other == third or all(map(numpy.isnan, (value, other, third))), path


def test_copies_keep_every_byte(m):
    for data in noise(m.mixed.SIZE, 3):
        record = m.mixed.unpack(data)
        assert bytes(copy.deepcopy(record)) == bytes(pickle.loads(pickle.dumps(record))) == data


@pytest.mark.parametrize("compiled", [False, True])
def test_construct_embeds_in_a_users_struct(m, compiled):
    outer = construct.Struct(
        "n" / construct.Byte, "body" / m.constructs.mixed[construct.this.n], "end" / construct.Byte
    )
    outer = outer.compile() if compiled else outer
    body = random.Random(1).randbytes(m.mixed.SIZE)
    data = b"\2" + body * 2 + b"\7"
    parsed = outer.parse(data)
    assert (parsed.end, parsed.body[1].word) == (7, m.mixed.unpack(body).word)
    assert outer.build(parsed) == data
    with pytest.raises(construct.StreamError):
        outer.parse(data[:-9])


def test_construct_builds_the_arm_that_changed(m):
    parsed = m.constructs.mixed.parse(m.mixed(word=1).pack())
    parsed.octets[1][0] = 2
    assert m.mixed.unpack(m.constructs.mixed.build(parsed)).word == 0x020001


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"origin": {"x": 200}}, "origin -> x"),
        ({"word": 1, "real": 2.0}, "disagrees"),
        ({"_word": 1}, "_word"),
        ({"detail": {"@bytes": "01" * 8}}, "@bytes"),
    ],
)
def test_construct_refuses_what_it_would_not_write(m, given, named):
    with pytest.raises(construct.ConstructError, match=named):
        m.constructs.mixed.build(given)


def test_dtype_survives_save_and_memoryview(m):
    data = b"".join(noise(m.mixed.SIZE, 2))
    array, file = numpy.frombuffer(data, m.dtypes.mixed), io.BytesIO()
    numpy.save(file, array)
    file.seek(0)
    loaded = numpy.load(file)
    assert loaded.dtype == array.dtype
    assert loaded.tobytes() == memoryview(array).tobytes() == data


def test_set_field_reaches_any_arm(m):
    array = numpy.zeros(2, m.dtypes.mixed)
    m.dtypes.set_field(array, m.mixed, "octets[0][1]", [1, 2])
    m.dtypes.set_field(array, m.mixed, "detail.reason", "ab")
    assert array["word"].tolist() == [0x100, 0x200]
    assert array["detail"]["progress"].tolist() == [0x6261] * 2


@pytest.mark.parametrize(
    ("path", "values"), [("at.x", [1, 128]), ("word", 1.5), ("real", 1e60), ("name", "1234567")]
)
def test_set_field_changes_nothing_if_a_value_does_not_fit(m, path, values):
    array = numpy.zeros(2, m.dtypes.mixed)
    with pytest.raises(mlgen.FieldError, match=path):
        m.dtypes.set_field(array, m.mixed, path, values)
    assert not any(array.tobytes())


def test_set_field_refuses_to_change_a_copy(m):
    with pytest.raises(TypeError, match="in place"):
        m.dtypes.set_field(list(numpy.zeros(2, m.dtypes.mixed)), m.mixed, "word", 1)
