"""From an entry under `functions` to a function of the model."""

import re

from mlgen.schema import cparse, model, syntax
from mlgen.schema.diagnostics import Diagnostic, Errors, Text
from mlgen.schema.document import Mapping, Node
from mlgen.schema.keys import Keys, as_text

_ROLES = ("get", "set", "list", "find")
_ONLY_WITH = {"count": ("get", "list"), "default": ("get",), "success": ("set", "")}


def _prototype(head: Text, typedefs: frozenset[str]) -> tuple[syntax.Declarator, syntax.Function]:
    replace = ("extern ", "") if head.value.startswith("extern ") else ("", "")
    declarator = cparse.parse_declaration(head, typedefs, replace)
    ctype = declarator.type
    if not isinstance(ctype, syntax.Function) or declarator.width:
        raise Diagnostic(head.at, "a function is a C prototype, as in 'int size(struct pool *p)'")
    if [getattr(parameter.type, "name", "") for parameter in ctype.parameters] == ["void"]:
        ctype = syntax.Function(ctype.returns, (), ctype.variadic)
    return declarator, ctype


def read_function(node: Node, typedefs: frozenset[str], errors: Errors) -> model.Function:
    if isinstance(node, Mapping) and len(node.pairs) > 1:
        stray = node.pairs[1][0]
        hint = "start each function with '- ', and indent its keys further than its prototype"
        raise Diagnostic(stray.at, f"'{stray.value}' stands beside the function above", hint)
    head, body = node.pairs[0] if isinstance(node, Mapping) and node.pairs else (node, None)
    declarator, ctype = _prototype(as_text(head), typedefs)
    keys = Keys(body, "function", errors, typedefs)
    role, *others = [key for key in _ROLES if key in keys.nodes] or [""]
    if others:
        raise Diagnostic(keys.nodes[others[0]].at, f"this function already has '{role}'")
    for key, roles in _ONLY_WITH.items():
        if key in keys.nodes and role not in roles:
            where = " or ".join(f"'{word}'" if word else "a plain function" for word in roles)
            raise Diagnostic(keys.nodes[key].at, f"'{key}' goes only with {where}")
    member = as_text(keys.nodes[role]) if role else None
    if member and not re.fullmatch(r"[A-Za-z]\w*", member.value, re.ASCII):
        hint = "it starts with a letter, and has only letters, digits and _"
        raise Diagnostic(member.at, f"'{role}' needs a name for Python", hint)
    if role == "list" and "count" not in keys.nodes:
        raise Diagnostic(declarator.at, "'list' needs 'count', the function that says how many")
    return model.Function(
        name=declarator.name,
        at=declarator.at,
        doc=keys.string("doc"),
        type=ctype,
        role=role,
        member=member.value if member else "",
        count=keys.text("count"),
        success=keys.expression("success"),
        default=keys.expression("default"),
    )
