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


def step(stage: str, title: str, function: Callable[..., Any], inputs: str, output: str) -> Step:
    """A step from spaced ``inputs``, where ``:name`` is a parameter. Taking a device tags it ``gpu``."""
    names = tuple(f"params{name}" if name.startswith(":") else name for name in inputs.split())
    return Step(stage, title, function, names, output, ("gpu",) if "params:device" in names else ())
