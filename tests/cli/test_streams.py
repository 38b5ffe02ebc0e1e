"""Records of varying length, in files and in packets, and images with holes."""

import json
import struct

import dpkt
import pytest


@pytest.fixture
def run(cli, write_schema):
    schema = write_schema("""
        types:
          struct message:
            packed: true
            endian: big
            length: total
            fields: [uint16_t total, uint64_t n, 'uint8_t v[]': {count: n, max: 9}]
          struct pair: {fields: [uint8_t a, uint8_t b]}
    """)
    return lambda data, *options, kind="message", command="unpack": cli(
        command, schema, kind, "-", "-t", "arm-linux", *options, stdin=data
    )


def message(*values):
    return struct.pack(">HQ", 10 + len(values), len(values)) + bytes(values)


def capture(*payloads):
    """Raw IP, with packet N at N seconds."""
    data = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    for second, payload in enumerate(payloads, 1):
        udp = dpkt.udp.UDP(sport=1, dport=7, ulen=8 + len(payload), data=payload)
        frame = bytes(dpkt.ip.IP(p=17, data=udp))
        data += struct.pack("<IIII", second, 0, len(frame), len(frame)) + frame
    return data


def columns(text, *keys):
    return [tuple(record[key] for key in keys) for record in json.loads(text)]


def test_each_record_starts_where_the_last_ends(run):
    result = run(message(1, 2) + message() + message(3), "--format", "json")
    assert columns(result.stdout, "@address", "v") == [("0x0", [1, 2]), ("0xc", []), ("0x16", [3])]


@pytest.mark.parametrize(
    "bad", [bytes(10), struct.pack(">HQ", 10, 1 << 60), message(1, 2)[:-1], b"\0"]
)
def test_impossible_record_ends_the_stream(run, bad):
    result = run(message(1) + bad)
    assert result.exit_code == 2 and "record 1 at 0xb: " in result.stderr


def test_stream_refuses_a_stride_and_a_count_past_its_end(run):
    assert "--stride does not apply" in run(message(), "--stride", 16).stderr
    assert "holds 1 record" in run(message(), "--count", 1 << 60).stderr


def test_short_packet_is_reported_and_the_rest_is_written(run, tmp_path):
    data = capture(message(1) + message(2), message(3, 4)[:-1], message(5))
    result = run(data, "--port", 7, "-o", tmp_path / "out.json")
    assert result.exit_code == 2 and "packet 2: " in result.stderr
    text = (tmp_path / "out.json").read_text()
    assert columns(text, "@packet", "v") == [(1, [1]), (1, [2]), (3, [5])]
    assert columns(text, "@time")[2][0].startswith("1970-01-01T00:00:03")


def test_validate_names_the_packet_and_fails_on_a_short_one(run):
    result = run(capture(message(1), message(10)), "--port", 7, command="validate")
    assert result.exit_code == 1 and "record 1 in packet 2" in result.stdout
    assert run(capture(message(1), b"\0"), "--port", 7, command="validate").exit_code == 2


def test_image_with_holes_needs_a_start_and_is_read_to_the_hole(run):
    image = b":020000000102FB\n:020010000304E7\n:00000001FF\n"
    assert "2 bytes from 0x0, 2 bytes from 0x10" in run(image, kind="pair").stderr
    result = run(image, "--at", 0, "--format", "json", kind="pair")
    assert columns(result.stdout, "a", "b") == [(1, 2)]


def test_hex_view_names_the_packet(run):
    result = run(capture(message(1), message(2)), "--format", "hex")
    assert "message [1] in packet 2 at 1970-01-01T00:00:02" in result.stdout


def test_bare_hex_beside_a_stray_control_byte_is_not_read_as_raw(run):
    result = run(b"$ dump it\x07\n01 02 03 04\n", "--format", "json", kind="pair")
    assert columns(result.stdout, "a", "b") == [(1, 2), (3, 4)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_hex_without_a_bom_is_not_read_as_raw(run, encoding):
    result = run("$ dump\n01 02 03 04\n".encode(encoding), kind="pair")
    assert result.exit_code == 2 and "UTF-16" in result.stderr


def test_leftover_bytes_say_when_the_input_was_taken_for_hex(run):
    assert "read as a hex dump" in run(b"ABCDEF", kind="pair").stderr
