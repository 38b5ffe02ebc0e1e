"""Memory, recognition of formats, and firmware images."""

import bz2
import gzip
import lzma
import random
import subprocess
import sys

import pytest
from support import require

import mlgen

DATA = random.Random(1).randbytes(300)


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data, **options):
        path = tmp_path / f"dump{len(list(tmp_path.iterdir()))}"
        path.write_bytes(data)
        return mlgen.open_dump(path, **options)

    return open_bytes


@pytest.fixture(params=["ihex", "srec"])
def image(request, tmp_path):
    """DATA across a 64 KiB boundary, as objcopy writes it."""
    (tmp_path / "in").write_bytes(DATA)
    options = "-I", "binary", "-O", request.param, "--change-addresses", "0x800ff80"
    subprocess.run([require("objcopy"), *options, "in", "out"], cwd=tmp_path, check=True)
    return (tmp_path / "out").read_bytes()


def test_memory_agrees_with_a_dictionary_of_bytes():
    rng = random.Random(2)
    for _ in range(300):
        spans = [(rng.randrange(60), rng.randrange(12)) for _ in range(rng.randrange(9))]
        memory = mlgen.Memory(
            (a, rng.choice([bytes, memoryview])(DATA[a : a + n])) for a, n in spans
        )
        held = {a + i for a, n in spans for i in range(n)}
        for address in range(72):
            end = next(a for a in range(address, 99) if a not in held)
            assert memory.extent(address) == end - address
            assert memory.read(address, end - address) == DATA[address:end]
            with pytest.raises(mlgen.NotCapturedError) as caught:
                memory.read(address, 1 << 60)
            assert caught.value.address == end


def test_overlapping_segments_must_agree():
    with pytest.raises(mlgen.MlgenError, match="two different values for address 0x3"):
        mlgen.Memory([(0, b"abcd"), (2, b"cXe")])


@pytest.mark.parametrize(("module", "name"), [(gzip, "gzip"), (lzma, "xz"), (bz2, "bzip2")])
def test_compressed_file_is_refused_by_name_unless_called_raw(opened, module, name):
    data = module.compress(DATA)
    with pytest.raises(mlgen.MlgenError, match=f"compressed with {name}"):
        opened(data)
    assert opened(data, format="raw", base=16).read(16, len(data)) == data


@pytest.mark.parametrize("option", [{"port": 0}, {"exe": "a"}, {"word_order": "big"}])
def test_option_of_another_format_is_refused(opened, option):
    with pytest.raises(mlgen.MlgenError, match="applies to .* is read as raw bytes"):
        opened(DATA, **option)


@pytest.mark.parametrize(
    "save",
    [
        bytes,
        bytes.lower,
        lambda text: text.decode().encode("utf-16"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\r\n", b"\n"),
        lambda text: b"$ cat image\n\n" + text + b"$ \n",
    ],
)
def test_firmware_gives_its_bytes_at_their_addresses(opened, image, save):
    assert opened(save(image)).segments == [(0x800FF80, DATA)]


def test_damaged_firmware_is_refused(opened, image):
    lines = image.splitlines(keepends=True)
    with pytest.raises(mlgen.MlgenError, match="cut short"):
        opened(b"".join(lines[:-1]))
    lines[2] = lines[2][:14] + (b"1" if lines[2][14:15] == b"0" else b"0") + lines[2][15:]
    with pytest.raises(mlgen.MlgenError, match=":3: bad .* crc"):
        opened(b"".join(lines))


def test_intel_hex_offset_wraps_within_its_segment(opened):
    memory = opened(b":020000021000EC\n:02FFFF000102FD\n:00000001FF\n")
    assert memory.segments == [(0x10000, b"\2"), (0x1FFFF, b"\1")]


def test_mutated_firmware_never_gives_a_wrong_byte(opened, image):
    rng = random.Random(3)
    for _ in range(300):
        data = bytearray(image)
        at = rng.randrange(len(data))
        if data[at - 1] == ord("S"):  # the checksum leaves an S-record's type out
            continue
        data[at] = rng.choice(b"0123456789ABCDEFS:\n \0\xff")
        try:
            memory = opened(data, format="ihex" if image[:1] == b":" else "srec")
        except mlgen.MlgenError:
            continue
        assert memory.segments == [(0x800FF80, DATA)], data


def test_raw_file_needs_no_heavy_library(tmp_path):
    (tmp_path / "raw").write_bytes(DATA)
    code = "import mlgen, sys; mlgen.open_dump('raw'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"elftools", "bincopy", "dpkt", "numpy"} & set(loaded)
