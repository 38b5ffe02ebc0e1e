"""`pack --base` and `unpack --format hex`."""

import json
import struct
import subprocess

import pytest
from support import require

SCHEMA = """
types:
  struct extra: {align: 32, fields: [double scale, "uint16_t id: 9"]}
  struct node:
    fields:
      - int32_t value: {max: 1000}
      - struct node *next
  struct job:
    fields:
      - uint8_t rank
      - const int64_t *sizes: {count: rank}
      - const char *name
      - uint16_t argc
      - char **argv: {count: argc}
      - struct node *lists[2]
      - uint32_t handle: {points_to: struct node}
      - union:
          fields: [uintptr_t user_bits, void *user]
"""
BASE = 0x30000000
JOB = {
    "sizes": [3, -224],
    "name": "r\u00e9snet",
    "argv": ["a", {"value": "0xb"}, None],
    "lists": [
        {"address": "0x10", "value": {"value": 1, "next": {"value": 2, "next": {"address": 16}}}},
        {"address": "0x10", "error": "a cycle"},
    ],
    "handle": {"value": 7},
    "user": {"scale": 0.5, "id": 300},
}
WALKER = r"""
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
struct __attribute__((aligned(32))) extra { double scale; uint16_t id : 9; };
struct node { int32_t value; struct node *next; };
struct job {
    uint8_t rank; const int64_t *sizes; const char *name; uint16_t argc; char **argv;
    struct node *lists[2]; uint32_t handle; union { uintptr_t user_bits; void *user; };
};
int main(int argc, char **argv) {
    struct job *jobs = (void *)0x30000000;
    if (mmap(jobs, 4096, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0) != jobs) return 1;
    struct job *j = &jobs[1];
    struct extra *e = j->user;
    struct node *n = j->lists[0];
    printf("%s %d %lld %lld %s\n", jobs->name, j->rank, (long long)j->sizes[0],
           (long long)j->sizes[1], j->name);
    printf("%d %s %s %d\n", j->argc, j->argv[0], j->argv[1], !j->argv[2]);
    printf("%d %d %d %d\n", n->value, n->next->value, n->next->next == n, j->lists[1] == n);
    printf("%d %.1f %d\n", ((struct node *)(uintptr_t)j->handle)->value, e->scale, e->id);
    return j->user_bits % 32 || (uintptr_t)j->sizes % _Alignof(int64_t);
}
"""


@pytest.fixture
def pack(cli, write_schema):
    def run(name, data, *options, target="x86_64-linux"):
        text = data if isinstance(data, str) else json.dumps(data)
        return cli("pack", write_schema(SCHEMA), name, "-", "-t", target, *options, stdin=text)

    return run


@pytest.mark.parametrize(
    ("target", "cc", "emulator"),
    [(None, "gcc", None), ("powerpc-linux", "powerpc-linux-gnu-gcc", "qemu-ppc")],
)
def test_c_walks_an_image_mapped_at_its_base(cli, write_schema, tmp_path, target, cc, emulator):
    source, program, image = tmp_path / "walk.c", tmp_path / "walk", tmp_path / "image.bin"
    source.write_text(WALKER)
    runner, flags = ([require(emulator)], ["-static"]) if emulator else ([], [])
    subprocess.run([require(cc), *flags, source, "-o", program], check=True)
    options = ["--base", BASE, "--cast", "user=extra", "-o", image, *["-t", target] * bool(target)]
    text = json.dumps([{"name": "odd!"}, JOB])
    result = cli("pack", write_schema(SCHEMA), "job", "-", *options, stdin=text)
    assert result.exit_code == 0, result.stderr
    walked = subprocess.run([*runner, program, image], capture_output=True, check=True).stdout
    assert walked.decode() == "odd! 2 3 -224 r\u00e9snet\n3 a 0xb 1\n1 2 1 1\n7 0.5 300\n"


def test_followed_output_packs_again_at_another_base(pack, cli, write_schema):
    cast = ("--cast", "user=extra")
    image = pack("job", JOB, "--base", BASE, *cast).stdout_bytes
    options = ["-t", "x86_64-linux", "--base", BASE, "--count", 1, "--follow", "--format", "json"]
    followed = cli("unpack", write_schema(SCHEMA), "job", "-", *options, *cast, stdin=image)
    moved = pack("job", followed.stdout, "--base", 0x4000, *cast)
    assert moved.exit_code == 0, followed.stderr + moved.stderr
    assert moved.stdout_bytes == pack("job", JOB, "--base", 0x4000, *cast).stdout_bytes


