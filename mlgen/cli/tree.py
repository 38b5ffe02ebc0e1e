"""Records as a tree for people to read."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mlgen.cli.terminal import Painter
from mlgen.emit.runtime import _codecs as codecs
from mlgen.emit.runtime._fields import Field, innermost, table_of
from mlgen.emit.runtime._rules import Params
from mlgen.emit.runtime._runtime import Record
from mlgen.errors import printable

_ROW_WIDTH = 100


class _Node(NamedTuple):
    label: str
    text: str
    children: list["_Node"]


class TreeWriter:
    def __init__(self, paint: Painter, params: Mapping[str, Any]) -> None:
        self.paint, self.params = paint, params

    def lines(self, title: str, record: Record, data: Mapping[str, Any]) -> Iterator[str]:
        yield self.paint(title, bold=True)
        yield from self._branches(self._members(record, data), "")

    def _branches(self, nodes: list[_Node], indent: str) -> Iterator[str]:
        width = max((len(node.label) for node in nodes if node.text), default=0)
        for node in nodes:
            fork, rail = ("└─ ", "   ") if node is nodes[-1] else ("├─ ", "│  ")
            label = f"{node.label:{width}}  {node.text}" if node.text else node.label
            yield self.paint(indent + fork, dim=True) + label
            yield from self._branches(node.children, indent + rail)

    def _members(self, record: Record, data: Mapping[str, Any]) -> list[_Node]:
        nodes = []
        for name, shown in data.items():
            field = record._table_.fields.get(name)
            if field is None:
                nodes.append(_Node(name, shown, []))
                continue
            value, note = getattr(record, field.attribute), ""
            if isinstance(field.codec, codecs.Array):
                used = self._entries_in_use(record, field, len(shown))
                note = f"  ({used} of {len(shown)} in use)" * (used < len(shown))
                shown = shown[:used]
            node = self._node(name, field.codec, value, shown)
            nodes.append(node._replace(text=(node.text + self.paint(note, dim=True)).strip()))
        return nodes

    def _entries_in_use(self, record: Record, field: Field, length: int) -> int:
        """All of them, unless the count is known and makes sense."""
        params = dict(Params(record._table_, self.params))
        try:
            used = int(field.used(record, params)) if field.used else length
        except (ArithmeticError, KeyError):
            return length
        return used if 0 <= used <= length else length

    def _node(self, label: str, codec: codecs.Codec, value: Any, shown: Any) -> _Node:
        if table_of(codec):
            return _Node(label, "" if shown else "{}", self._members(value, shown))
        if not isinstance(codec, codecs.Array):
            return _Node(label, self.paint(_scalar(codec, shown), **_style(codec, shown)), [])
        if shown and (isinstance(codec.element, codecs.Array) or table_of(innermost(codec))):
            entries = enumerate(shown)
            return _Node(
                label, "", [self._node(f"[{i}]", codec.element, value[i], e) for i, e in entries]
            )
        texts = [_scalar(codec.element, entry) for entry in shown]
        if sum(len(text) + 2 for text in texts) <= _ROW_WIDTH:
            return _Node(label, f"[{', '.join(texts)}]", [])
        fitting = max(_ROW_WIDTH // (max(map(len, texts)) + 2), 1)
        step = 1 << fitting.bit_length() - 1
        starts = range(0, len(texts), step)
        return _Node(
            label, "", [_Node(f"[{i}]", ", ".join(texts[i : i + step]), []) for i in starts]
        )


def _scalar(codec: codecs.Codec, shown: Any) -> str:
    if isinstance(codec, codecs.Text):
        if isinstance(shown, list):
            return repr(bytes(shown).partition(b"\0")[0])
        return '"' + printable(shown.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(shown, list):
        return " | ".join(flag if isinstance(flag, str) else hex(flag) for flag in shown) or "0"
    if isinstance(shown, bool):
        return str(shown).lower()
    if isinstance(shown, int) and isinstance(codec, codecs.Int):
        if codec.names is not None:
            return f"{shown}  (not in {codec.names.title})"
        # Large unsigned numbers are often addresses or masks.
        return f"{shown}  ({shown:#x})" if shown > 0xFFFFFF and not codec.signed else str(shown)
    return "NULL" if shown is None else str(shown)


def _style(codec: codecs.Codec, shown: Any) -> dict[str, Any]:
    if isinstance(codec, codecs.Text):
        return {"fg": "green"}
    if isinstance(codec, codecs.Pointer):
        return {"fg": "magenta"} if shown else {"dim": True}
    return {"fg": "yellow" if isinstance(shown, str | list) else "cyan"}
