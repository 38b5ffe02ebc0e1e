"""What GCC does under both System V's and Microsoft's bit-field rules (its stor-layout.cc)."""

from mlgen.layout.abi.base import Placer, Slot, round_up

_INTEGER_WIDTHS = (8, 16, 32, 64, 128)


class GccPlacer(Placer):
    def is_aligned(self, align_bits: int) -> bool:
        return self.is_union or self.end_bits % align_bits == 0

    def integer_align_bits(self, slot: Slot) -> int | None:
        """GCC treats a bit-field as a plain integer if it has the width and position of one."""
        if slot.width not in _INTEGER_WIDTHS or (slot.packed and slot.width > 8):
            return None
        align_bits = min(slot.width, self.target.biggest_align * 8)
        if not self.is_aligned(align_bits):
            return None
        if slot.width == 64 and not slot.explicit_align_bits:
            return self.target.int64_align * 8
        return align_bits

    def bitfield_alignment(self, slot: Slot) -> int:
        """The alignment of the member itself, which does not include that of its type."""
        return self.capped(max(slot.explicit_align_bits or 1, self.integer_align_bits(slot) or 1))

    def block_start(self, offset_bits: int) -> int:
        """GCC counts a position as whole blocks and a rest, and rounds only the rest to a type's
        alignment. That shows where a typedef is aligned to more than a block."""
        return offset_bits - offset_bits % self.block_bits

    @property
    def block_bits(self) -> int:
        return max(self.target.biggest_align * 8, self.explicit_align_bits or 8)

    @staticmethod
    def round_from(start_bits: int, offset_bits: int, align_bits: int) -> int:
        return start_bits + round_up(offset_bits - start_bits, align_bits)