def test_top_records_are_named_by_their_address(pack):
    ring = [{"@address": i + 1, "value": i, "next": {"address": 2 - i}} for i in (0, 1)]
    assert pack("node", ring, "--base", 64).stdout_bytes == struct.pack("<i4xQi4xQ", 0, 80, 1, 64)


def test_a_chain_goes_as_deep_as_json_does(pack):
    def chain(length):
        return pack("node", '{"next":' * length + "null" + "}" * length, "--base", 16)

    links = [link for _, link in struct.iter_unpack("<QQ", chain(800).stdout_bytes)]
    assert links == [*range(32, 16 * 801, 16), 0]
    assert "nested too deeply" in chain(200_000).stderr


def test_rules_apply_to_pointees(pack):
    result = pack("node", {"next": {"next": {"value": 1001}}}, "--base", 16)
    assert (result.exit_code, result.stdout_bytes) == (1, b"")
    assert "record 0: next.next: value = 1001: must be at most 1000" in result.stderr


@pytest.mark.parametrize(
    ("data", "base", "message"),
    [
        ({"name": "text"}, None, "name: a pointee needs an address; pass --base"),
        ({}, 2, "misaligned"),
        ({"name": "text"}, 2**32 - 36, "32-bit pointers"),
        ({"rank": 3, "sizes": [1]}, 16, "sizes: 1 entry is given, but its count is 3"),
        ({"sizes": [1, "x"]}, 16, "sizes[1]: expected an integer"),
        ({"name": {"address": "0x9", "error": "not captured"}}, 16, "would dangle"),
        ({"name": {"address": 5, "value": "a"}, "lists": [{"address": 5}, None]}, 16, "needs 8"),
        ({"@address": 5, "rank": 9, "sizes": {"address": 5}}, 16, "needs 72 bytes"),
        ({"@address": 5, "sizes": {"address": 5}}, 16, "give 'rank'"),
        ({"name": "a\0b"}, 16, "ends at a NUL"),
        ({"user": {"scale": 1}}, 16, "--cast"),
        ({"@address": 5, "name": {"address": 5}}, 0, "would be NULL"),
        ({"argv": [{"address": 5, "value": text} for text in "ab"]}, 16, "another value"),
        ({"lists": [{"nxet": None}, None]}, 16, "lists[0].nxet: struct node has no such"),
    ],
)
def test_what_would_make_a_wrong_image_is_refused(pack, data, base, message):
    result = pack("job", data, *["--base", base] * (base is not None), target="i686-linux")
    assert (result.exit_code, result.stdout_bytes) == (2, b"")
    assert message in result.stderr


def test_hex_view_shows_each_byte_once_beside_its_field(cli, write_schema):
    schema = write_schema("""
        types:
          struct view:
            fields:
              - uint8_t low:3
              - uint8_t kind:5
              - uint16_t words[9]
              - union body:
                  select: kind
                  fields: ["uint8_t small": {when: 1}, "uint32_t large": {when: 2}]
              - uint8_t n
              - uint16_t tail[]: {count: n}
        """)
    data = struct.pack("<Bx9HIBx2H", 0x0D, *range(9), 0xFF07, 2, 5, 6)
    result = cli("unpack", schema, "view", "-", "-t", "x86_64-linux", "--format", "hex", stdin=data)
    assert [" ".join(line.split()) for line in result.stdout.splitlines()[1:]] == [
        "0000 0d low 5 (mask 07)",
        "0000 .. kind 1 (mask f8)",
        "0001 00 (padding)",
        f"0002 {data[2:18].hex(' ')} words[0..7] 0, 1, 2, 3, 4, 5, 6, 7",
        "0012 08 00 words[8] 8",
        "0014 07 body.small 7",
        "0015 ff 00 00 (not in use)",
        "0018 02 n 2",
        "0019 00 (padding)",
        "001a 05 00 06 00 tail[0..1] 5, 6",
    ]
