"""System V's rules, and Arm's variant of them."""

from mlgen.layout.abi.base import Placer, Slot, round_up


class SysVPlacer(Placer):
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
        explicit_bits = self.capped(slot.explicit_align_bits or 1)
        offset_bits = self.start_bits(explicit_bits)
        # Unless packed, a bit-field may not span more units of alignment than its type does.
        units = round_up(offset_bits % slot.align_bits + width, slot.align_bits) // slot.align_bits
        if not slot.packed and not self.pack_bits and units > slot.size_bits // slot.align_bits:
            offset_bits = round_up(offset_bits, slot.align_bits)
        # Arm's ABI lets an unnamed bit-field raise the record's alignment; System V's does not.
        if slot.named or self.target.unnamed_bitfields_align:
            unit_bits = 8 if slot.packed and not self.pack_bits else self.capped(slot.align_bits)
            self.raise_alignment(max(unit_bits, explicit_bits))
        return self.occupy(offset_bits, width)
