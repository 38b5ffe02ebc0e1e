"""Divides a record's bytes into the runs that its class keeps in slots."""

from dataclasses import dataclass

from mlgen.layout.shapes import Integer, Member, Record
from mlgen.schema.model import ByteOrder


@dataclass(frozen=True)
class Run:
    """Bytes with no members (padding), with one, or with several that overlap."""

    offset: int
    size: int
    members: tuple[Member, ...]

    @property
    def integer_order(self) -> ByteOrder | None:
        """The byte order in which one machine integer can stand for the run, if there is one."""
        orders = {
            member.shape.order if member.bits is None else member.bits.order
            for member in self.members
            if isinstance(member.shape, Integer)
        }
        all_integers = all(isinstance(member.shape, Integer) for member in self.members)
        fits = all_integers and len(orders) == 1 and self.size in (1, 2, 4, 8)
        return orders.pop() if fits else None


def runs_of(record: Record) -> list[Run]:
    """In the order of their offsets, covering each byte once."""
    groups: list[list[Member]] = []
    end = 0
    for member in sorted((m for m in record.members.values() if m.size), key=lambda m: m.offset):
        if member.offset >= end:
            groups.append([])
        groups[-1].append(member)
        end = max(end, member.end)
    runs = [Run(g[0].offset, max(m.end for m in g) - g[0].offset, tuple(g)) for g in groups]
    runs += [Run(m.offset, 0, (m,)) for m in record.members.values() if not m.size]
    runs += [Run(offset, size, ()) for offset, size in record.holes]
    return sorted(runs, key=lambda run: (run.offset, run.size))
