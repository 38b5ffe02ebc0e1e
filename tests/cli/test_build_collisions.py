"""Outputs that could get in each other's way, and check headers that are used together."""

import subprocess

import pytest
from support import require

RECORD = "headers: [{0}.h]\ntypes:\n  struct {0}: {{fields: [int x]}}\n"


def compile_checks(folder, *headers):
    source = "".join(f'#include "{header}"\n' for header in headers)
    command = [require("gcc"), "-fsyntax-only", "-I.", "-xc", "-"]
    return subprocess.run(
        command, check=False, input=source, cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("stamp", ["out", "out/sample", "out/__init__.py/x", "sample.yaml/x"])
def test_a_stamp_is_no_folder_and_lies_in_no_file(cli, write_schema, tmp_path, stamp):
    schema = write_schema(RECORD.format("a"))
    result = cli("build", schema, "-o", tmp_path / "out", "--stamp", tmp_path / stamp)
    assert result.exit_code == 2
    assert "choose another --stamp" in result.stderr
    assert list(tmp_path.iterdir()) == [schema]


def test_namesakes_in_two_packages_are_both_checked(cli, write_schema, tmp_path):
    for name, member in (("a", "int"), ("b", "float")):
        assert cli("build", write_schema(RECORD.format(name)), "-o", tmp_path / name).exit_code == 0
        (tmp_path / f"{name}.h").write_text(f"struct {name} {{ {member} x; }};\n")
    first, second = "a/sample/sample_check.h", "b/sample/sample_check.h"
    assert compile_checks(tmp_path, first, first).returncode == 0
    assert "struct b.x: the schema says kind" in compile_checks(tmp_path, first, second).stderr


def test_an_indirect_import_is_checked_against_its_own_header(cli, write_schema, tmp_path):
    write_schema(RECORD.format("a"), "a")
    write_schema("imports: [a.yaml]\n" + RECORD.format("b"), "b")
    top = write_schema("imports: [b.yaml]\nconstants: {N: 1}\n", "top")
    assert cli("build", top, "-o", tmp_path / "out").exit_code == 0
    (tmp_path / "b.h").write_text("struct b { int x; };\n")
    (tmp_path / "a.h").write_text("struct a { int x; };\n")
    assert compile_checks(tmp_path, "out/top/top_check.h").returncode == 0
    (tmp_path / "a.h").write_text("struct a { float x; };\n")
    assert "struct a.x: the schema says" in compile_checks(tmp_path, "out/top/top_check.h").stderr
