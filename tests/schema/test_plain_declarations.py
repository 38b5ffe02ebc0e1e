"""The short cut for simple C gives just what the parser gives: positions and errors too."""

import itertools
import re

import pytest
from pycparser import c_lexer

from mlgen.schema import cparse
from mlgen.schema.diagnostics import SchemaError
from mlgen.schema.loader import Loader

TYPES = ["uint8_t", "id", "char", "long", "struct t", "union u", "enum id", "unknown"]
NAMES = ["t", "n", "*t", "*id", "size_t", "unknown", "int"]
ENDS = ["", "[8]", "[N]", "[id]", "[010]", "[t]", ":0", ":N"]


def read(path):
    try:
        return repr(Loader().load(path).types)
    except SchemaError as error:
        return str(error)


@pytest.mark.parametrize("base", TYPES)
def test_short_cut_agrees_with_the_parser(base, tmp_path, monkeypatch):
    fields = [f"{base} {name}{end}" for name, end in itertools.product(NAMES, ENDS)]
    fields += [f"{base} {word}" for word in c_lexer._keyword_map]
    fields += [f"{base} a: {{max: {word}}}" for word in ("N", "id", "size_t", "sizeof", "7")]
    path = tmp_path / "s.yaml"
    for field in fields:
        path.write_text(f"mlgen: 1\ntypes:\n typedef int id:\n struct s:\n  fields:\n  - {field}\n")
        quick = read(path)
        with monkeypatch.context() as patch:
            for pattern in ("_PLAIN_DECLARATION", "_PLAIN_EXPRESSION"):
                patch.setattr(cparse, pattern, re.compile("(?!)"))
            assert quick == read(path), field
