import itertools
import struct

import pytest

import mlgen


def test_cycle_is_found_at_its_first_repeat_in_any_order_of_addresses(load):
    node = load("types: {struct node: {fields: [struct node *next]}}").node
    for order in itertools.permutations([8, 16, 24, 32]):
        for back in order:
            links = dict(zip(order, [*order[1:], back], strict=True))
            data = struct.pack("<4Q", *(links[address] for address in sorted(links)))
            chain = mlgen.follow_chain(mlgen.Memory([(8, data)]), node(next=order[0]))
            assert [entry.next for entry in itertools.islice(chain, 4)] == list(links.values())
            with pytest.raises(mlgen.MlgenError, match=f"comes back to {back:#x}"):
                next(chain)
