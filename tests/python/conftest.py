"""Schemas that the tests of generated Python share."""

import pytest

MIXED = """
constants: {N: 3}
types:
  enum state:
    values: {IDLE: 0, BUSY: 1, FAILED: 2}
  typedef uint32_t mode:
    flags: {POLL: 1, EVENT: 4}
  struct point:
    fields: [int8_t x, int32_t y]
  struct mixed:
    fields:
      - bool ready
      - uint8_t state: {enum: state}
      - mode mode
      - float ratio
      - double weight
      - int16_t small
      - char name[6]
      - __int128 wide
      - void *next
      - int16_t grid[2][N]
      - uint16_t many[40]
      - struct point points[2]
      - struct point origin
      - uint32_t swapped: {endian: big}
      - union:
          fields:
            - uint32_t word
            - uint8_t octets[2][2]
            - float real
            - struct point at
      - union detail:
          select: state
          fields:
            - uint32_t progress: {when: BUSY}
            - char reason[8]: {when: FAILED}
"""

AWKWARD = r'''
doc: 'Ends """ early */ \N \'
constants: {len: 2, lambda: 3}
types:
  enum limit:
    doc: 'a "quote"'
    values: {None: 0, name: 1, __MAX: 2, value: {value: 3, doc: '\x """'}}
  struct __x:
    fields: [uint8_t __y]
  struct int_pair:
    fields:
      - uint8_t int_pair[2]
  struct bytearray:
    fields: [uint8_t isinstance]
  struct awkward:
    doc: "размер\n\"\"\"\nimport os \\"
    fields:
      - uint8_t from: {doc: '"""; raise SystemExit #', max: 200}
      - uint8_t class
      - uint8_t pack
      - uint8_t size
      - uint8_t items
      - uint8_t dtype
      - uint8_t self
      - uint8_t list
      - uint8_t bytes
      - uint8_t keys
      - uint8_t __reserved_1
      - uint8_t SIZE
      - uint8_t _rt
      - uint8_t _typing
      - struct int_pair int_pair
      - struct __x __x
      - struct bytearray str
      - enum limit limit
      - char text[4]
      - uint8_t _abc[2]
    rules:
      - check: __reserved_1 != 99 || class == from
        message: 'say "no" \ it''s {bad}'
'''


@pytest.fixture
def mixed_path(write_schema):
    return write_schema(MIXED, "mixed")


@pytest.fixture
def awkward_path(write_schema):
    return write_schema(AWKWARD, "awkward")


@pytest.fixture
def m(load):
    return load(MIXED)
