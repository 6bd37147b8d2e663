"""The built-in example: 700 blood cells from Zheng et al. 2017, which scanpy ships log-normalised."""

from importlib.util import find_spec
from pathlib import Path

import anndata as ad
import numpy as np
from scipy import sparse

from cellarbor.io.contents import Contents, Slot

#: ``obs``: the cell types that the data's authors gave.
EXAMPLE_LABEL_KEY = "cell_type"


def example_file() -> Path:
    """Found without importing scanpy, which takes seconds."""
    spec = find_spec("scanpy")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "datasets" / "10x_pbmc68k_reduced.h5ad"


def read_example() -> Contents:
    """Undo ``log1p(counts · 1e4 / n_counts)``, which was stored to three decimals."""
    stored = ad.read_h5ad(example_file())
    counts = sparse.diags(stored.obs["n_counts"].to_numpy(np.float64) / 1e4) @ stored.raw.X.expm1()
    obs = stored.obs[["bulk_labels"]].set_axis([EXAMPLE_LABEL_KEY], axis=1).rename_axis(None)
    slot = Slot(counts.rint(), stored.raw.var[[]].rename_axis(None))
    return Contents("scanpy's pbmc68k_reduced", obs, {"X": slot})
