"""A measured figure beside the bound that it must keep."""

from math import inf
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    figure: float
    at_least: float = 0
    at_most: float = inf

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.figure <= self.at_most


def print_table(rows: list[Row]) -> None:
    print("\n| Work | Measured | Target | Met |\n|---|--:|---|---|")
    for row in rows:
        target = f"at least {row.at_least:g}" if row.at_least else f"at most {row.at_most:g}"
        print(f"| {row.work} | {row.figure:.2f} | {target} | {'yes' if row.is_met else 'NO'} |")
