import subprocess

from support import require

HEADER = "struct action { union { int code; } how; };\n#define code how.code\n"
SCHEMA = """
    headers: [action.h]
    types: {struct action: {fields: [union how: {fields: [int code]}]}}
"""


def test_macro_that_hides_a_member_is_set_aside_and_restored(cli, write_schema, tmp_path):
    gcc, schema = require("gcc"), write_schema(SCHEMA)
    (tmp_path / "action.h").write_text(HEADER)
    assert cli("verify", schema, "--cc", gcc).exit_code == 0
    cli("build", schema, "-o", tmp_path / "out")
    user = '#include "out/sample/sample_check.h"\nint get(struct action a) { return a.code; }'
    command = [gcc, "-Wall", "-Werror", "-fsyntax-only", f"-I{tmp_path}", "-xc", "-"]
    subprocess.run(command, input=user, text=True, check=True)
