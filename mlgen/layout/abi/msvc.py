"""Microsoft's rules, as Clang implements them."""

from dataclasses import dataclass

from mlgen.layout.abi.base import Placer, Slot, round_up


@dataclass
class MsvcPlacer(Placer):
    # Neighbouring bit-fields share a whole unit of their type, if their types have one size.
    unit_bits: int = 0
    free_bits: int = 0

    def place(self, slot: Slot) -> int:
        # Alignment that an attribute asked for beats both kinds of packing.
        required_bits = max(slot.required_align_bits, slot.explicit_align_bits or 8)
        align_bits = slot.plain_align_bits or slot.align_bits  # a typedef cannot lower it
        if (self.pack_bits or 0) <= self.target.pointer_size * 8:  # a wider pragma is ignored
            align_bits = self.capped(align_bits)
        align_bits = max(8 if slot.packed else align_bits, required_bits)
        unit_bits, self.unit_bits = self.unit_bits, slot.size_bits if slot.width else 0

        if slot.width is None:
            self.required_align_bits = max(self.required_align_bits, required_bits)
        elif slot.width == 0 and not unit_bits:
            return self.start_bits(8)
        elif self.is_union:
            return self.occupy(0, slot.size_bits)
        elif slot.width and unit_bits == slot.size_bits and slot.width <= self.free_bits:
            self.free_bits -= slot.width
            return self.end_bits - self.free_bits - slot.width
        else:
            self.free_bits = slot.size_bits - slot.width
        self.raise_alignment(align_bits)
        return self.occupy(self.start_bits(align_bits), 0 if slot.width == 0 else slot.size_bits)

    def finish(self) -> int:
        self.required_align_bits = max(self.required_align_bits, self.explicit_align_bits or 8)
        self.raise_alignment(self.required_align_bits)
        # In C, a record without content still takes 4 bytes.
        empty_bits = self.align_bits if self.required_align_bits >= 32 else 32
        return round_up(self.end_bits, self.align_bits) or empty_bits
