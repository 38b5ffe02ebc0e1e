"""What the ABI families have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from mlgen.layout.targets import Target


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


@dataclass(frozen=True)
class Slot:
    """A member to place. The size and all but the explicit alignment are its type's."""

    size_bits: int
    align_bits: int
    required_align_bits: int = 8
    plain_align_bits: int | None = None
    explicit_align_bits: int | None = None
    width: int | None = None
    packed: bool = False
    named: bool = True


@dataclass
class Placer(ABC):
    """Places the members of one record, in order."""

    target: Target
    is_union: bool
    pack_bits: int | None
    explicit_align_bits: int | None
    end_bits: int = 0
    align_bits: int = 8
    required_align_bits: int = 8

    @abstractmethod
    def place(self, slot: Slot) -> int:
        """Return the member's offset."""

    def finish(self) -> int:
        """Return the record's size, and leave its alignment in `align_bits`."""
        self.raise_alignment(self.explicit_align_bits or 8)
        return round_up(self.end_bits, self.align_bits)

    def start_bits(self, align_bits: int) -> int:
        return 0 if self.is_union else round_up(self.end_bits, align_bits)

    def occupy(self, offset_bits: int, size_bits: int) -> int:
        self.end_bits = max(self.end_bits, offset_bits + size_bits)
        return offset_bits

    def raise_alignment(self, align_bits: int) -> None:
        self.align_bits = max(self.align_bits, align_bits)

    def capped(self, align_bits: int) -> int:
        return min(align_bits, self.pack_bits or align_bits)

    def gcc_alignment(self, slot: Slot) -> int:
        """`packed` drops the type's alignment but not the member's own; the pragma caps both."""
        natural = 8 if slot.packed else slot.align_bits
        return self.capped(max(natural, slot.explicit_align_bits or 8))
