"""C's own types in debug information, by their names in a schema."""

import re

from mlgen.layout.builtins import builtin_shapes
from mlgen.layout.shapes import Float, Integer
from mlgen.layout.targets import Target
from mlgen.schema.model import ByteOrder
from mlgen.toolchain.dwarf import Node
from mlgen.toolchain.importing.inventory import Inexpressible

_FLOATS = {"_Float32": "float", "_Float64": "double", "_Float32x": "double"}
# __be16, rte_le32_t, ovs_be64, odp_u16be_t, uint32_be
_ORDERED = re.compile(
    r"(?:\w*_)?(?:[us]?(be|le)(16|32|64|128)|(?:u?int|[us])(16|32|64|128)_?(be|le))(?:_t)?"
)
_NETWORK_CHECKSUMS = ("__sum16", "__wsum")


def is_same_scalar(shape: Integer | Float | None, node: Node) -> bool:
    if isinstance(shape, Integer):
        encoding = "bool" if shape.kind == "bool" else "signed" if shape.signed else "unsigned"
        return (shape.size, encoding) == (node.size, node.encoding)
    return shape is not None and (shape.size, "float") == (node.size, node.encoding)


def scalar_name(node: Node, target: Target) -> str:
    """For a base type, or for the integer that holds an enum."""
    shapes, words = builtin_shapes(target), node.name.split() if node.kind == "base" else []
    # GCC writes 'long unsigned int'.
    rest = [word for word in words if word != "unsigned" and (word != "int" or len(words) == 1)]
    name = "unsigned " * ("unsigned" in words) + (" ".join(rest) or "int")
    names = [_FLOATS.get(name, name), "bool"] if words else []
    if node.encoding in ("signed", "unsigned") and "_BitInt" not in node.name:
        sign, bits = "u" * (node.encoding == "unsigned"), (node.size or 0) * 8
        names += [f"{sign}int{bits}_t", f"__{sign}int{bits}_t"]
    for name in names:
        if is_same_scalar(shapes.get(name), node):
            return name
    raise Inexpressible(f"a schema has no type like '{node.name}' on {target.name}")


def named_order(typedef: Node) -> ByteOrder | None:
    """The byte order that only a typedef's name tells."""
    plain = typedef.plain
    if plain.kind != "base" or plain.encoding not in ("signed", "unsigned"):
        return None
    if typedef.name in _NETWORK_CHECKSUMS:
        return "big"
    found = _ORDERED.fullmatch(typedef.name)
    if not found or int(found[2] or found[3]) != (plain.size or 0) * 8:
        return None
    return "big" if "be" in found.groups() else "little"
