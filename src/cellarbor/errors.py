"""Refusals: what cellarbor tells a user instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CellarborError(ValueError):
    """A problem that the user can fix. The message gives the cause and the remedy in one or two sentences."""


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> CellarborError:
    """The refusal of a misspelt ``name``, with the nearest valid ones."""
    nearest = get_close_matches(str(name), [str(each) for each in valid], n=3, cutoff=0)
    hint = f"The nearest are {', '.join(map(repr, nearest))}." if nearest else "There are none."
    return CellarborError(f"There is no {kind} {name!r}. {hint}")
