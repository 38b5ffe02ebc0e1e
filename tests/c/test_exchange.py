"""A C program with its own declarations, run on another processor, talks to Python."""

import subprocess
from pathlib import Path

import pytest
from compilers import compiler
from support import require

SCHEMA = """
types:
  enum state: {values: [IDLE, BUSY, FAILED]}
  struct message:
    fields:
      - char name[5]
      - int delta:5
      - bool ready:1
      - enum state state:2
      - unsigned :0
      - uint64_t serial:41
      - long count
      - union: {fields: [uint32_t word, "uint8_t octets[4]"]}
      - struct samples[2]: {packed: true, fields: ["uint8_t kind:3", "int32_t value:31"]}
      - double ratio
      - long double precise
      - void *next
"""


@pytest.mark.parametrize(
    ("target", "emulator", "word"),
    [
        ("powerpc-linux", "qemu-ppc", 0x09080706),
        ("s390x-linux", "qemu-s390x", 0x09080706),
        ("arm-linux", "qemu-arm", 0x06070809),
    ],
)
def test_c_and_python_read_each_other(load, tmp_path, target, emulator, word):
    program, reply_path = tmp_path / "exchange", tmp_path / "reply.bin"
    command = [require(emulator), program, reply_path]
    source = Path(__file__).with_name("exchange.c")
    subprocess.run([*compiler(target), "-static", source, "-o", program], check=True)
    module = load(SCHEMA, target)
    sent = module.message(name="ping", delta=-16, ready=True, state=module.FAILED, serial=2**40 + 5)
    sent.count, sent.word, sent.ratio, sent.precise, sent.next = -9, 0xA1B2C3D4, 2.5, -0.75, 0xBEEF
    sent.samples[1].kind, sent.samples[1].value = 5, -123456789

    done = subprocess.run(command, input=sent.pack(), capture_output=True, check=True)

    assert done.stdout == b"ping -16 1 2 1099511627781 -9 a1b2c3d4 5 -123456789 2.5 -0.75 0xbeef\n"
    reply = module.message.unpack(reply_path.read_bytes())
    assert (reply.name, reply.delta, reply.ready, reply.state) == ("pong", 15, False, module.BUSY)
    assert (reply.serial, reply.count, reply.word) == (2**40 + 1, 77, word)
    assert [(s.kind, s.value) for s in reply.samples] == [(7, -(2**30)), (2, 3)]
    assert (reply.ratio, reply.next) == (-0.125, 0x1234)
    assert reply.precise == 1 + 2**-50
