"""The error that every refusal derives from, and helpers for wording one."""

import difflib
from collections.abc import Iterable


class MlgenError(Exception):
    """Input that mlgen cannot use. The message names the cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "did you mean 'x'?" for the known name nearest to `name`, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def unknown(what: str, name: str, known: Iterable[str]) -> MlgenError:
    """The error for a name that is not among `known`."""
    names = list(known)
    listing = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    hint = suggestion(name, names) or (f"choose from: {listing}" if names else "there are none")
    return MlgenError(f"unknown {what} '{name}'; {hint}")


def printable(text: str) -> str:
    """Escape what a terminal or a source file would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
