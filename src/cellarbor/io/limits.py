"""Sizes that are refused from a file's header, before anything is allocated."""

import shutil
from pathlib import Path

import psutil

from cellarbor.errors import CellarborError

MAX_CELLS = 50_000_000
MAX_GENES = 5_000_000
MAX_DENSE = 100_000_000_000
#: A float32 value and its int32 column, twice over while blocks are joined or the matrix is transposed.
BYTES_PER_VALUE = 16


def check_shape(n_cells: int, n_genes: int) -> None:
    if n_cells > MAX_CELLS or n_genes > MAX_GENES:
        raise CellarborError(
            f"The matrix claims {n_cells:,} cells and {n_genes:,} genes, and the limit is "
            f"{MAX_CELLS:,} cells and {MAX_GENES:,} genes. Check that the file is intact, or split it."
        )


def check_dense(n_cells: int, n_genes: int) -> None:
    check_shape(n_cells, n_genes)
    if n_cells * n_genes > MAX_DENSE:
        raise CellarborError(
            f"The matrix claims {n_cells:,} cells × {n_genes:,} genes, and the limit for a dense one is "
            f"{MAX_DENSE:,} entries. Check that the file is intact, or save it as a sparse matrix."
        )


def check_memory(n_values: int) -> None:
    """Refuse to load more non-zero values than the free memory holds."""
    needed, free = int(n_values) * BYTES_PER_VALUE, psutil.virtual_memory().available
    if needed > free:
        raise CellarborError(
            f"Reading {n_values:,} counts needs about {needed / 1e9:,.1f} GB of memory, and the limit is the "
            f"{free / 1e9:,.1f} GB that are free. Use a larger machine, or give `cellarbor run` one .h5ad or "
            ".zarr with a CSR matrix, which it reads from disk."
        )


def check_disk(n_bytes: int, folder: Path) -> None:
    free = shutil.disk_usage(folder).free
    if n_bytes > free:
        raise CellarborError(
            f"Unpacking needs {n_bytes / 1e9:,.1f} GB, and the limit is the {free / 1e9:,.1f} GB that are "
            f"free in {folder.parent}. Unpack it yourself, or set TMPDIR to a larger disk."
        )
