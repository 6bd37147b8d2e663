"""Passes over a count matrix, a block of cells at a time, so that it is never whole in memory or dense."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T")

#: Cells × genes: a SciPy CSR matrix, or anndata's on-disk ``CSRDataset``.
Matrix = Any

CHUNK_CELLS = 8192


def read_rows(matrix: Matrix, rows: slice) -> sparse.csr_matrix:
    """A float32 copy of consecutive rows."""
    return sparse.csr_matrix(matrix[rows], dtype=np.float32)


def map_chunks(
    function: Callable[..., T], matrix: Matrix, *per_cell: np.ndarray, size: int = CHUNK_CELLS
) -> Iterator[T]:
    """Yield ``function(block, *values)`` for each block of cells, in order.

    ``values`` are the block's rows of each ``per_cell`` array. ``function`` is pure and picklable (a
    module-level function, or a ``functools.partial`` of one), because it may run in another process.
    """
    for start in range(0, matrix.shape[0], size):
        rows = slice(start, min(start + size, matrix.shape[0]))
        yield function(read_rows(matrix, rows), *(values[rows] for values in per_cell))
