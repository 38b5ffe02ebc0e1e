"""A schema with C's less common types, and the bytes of objects that a compiler initialises."""

import subprocess

from compilers import compiler

from mlgen.layout.targets import find_target

_COMMON = """
types:
  enum level: {values: {LOW: 0, MID: 1, HIGH: 3}}
  enum sign: {values: {MINUS: -1, PLUS: 1}}
  enum tiny: {packed: true, values: {ONE: 1, MOST: 200}}
  typedef uint8_t mode: {flags: {POLL: 1, EVENT: 4}}
  struct bits:
    fields:
      - int32_t delta:5: {min: -8}
      - bool ready:1
      - enum level level:3
      - uint32_t :3
      - enum sign sign:2
      - uint32_t far:30
      - uint8_t :0
      - mode mode:3
      - int64_t long_one:41
  struct crossing:
    packed: true
    fields: ["uint8_t head:3", "uint64_t full:64", "int32_t tail:27", uint16_t after]
  struct paired: {pack: 2, fields: [uint8_t a, "int32_t b:20", "uint32_t c:20", uint64_t d]}
  union overlay: {fields: ["int16_t low:9", "uint32_t word:31", "bool flag:1", uint8_t byte]}
  struct empty: {fields: []}
  struct pinned:
    size: 32
    fields: [uint8_t a, "uint32_t b": {offset: 3}, "uint8_t c:3": {offset: 12}, "int8_t d:4"]
  struct wire:
    endian: big
    fields: ["uint16_t version:4", "int16_t length:12", "uint32_t offset:19", double real]
  struct tail: {fields: [uint8_t n, "uint32_t entries[]": {count: n}]}
  typedef struct paired wide_paired: {align: 32}
  typedef wide_paired same_paired:
  typedef struct own own: {align: 16}
  struct own: {fields: [uint8_t a]}
  struct real: {fields: ["long double x": {max: 1}]}
  struct all:
    fields:
      - struct bits bits[2]
      - struct crossing crossing
      - wide_paired paired
      - union overlay overlay
      - struct empty nothing
      - struct empty nothings[2]
      - struct pinned pinned
      - struct wire wire
      - enum tiny tiny
      - uint16_t marker[0]
      - char no_text[0]
      - struct bits no_bits[0]
      - long double reals[2]
      - uint8_t line: {align: 16}
      - union: {fields: ["uint8_t gap[0]", "uint8_t nibble:4", struct crossing inner]}
"""
_HUGE = """
  enum huge: {values: {SMALL: 1, LARGE: 0x8000000000000000}}
"""


def exotic_schema(target, half=True):
    """`struct all` holds all that the target has."""
    row = find_target(target)
    fields = ["_Float16 half", "_Float16 halves[2]"] * (half and row.has_float16)
    if row.int128_align:
        fields += ["__int128 wide[2]", "__int128 broad:100", "unsigned __int128 narrow:20"]
    has_huge = row.abi != "msvc"
    fields += ["enum huge huge"] * has_huge + ["char rest[]"]
    return _COMMON + "".join(f"      - {field}\n" for field in fields) + _HUGE * has_huge


def compiled_bytes(target, directory, prelude, objects, *flags):
    """Each object is a type, its size and an initialiser. A mark after it shows where it lies."""
    lines = [
        f'struct {{ {ctype} value; char mark[12]; }} o{index} = {{ {value}, "@mark{index}@" }};'
        for index, (ctype, _, value) in enumerate(objects)
    ]
    source, output = directory / "objects.c", directory / "objects.o"
    source.write_text("\n".join([prelude, *lines, ""]))
    command = [*compiler(target), *flags, "-c", source, "-o", output]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    data = output.read_bytes()
    ends = [data.index(b"@mark%d@" % index) for index in range(len(objects))]
    return [data[end - size : end] for end, (_, size, _) in zip(ends, objects, strict=True)]
