"""A quicker start for commands."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Keep the garbage collector away from what the block imports, now and at exit.

    torch and anndata make a million objects that live as long as the process. Searching them for garbage
    takes a third of the time from start to exit.
    """
    if "torch" in sys.modules:  # A notebook, say, whose own objects must stay collectable.
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
