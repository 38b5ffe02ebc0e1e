"""`show`."""

import re


def test_show_marks_holes_and_tail_padding(cli):
    shown = cli("show", "dpdk_mldev", "rte_ml_op", "-t", "x86_64-linux").stdout
    assert "64 bytes, aligned to 64" in shown
    assert re.search(r"44 +4 +\(hole\)\n +48 +8 +uint64_t impl_opaque\n +56 +8 +\(tail", shown)
