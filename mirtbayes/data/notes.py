"""Telling the user what the reader did."""

from collections.abc import Iterable

from mirtbayes.data.errors import listed
from mirtbayes.data.responses import Finding


def naming(kind: str, names: Iterable[object], message: str, most: int = 8) -> list[Finding]:
    """A finding whose message ends in the names, or none if there is nothing to name."""
    subject = listed(names, most)
    return [Finding(kind, subject, f"{message}: {subject}.")] if subject else []
