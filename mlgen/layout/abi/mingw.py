"""GCC's `-mms-bitfields`, MinGW's default: Microsoft's units with GCC's packing."""

from dataclasses import dataclass

from mlgen.layout.abi.base import Placer, Slot


@dataclass
class MinGWPlacer(Placer):
    unit_bits: int = 0
    free_bits: int = 0

    def place(self, slot: Slot) -> int:
        align_bits = self.gcc_alignment(slot)
        unit_bits, self.unit_bits = self.unit_bits, slot.size_bits if slot.width else 0
        if slot.width == 0:
            if not unit_bits or self.is_union:
                return self.start_bits(8)
            self.raise_alignment(self.capped(slot.align_bits))
            return self.occupy(self.start_bits(align_bits), 0)
        self.raise_alignment(align_bits)
        if slot.width is not None:
            if self.is_union:
                return self.occupy(0, slot.width)
            if unit_bits == slot.size_bits and slot.width <= self.free_bits:
                self.free_bits -= slot.width
                return self.end_bits - self.free_bits - slot.width
            self.free_bits = slot.size_bits - slot.width
        return self.occupy(self.start_bits(align_bits), slot.size_bits)
