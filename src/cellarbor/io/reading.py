"""The front door: any input to one AnnData of counts."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import h5py
from anndata import AnnData

from cellarbor.io import tenx
from cellarbor.io.builtin import example_file, read_example
from cellarbor.io.contents import INPUT_KEY, take_counts
from cellarbor.io.hdf5 import read_hdf5
from cellarbor.io.locate import existing, files_of, locate
from cellarbor.io.tidy import make_writable
from cellarbor.params.inputs import GenesIn, Ingestion

logger = logging.getLogger(__name__)

Paths = str | Path | Sequence[str | Path] | None


def read(
    path: Paths = None,
    *,
    layer: str | None = None,
    genes_in: GenesIn | None = None,
    samples: str | Path | None = None,
    metadata: str | Path | None = None,
    stream: bool = False,
) -> AnnData:
    """Read raw counts, cells × genes."""
    with warnings.catch_warnings(action="ignore"):
        if path is None:
            contents, source = read_example(), "the built-in example"
        else:
            file, _ = locate(existing(_listed(path)[0]))
            source = str(file)
            is_mtx = tenx.MATRIX.fullmatch(file.name)
            contents = tenx.read_mtx(file, genes_in) if is_mtx else read_hdf5(h5py.File(file), genes_in)
        counts = take_counts(contents, layer, stream=stream)
    make_writable(counts)
    counts.uns[INPUT_KEY] |= {"source": source, "n_cells": counts.n_obs, "n_genes": counts.n_vars}
    return counts


def example() -> AnnData:
    """700 real blood cells × 765 genes, with their authors' labels in ``obs["cell_type"]``."""
    return read()


def input_files(input: Paths, ingestion: Ingestion) -> list[Path]:
    """Every file that a read depends on."""
    if input is None:
        return [example_file()]
    return [file for path in _listed(input) for file in files_of(locate(existing(path))[0])]


def _listed(path: Paths) -> list[str | Path]:
    return [] if path is None else [path] if isinstance(path, str | Path) else list(path)
