"""`counted_by` in a struct that another holds by value."""

import yaml


def test_held_struct_loses_its_count_and_both_are_kept(cli, tmp_path):
    header, out = tmp_path / "held.h", tmp_path / "held.yaml"
    header.write_text("""
#define __counted_by(member)
struct inner { int n; int v[] __counted_by(n); };
struct outer { int a; struct inner i; };
struct alone { int n; struct inner *p; int v[] __counted_by(n); };
""")
    result = cli("import", header, "-o", out)
    assert result.exit_code == 0 and "dropped the count of struct inner.v" in result.stderr
    types = yaml.safe_load(out.read_text())["types"]
    assert types["struct inner"]["fields"] == ["int n", "int v[]"]
    assert types["struct outer"]["fields"] == ["int a", "struct inner i"]
    assert types["struct alone"]["fields"][-1] == {"int v[]": {"count": "n"}}
