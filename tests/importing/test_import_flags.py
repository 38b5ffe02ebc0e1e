import json

from support import require

import mlgen


def test_flags_come_from_compile_commands(cli, tmp_path):
    (tmp_path / "ring.h").write_text("struct ring { char slots[DEPTH]; };\n")
    (tmp_path / "ring.c").write_text('#include "ring.h"\n')
    arguments = [require("gcc"), "-DDEPTH=24", "-c", "ring.c", "-o", "ring.o"]
    database = tmp_path / "compile_commands.json"
    entry = {"directory": str(tmp_path), "file": "ring.c", "arguments": arguments}
    database.write_text(json.dumps([entry]))
    schema = tmp_path / "ring.yaml"
    result = cli("import", tmp_path / "ring.h", "-o", schema, "--compile-commands", database)
    assert result.exit_code == 0, result.output
    assert mlgen.load(schema).ring.SIZE == 24
