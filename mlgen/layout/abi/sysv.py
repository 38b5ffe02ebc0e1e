"""System V's rules, and Arm's variant of them."""

from mlgen.layout.abi.base import Slot, round_up
from mlgen.layout.abi.gcc import GccPlacer


class SysVPlacer(GccPlacer):
    def place(self, slot: Slot) -> int:
        if slot.width is None:
            align_bits = self.gcc_alignment(slot)
            self.raise_alignment(align_bits)
            return self.occupy(self.start_bits(align_bits), slot.size_bits)
        if slot.width == 0:
            return self.place_zero_width(slot)
        return self.place_bitfield(slot, slot.width)

    def place_zero_width(self, slot: Slot) -> int:
        # Neither kind of packing applies to a zero-width bit-field.
        align_bits = max(slot.align_bits, slot.explicit_align_bits or 8)
        if self.target.unnamed_bitfields_align:
            self.raise_alignment(align_bits)
        return self.occupy(self.start_bits(align_bits), 0)

    def place_bitfield(self, slot: Slot, width: int) -> int:
        own_bits = self.bitfield_alignment(slot)
        offset_bits = self.start_bits(own_bits)
        # Unless packed, a bit-field may not span more units of alignment than its type does.
        units = round_up(offset_bits % slot.align_bits + width, slot.align_bits) // slot.align_bits
        may_span = slot.packed or self.pack_bits or self.integer_align_bits(slot)
        if not may_span and units > slot.size_bits // slot.align_bits:
            in_block = self.start_bits(1) if own_bits < self.block_bits else offset_bits
            offset_bits = self.round_from(self.block_start(in_block), offset_bits, slot.align_bits)
        # Arm's ABI lets an unnamed bit-field raise the record's alignment; System V's does not.
        if slot.named or self.target.unnamed_bitfields_align:
            unit_bits = 8 if slot.packed and not self.pack_bits else self.capped(slot.align_bits)
            self.raise_alignment(max(unit_bits, own_bits))
        return self.occupy(offset_bits, width)
