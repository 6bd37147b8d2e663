import numpy as np
import pytest

import cellarbor as ca


@pytest.fixture(scope="session")
def _clustered(simulate, quick):
    """Four types in two batches and four samples, with one cell that has no counts."""
    adata = simulate(n_cells=480, n_genes=300, n_types=4, n_batches=2, depth=1500)
    adata.X.data[: adata.X.indptr[1]] = 0
    adata.X.eliminate_zeros()
    adata.obs["sample"] = adata.obs["batch"].astype(str) + np.where(np.arange(480) % 7 < 3, "a", "b")
    overrides = quick | {"preprocessing.n_genes": 150, "label_key": "cell_type"}
    ca.tl.cluster(adata, n_clusters=4, batch_key="batch", **overrides)
    ca.tl.umap(adata)
    return adata


@pytest.fixture
def clustered(_clustered):
    return _clustered.copy()


@pytest.fixture(scope="session")
def type_of(_clustered):
    """Cluster → the type of most of its cells."""
    obs = _clustered.obs[1:]
    return obs.groupby("cellarbor", observed=True)["cell_type"].agg(lambda types: types.mode()[0]).to_dict()
