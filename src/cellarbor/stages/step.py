"""One call in a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    """``output = function(*inputs)``. An input is an earlier output, or ``params:NAME``."""

    stage: str
    title: str
    function: Callable[..., Any]
    inputs: tuple[str, ...]
    output: str
    tags: tuple[str, ...] = ()
